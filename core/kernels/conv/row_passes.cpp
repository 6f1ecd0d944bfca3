#include "core/kernels/conv/row_passes.h"

#include <cstring>

#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/conv/row_passes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {

using namespace lanes;

void copy_pixels(Pixels from, size_t count, size_t channels, float* to, size_t to_stride) {
  for (size_t pixel = 0; pixel < count; ++pixel, to += to_stride) {
    const float* x = from.at(pixel, 0);
    size_t i = 0;
    for (; i + kLanes <= channels; i += kLanes) store(load(x + i), to + i);
    if (i < channels) store_first(load_first(x + i, channels - i), to + i, channels - i);
  }
}

void scale_pixels(Pixels from, size_t count, size_t channels, const float* factors, float* to) {
  for (size_t pixel = 0; pixel < count; ++pixel, to += channels) {
    const float* x = from.at(pixel, 0);
    size_t i = 0;
    for (; i + kLanes <= channels; i += kLanes) store(hn::Mul(load(x + i), load(factors + i)), to + i);
    if (const size_t rest = channels - i; rest != 0) {
      store_first(hn::Mul(load_first(x + i, rest), load_first(factors + i, rest)), to + i, rest);
    }
  }
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

void copy_pixels(Isa isa, Pixels from, size_t count, size_t channels, float* to, size_t to_stride) {
  if (from.stride == channels && to_stride == channels) {
    std::memcpy(to, from.data, count * channels * sizeof(float));
  } else {
    TRACT_DISPATCH_TO(isa, copy_pixels)(from, count, channels, to, to_stride);
  }
}

void scale_pixels(Isa isa, Pixels from, size_t count, size_t channels, const float* factors, float* to) {
  TRACT_DISPATCH_TO(isa, scale_pixels)(from, count, channels, factors, to);
}

}  // namespace tract::kernels
#endif
