#pragma once

#include <hdf5.h>

#include "core/base/function_ref.h"
#include "tract/tract.h"

// Writes small Keras files. JSON is given with single quotes.
namespace tract::test {

using Datasets = std::vector<std::pair<std::string, Tensor>>;

struct LayerWeights {
  std::string layer;
  Tensors weights;
};

/// The bytes of an HDF5 file that `fill` has written to.
std::string hdf5_bytes(FunctionRef<void(hid_t file)> fill);
/// With the groups above it.
void write_dataset(hid_t file, const std::string& path, const Tensor& value, hid_t creation = H5P_DEFAULT);
void write_texts(hid_t file, const std::string& path, const char* name, const std::vector<std::string>& texts);

/// `change` may add to the file, or alter it.
std::string h5_file(const std::string& version, const std::string& config, const std::vector<LayerWeights>& layers = {},
                    const std::function<void(hid_t file)>& change = {});
std::string zip_file(const std::vector<std::pair<std::string, std::string>>& members, bool compresses = false);
std::string keras_archive(const std::string& version, const std::string& config, const Datasets& weights = {},
                          std::vector<std::pair<std::string, std::string>> assets = {}, bool compresses = false);

/// `options` and `rest` are members of the layer's config, and of the layer itself.
std::string layer(const std::string& kind, const std::string& name, const std::string& options = "",
                  const std::string& rest = "");
/// Its input is called "x".
std::string sequential(const std::string& shape, const std::vector<std::string>& layers,
                       const std::string& type = "float32");
std::string functional(const std::string& name, const std::vector<std::string>& layers, const std::string& inputs,
                       const std::string& outputs, const std::string& rest = "");

std::shared_ptr<const ModelFile> open_bytes(const std::string& bytes);
/// The outputs of an optimised run. The test fails unless a plain run and the exported graph give them too.
Tensors run_file(const std::string& bytes, const Tensors& inputs, const ModelOptions& options = {});

}  // namespace tract::test
