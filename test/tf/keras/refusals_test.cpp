#include <random>

#include "test/support/catch.h"
#include "test/support/program.h"
#include "test/support/tensors.h"
#include "test/tf/keras/keras_files.h"

using namespace tract;
using namespace tract::test;

namespace {

const char* const kWeight = "model_weights/d/w0";

std::string dense_model(const std::string& options = "'units':1") {
  return sequential("[null,1]", {layer("Dense", "d", "'use_bias':false," + options)});
}

std::string with_weight_replaced(const std::function<void(hid_t file, hid_t creation)>& write) {
  return h5_file("2.4.0", dense_model(), {{"d", {floats({1, 1}, {2})}}}, [&](hid_t file) {
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Ldelete(file, kWeight, H5P_DEFAULT);
    write(file, creation);
    H5Pclose(creation);
  });
}

// Why the model cannot be opened or run.
std::string refusal(const std::string& bytes) {
  try {
    Model(open_bytes(bytes)).optimise().start().run({floats({1, 1}, {1})});
  } catch (const Error& error) {
    return error.message() + "; " + error.hint;
  }
  return "";
}

void check_refusal(const std::string& bytes, const std::string& words) {
  const std::string message = refusal(bytes);
  INFO(message);
  CHECK(message.find(words) != std::string::npos);
}

}  // namespace

TEST_CASE("a file without a model says what it holds") {
  const Tensor one = floats({1}, {1});
  check_refusal(hdf5_bytes([&](hid_t file) { write_dataset(file, "layers/dense/vars/0", one); }), "only weights");
  check_refusal(hdf5_bytes([&](hid_t file) { write_texts(file, "/", "layer_names", {"dense"}); }), "load_weights");
  check_refusal(hdf5_bytes([&](hid_t file) { write_dataset(file, "data", one); }), "no Keras model");
  check_refusal(keras_archive("3.6.0", layer("Detector", "m", "", "'module':'__main__'")),
                "subclassed model, 'Detector'");
  check_refusal(h5_file("4.0.0", dense_model()), "Keras 4.0.0");
}

TEST_CASE("a model never makes tract read another file") {
  const Tensor one = floats({1, 1}, {1});
  check_refusal(with_weight_replaced([](hid_t file, hid_t) {
                  H5Lcreate_external("other.h5", "w", file, kWeight, H5P_DEFAULT, H5P_DEFAULT);
                }),
                "'model_weights/d/w0' is an external link");
  check_refusal(with_weight_replaced([&](hid_t file, hid_t creation) {
                  H5Pset_external(creation, "other.bin", 0, 4);
                  write_dataset(file, kWeight, one, creation);
                }),
                "has external storage");
  check_refusal(with_weight_replaced([&](hid_t file, hid_t creation) {
                  const std::array<hsize_t, 2> dims = {1, 1};
                  const hid_t space = H5Screate_simple(2, dims.data(), nullptr);
                  H5Pset_virtual(creation, space, "other.h5", "w", space);
                  write_dataset(file, kWeight, one, creation);
                  H5Sclose(space);
                }),
                "is a virtual dataset");
  check_refusal(with_weight_replaced([&](hid_t file, hid_t creation) {
                  const std::array<hsize_t, 2> chunk = {1, 1};
                  H5Pset_chunk(creation, 2, chunk.data());
                  H5Pset_filter(creation, 32000, H5Z_FLAG_OPTIONAL, 0, nullptr);
                  write_dataset(file, kWeight, one, creation);
                }),
                "filter 32000");
  check_refusal(h5_file("3.6.0", sequential("[null,1]", {layer("IntegerLookup", "l", "'vocabulary':'words.txt'")})),
                "in the file 'words.txt'");
}

