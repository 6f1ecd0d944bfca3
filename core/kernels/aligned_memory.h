#pragma once

#include <cstddef>
#include <memory>

namespace tract::kernels {

/// Uninitialised bytes that start on a cache line. Large buffers ask for huge pages.
class AlignedBytes {
 public:
  AlignedBytes() = default;
  explicit AlignedBytes(size_t count);

  std::byte* data() const { return data_.get(); }

 private:
  struct Free {
    void operator()(std::byte* data) const;
  };
  std::unique_ptr<std::byte, Free> data_;
};

class AlignedFloats {
 public:
  AlignedFloats() = default;
  explicit AlignedFloats(size_t count) : bytes_(count * sizeof(float)) {}

  float* data() const { return reinterpret_cast<float*>(bytes_.data()); }

 private:
  AlignedBytes bytes_;
};

}  // namespace tract::kernels
