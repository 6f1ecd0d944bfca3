#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace tract::kernels {

/// Uninitialised floats that start on a cache line. Large buffers ask for huge pages.
class AlignedFloats {
 public:
  AlignedFloats() = default;
  explicit AlignedFloats(size_t count);

  float* data() const { return data_.get(); }

 private:
  struct Free {
    void operator()(float* data) const { std::free(data); }
  };
  std::unique_ptr<float, Free> data_;
};

}  // namespace tract::kernels
