#include "test/tf/keras/keras_files.h"

#include <zip.h>

#include <algorithm>

#include "core/base/text.h"
#include "test/support/catch.h"
#include "test/support/program.h"
#include "test/support/tensors.h"
#include "tract/export.h"
#include "tract/format.h"

namespace tract::test {
namespace {

std::string double_quoted(std::string json) {
  std::ranges::replace(json, '\'', '"');
  return json;
}

hid_t with_parents() {
  static const hid_t properties = H5Pcreate(H5P_LINK_CREATE);
  H5Pset_create_intermediate_group(properties, 1);
  return properties;
}

Tensors run_owned(const Model& model, const Tensors& inputs, const RunOptions& options = {}) {
  Context context = model.optimise(options).start();
  Tensors outputs;
  for (const Tensor& output : context.run(inputs)) outputs.push_back(output.owned());
  return outputs;
}

}  // namespace

std::string hdf5_bytes(FunctionRef<void(hid_t)> fill) {
  static const Scratch folder;
  const hid_t file = H5Fcreate(folder.path("file.h5").c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  fill(file);
  REQUIRE(H5Fclose(file) >= 0);
  return folder.read("file.h5");
}

void write_dataset(hid_t file, const std::string& path, const Tensor& value, hid_t creation) {
  const std::vector<hsize_t> dims(value.shape().begin(), value.shape().end());
  const hid_t space = H5Screate_simple(value.rank(), dims.data(), nullptr);
  const hid_t dataset = H5Dcreate2(file, path.c_str(), H5T_NATIVE_FLOAT, space, with_parents(), creation, H5P_DEFAULT);
  const bool is_elsewhere =
      creation != H5P_DEFAULT && (H5Pget_external_count(creation) > 0 || H5Pget_layout(creation) == H5D_VIRTUAL);
  REQUIRE(dataset >= 0);
  if (!is_elsewhere) H5Dwrite(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, value.data());
  H5Dclose(dataset);
  H5Sclose(space);
}

void write_texts(hid_t file, const std::string& path, const char* name, const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  const hsize_t count = texts.size();
  const hid_t type = H5Tcopy(H5T_C_S1), space = H5Screate_simple(1, &count, nullptr);
  H5Tset_size(type, H5T_VARIABLE);
  const hid_t attribute =
      H5Acreate_by_name(file, path.c_str(), name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  REQUIRE(H5Awrite(attribute, type, static_cast<const void*>(pointers.data())) >= 0);
  H5Aclose(attribute);
  H5Sclose(space);
  H5Tclose(type);
}

std::string h5_file(const std::string& version, const std::string& config, const std::vector<LayerWeights>& layers,
                    const std::function<void(hid_t)>& change) {
  return hdf5_bytes([&](hid_t file) {
    write_texts(file, "/", "keras_version", {version});
    write_texts(file, "/", "model_config", {double_quoted(config)});
    for (const auto& [name, weights] : layers) {
      std::vector<std::string> names;
      for (const Tensor& weight : weights)
        write_dataset(file, "model_weights/" + name + "/" + names.emplace_back(fmt::format("w{}", names.size())),
                      weight);
      write_texts(file, "model_weights/" + name, "weight_names", names);
    }
    if (change) change(file);
  });
}

std::string zip_file(const std::vector<std::pair<std::string, std::string>>& members, bool compresses) {
  static const Scratch folder;
  zip_t* zip = zip_open(folder.path("file.zip").c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  for (const auto& [name, bytes] : members) {
    const zip_int64_t index = zip_file_add(zip, name.c_str(), zip_source_buffer(zip, bytes.data(), bytes.size(), 0), 0);
    zip_set_file_compression(zip, index, compresses ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 0);
  }
  REQUIRE(zip_close(zip) == 0);
  return folder.read("file.zip");
}

std::string keras_archive(const std::string& version, const std::string& config, const Datasets& weights,
                          std::vector<std::pair<std::string, std::string>> assets, bool compresses) {
  const std::string stored = hdf5_bytes([&](hid_t file) {
    for (const auto& [path, value] : weights) write_dataset(file, path, value);
  });
  assets.insert(assets.begin(), {{"metadata.json", double_quoted("{'keras_version':'" + version + "'}")},
                                 {"config.json", double_quoted(config)},
                                 {"model.weights.h5", stored}});
  return zip_file(assets, compresses);
}

std::string layer(const std::string& kind, const std::string& name, const std::string& options,
                  const std::string& rest) {
  const auto more = [](const std::string& members) { return members.empty() ? "" : "," + members; };
  return fmt::format("{{'class_name':'{}','config':{{'name':'{}'{}}}{}}}", kind, name, more(options), more(rest));
}

std::string sequential(const std::string& shape, const std::vector<std::string>& layers, const std::string& type) {
  const std::string input = layer("InputLayer", "x", fmt::format("'batch_shape':{},'dtype':'{}'", shape, type));
  return layer("Sequential", "model", fmt::format("'layers':[{},{}]", input, join(layers, ",")));
}

std::string functional(const std::string& name, const std::vector<std::string>& layers, const std::string& inputs,
                       const std::string& outputs, const std::string& rest) {
  return layer("Functional", name,
               fmt::format("'layers':[{}],'input_layers':{},'output_layers':{}", join(layers, ","), inputs, outputs),
               rest);
}

std::shared_ptr<const ModelFile> open_bytes(const std::string& bytes) {
  const auto owner = std::make_shared<const std::string>(bytes);
  return open_model_bytes({*owner, owner}, "model.h5");
}

Tensors run_file(const std::string& bytes, const Tensors& inputs, const ModelOptions& options) {
  const std::shared_ptr<const ModelFile> file = open_bytes(bytes);
  const Model model(file, options);
  const VerifiedExport written = export_verified(file, options, {.format = &export_format()});
  const Model exported(open_bytes(written.model->bytes), {.outputs = written.model->outputs});
  const Tensors outputs = run_owned(model, inputs);
  for (const Tensors& others : {run_owned(model, inputs, {.stage = Stage::Type}), run_owned(exported, inputs)}) {
    for (size_t i = 0; i < outputs.size(); ++i) CHECK(difference(others.at(i), outputs[i]) == "");
  }
  return outputs;
}

}  // namespace tract::test
