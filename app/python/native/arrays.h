#pragma once

#include "app/python/native/module.h"

// Between NumPy's arrays and tensors, through the buffer protocol, so that one build suits every NumPy.
namespace tract::python {

/// Call it once, before the rest.
void import_numpy();

/// Of the arrays that `to_array` makes: bf16 is given as f32, quantised types as their integers, and strings as `bytes`
/// objects. None for a list or a resource.
nb::object dtype_of(Type type);

/// A copy, which owns its memory.
nb::object to_array(const Tensor& tensor, const std::string& name);

/// Sees Python values as tensors, and keeps alive the memory that those borrow.
class ArrayViews {
 public:
  /// A dense array of numbers is not copied. `wanted` only tells whether a list is meant as strings.
  Tensor view(nb::handle value, const std::string& name, std::optional<Type> wanted = {});

 private:
  std::vector<nb::object> owners_;
};

}  // namespace tract::python