TEST_CASE("a layer that tract cannot run is named, and the rest of the model can be cut out") {
  const auto [kind, rest, words] = GENERATE(
      table<std::string, std::string, std::string>({{"Lambda", "", "a Lambda is Python code"},
                                                    {"Squash", "", "'Squash' is a custom layer"},
                                                    {"ReLU", "'module':'my_layers'", "'ReLU' is a custom layer"}}));
  const std::string bytes =
      h5_file("2.4.0", sequential("[null,1]", {layer("ReLU", "before"), layer(kind, "odd", "", rest),
                                               layer("Softmax", "after", "'axis':1")}));
  check_refusal(bytes, "'odd'");
  check_refusal(bytes, words);
  CHECK(difference(run_file(bytes, {floats({1, 1}, {-1})}, {.outputs = {"before"}})[0], floats({1, 1}, {0})) == "");
  const Scratch folder;
  folder.write("m.h5", bytes);
  CHECK(folder.shell("tract m.h5 -i odd:1,4,f32 run -R").out.find("f32[1,4]") != std::string::npos);
  // Before any Python is started.
  const Outcome live = folder.shell("tract m.h5 --output-node before compare --tf --python false");
  CHECK(live.err.find("never lets Keras load code") != std::string::npos);
}

TEST_CASE("options, arguments and weights that are left over are refused") {
  const Tensor one = floats({1, 1}, {1});
  check_refusal(h5_file("2.4.0", dense_model("'units':1,'squash':2"), {{"d", {one}}}), "option squash=2");
  check_refusal(h5_file("2.4.0", dense_model("'units':1,'activation':'mine'"), {{"d", {one}}}), "'mine' is a custom");
  check_refusal(h5_file("2.4.0", dense_model("'units':3"), {{"d", {one}}}), "units=3");
  check_refusal(h5_file("2.4.0", dense_model(), {{"d", {one, one}}}), "has 2 weights");
  check_refusal(h5_file("2.4.0", dense_model()), "needs more weights");
  const auto wired = [](const std::string& call) {
    return h5_file("2.4.0",
                   functional("m", {layer("InputLayer", "x"), layer("Dropout", "y", "", "'inbound_nodes':" + call)},
                              "[['x',0,0]]", "[['y',0,0]]"));
  };
  check_refusal(wired("[[['x',0,0,{'training':true}]]]"), "training=True");
  check_refusal(wired("[[['y',0,0]]]"), "reads its own output");
  check_refusal(wired("[[['z',0,0]]]"), "'z' is read");
}

TEST_CASE("nesting is bounded") {
  check_refusal(h5_file("2.4.0", std::string(5000, '[')), "nested more than");
  check_refusal(with_weight_replaced(
                    [](hid_t file, hid_t) { H5Lcreate_hard(file, "/", file, kWeight, H5P_DEFAULT, H5P_DEFAULT); }),
                "contain each other");
  std::string doubling = layer("ReLU", "m", "", "'inbound_nodes':[[['x',0,0]],[['m',0,0]]]");
  for (int level = 0; level < 40; ++level) {
    doubling = functional("m", {layer("InputLayer", "x"), doubling}, "[['x',0,0]]", "[['m',1,0]]",
                          "'inbound_nodes':[[['x',0,0]],[['m',0,0]]]");
  }
  check_refusal(h5_file("2.4.0", doubling), "too large");
}

TEST_CASE("truncated and damaged files give an error or an answer, and never a crash") {
  const Tensor one = floats({1, 1}, {1});
  const std::string archive = keras_archive("3.6.0", dense_model(), {{"layers/dense/vars/0", one}});
  const std::string h5 = h5_file("2.4.0", dense_model(), {{"d", {one}}});
  for (const std::string& whole : {archive, h5}) {
    CHECK(refusal(whole) == "");
    check_refusal(whole.substr(0, whole.size() / 2), "truncated or damaged");
  }
  std::string flipped = archive;
  flipped[archive.size() / 2] ^= 1;
  check_refusal(flipped, "damaged");

  std::vector<size_t> used;
  for (size_t at = 8; at < h5.size(); ++at) {
    if (h5[at] != 0) used.push_back(at);
  }
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp)
  int refused = 0;
  for (int trial = 0; trial < 100; ++trial) {
    std::string damaged = h5;
    for (int i = 0; i < 3; ++i) damaged[used[random() % used.size()]] = char(random());
    refused += !refusal(damaged).empty();
  }
  CHECK(refused > 30);
}
