#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/tensor/tensor.h"

namespace tract {

/// Reads NumPy's .npy format, in either byte order and either axis order.
Tensor decode_npy(std::string_view bytes);

/// NumPy has no bf16, which is written as f32, and no quantised types, which are written as their integers.
std::string encode_npy(const Tensor& tensor);

/// The same bytes as `start` followed by the memory of `elements`, which is the tensor's own where that will do.
struct NpyParts {
  std::string start;
  Tensor elements;
};
NpyParts npy_parts(const Tensor& tensor);

/// An .npz archive whose arrays are decoded only on request.
class Npz {
 public:
  explicit Npz(const std::string& path);
  Npz(Npz&&) noexcept;
  ~Npz();

  const std::string& path() const { return path_; }
  const std::vector<std::string>& keys() const { return keys_; }
  /// The array under `keys()[index]`.
  Tensor read(size_t index) const;

 private:
  struct Archive;
  std::string path_;
  std::vector<std::string> keys_;
  std::unique_ptr<Archive> archive_;
};

void write_npz(const std::string& path, const std::vector<NamedTensor>& tensors);

}  // namespace tract
