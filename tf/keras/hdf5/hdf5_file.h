#pragma once

#include <map>

#include "core/base/files.h"
#include "core/tensor/tensor.h"

namespace tract::keras {

/// A group or a dataset.
struct Hdf5Object {
  /// Those that hold text, or a list of texts.
  std::map<std::string, std::vector<std::string>, std::less<>> attributes;
  /// Empty for a group, and for a dataset of a type that no tensor has.
  Tensor value;
};

/// By path, such as "layers/dense/vars/0". The root's is empty.
using Hdf5File = std::map<std::string, Hdf5Object, std::less<>>;

struct Hdf5Request {
  /// Groups of the root that are not entered.
  std::vector<std::string_view> skipped;
  bool wants_attributes = true;
};

bool is_hdf5(std::string_view bytes);

/// Datasets that lie in one piece stay in `file`. Whatever would read another file, or load a plug-in, is an Error.
Hdf5File read_hdf5(const FileBytes& file, const Hdf5Request& request);

}  // namespace tract::keras
