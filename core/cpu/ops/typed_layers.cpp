#include "core/cpu/ops/typed_layers.h"

#include <algorithm>
#include <cstring>

#include "core/cpu/ops/element_steps.h"
#include "core/kernels/sizes.h"
#include "core/kernels/typed_loops.h"
#include "core/kernels/typed_products.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/pool.h"

namespace tract::ops {
namespace {

using kernels::Storage;

/// A window that slides over `x`, once for each pixel of `y`.
struct Sliding {
  Sliding(Window window, const Fact& over, const Fact& result, Ints kernel_sizes)
      : window(std::move(window)),
        x(*over.fixed_shape()),
        y(*result.fixed_shape()),
        kernel(std::move(kernel_sizes)),
        storage(*element_storage(*over.type)),
        taps(volume(kernel)),
        channels(x.back()),
        pixel_bytes(channels * size_of(storage)),
        windows(volume(y) / y.back()) {}

  Window window;
  Shape x, y;
  Ints kernel;
  Storage storage;
  size_t taps, channels, pixel_bytes, windows;
};

class SlidingKernel : public Kernel {
 public:
  explicit SlidingKernel(Sliding sliding) : s_(std::move(sliding)) {}
  std::unique_ptr<KernelState> make_state(Session& /*session*/) const override { return std::make_unique<Taps>(s_); }

 protected:
  /// The pixels of `x` under a window, and `padding` for those outside. Valid until the next call.
  std::span<const std::byte*> pixels_under(size_t window, const std::byte* x, const std::byte* padding,
                                           const Call& call) const {
    auto& [positions, pixels] = *static_cast<Taps*>(call.state);
    const size_t per_image = s_.windows / s_.y[0];
    const std::byte* image = x + window / per_image * positions.inputs() * s_.pixel_bytes;
    std::ranges::transform(positions.at(int64_t(window % per_image)), pixels.begin(), [&](int64_t position) {
      return position < 0 ? padding : image + position * s_.pixel_bytes;
    });
    return pixels;
  }

  const Sliding s_;

 private:
  struct Taps : KernelState {
    explicit Taps(const Sliding& s) : positions(s.window, s.x, s.y, s.kernel), pixels(s.taps) {}
    WindowPositions positions;
    std::vector<const std::byte*> pixels;
  };
};

/// A product for each block of windows, which lie unrolled in the scratch memory, a row each.
class UnrolledKernel : public SlidingKernel {
 public:
  using SlidingKernel::SlidingKernel;
  size_t scratch_bytes(int /*threads*/) const override { return rows_bytes() + product(block()).scratch_bytes(); }

 protected:
  virtual kernels::TypedProduct product(size_t rows) const = 0;

  /// Enough rows to pay for packing the filter, if they fit in the second-level cache.
  size_t block() const { return std::clamp<size_t>((256 << 10) / (s_.taps * s_.pixel_bytes), 24, 384); }
  size_t rows_bytes() const { return kernels::round_up(block() * s_.taps * s_.pixel_bytes, kernels::kCacheLine); }
  size_t y_pixel_bytes() const { return s_.y.back() * size_of(s_.storage); }
};

class TypedConvKernel final : public UnrolledKernel {
 public:
  using UnrolledKernel::UnrolledKernel;

  void run(const Call& call) const override {
    for (size_t first = 0; first < s_.windows; first += block()) {
      const size_t rows = std::min(block(), s_.windows - first);
      std::byte* to = call.scratch;
      for (size_t window = first; window < first + rows; ++window) {
        for (const std::byte* pixel : pixels_under(window, call.in[0].data(), nullptr, call)) {
          pixel ? std::memcpy(to, pixel, s_.pixel_bytes) : std::memset(to, 0, s_.pixel_bytes);
          to += s_.pixel_bytes;
        }
      }
      product(rows).run(call.scratch, call.in[1].data(), call.out[0].mutable_data() + first * y_pixel_bytes(),
                        call.scratch + rows_bytes());
    }
  }

 private:
  kernels::TypedProduct product(size_t rows) const override {
    return {s_.storage, rows, s_.taps * s_.channels, size_t(s_.y.back())};
  }
};

/// Its `x` is the op's result, as for the convolution of which it is the transpose.
class TypedConvTransposeKernel final : public UnrolledKernel {
 public:
  using UnrolledKernel::UnrolledKernel;

  void run(const Call& call) const override {
    std::byte* x = call.out[0].mutable_data();
    std::memset(x, 0, call.out[0].byte_size());
    for (size_t first = 0; first < s_.windows; first += block()) {
      const size_t rows = std::min(block(), s_.windows - first);
      product(rows).run(call.in[2].data() + first * y_pixel_bytes(), call.in[1].data(), call.scratch,
                        call.scratch + rows_bytes());
      const std::byte* from = call.scratch;
      for (size_t window = first; window < first + rows; ++window) {
        for (const std::byte* pixel : pixels_under(window, x, nullptr, call)) {
          if (pixel) add_(x + (pixel - x), pixel, from, nullptr, s_.channels, kBothMove);
          from += s_.pixel_bytes;
        }
      }
    }
  }

 private:
  static constexpr unsigned kBothMove = 3;

  kernels::TypedProduct product(size_t rows) const override {
    return {s_.storage, rows, size_t(s_.y.back()), s_.taps * s_.channels, false, true};
  }

  kernels::ElementLoop add_ = kernels::typed_loop(kernels::ElementFn::Add, s_.storage);
};

class TypedDepthwiseKernel final : public SlidingKernel {
 public:
  using SlidingKernel::SlidingKernel;
  size_t scratch_bytes(int /*threads*/) const override { return s_.pixel_bytes; }

  void run(const Call& call) const override {
    std::memset(call.scratch, 0, s_.pixel_bytes);
    for (size_t window = 0; window < s_.windows; ++window) {
      kernels::typed_depthwise(s_.storage, pixels_under(window, call.in[0].data(), call.scratch, call),
                               call.in[1].data(), s_.channels, call.out[0].mutable_data() + window * s_.pixel_bytes);
    }
  }
};

class TypedPoolKernel final : public SlidingKernel {
 public:
  TypedPoolKernel(Sliding sliding, kernels::TypedPool pool) : SlidingKernel(std::move(sliding)), pool_(pool) {}

  void run(const Call& call) const override {
    for (size_t window = 0; window < s_.windows; ++window) {
      const std::span pixels = pixels_under(window, call.in[0].data(), nullptr, call);
      const size_t inside = std::remove(pixels.begin(), pixels.end(), nullptr) - pixels.begin();
      pool_(pixels.first(inside), s_.channels, call.out[0].mutable_data() + window * s_.pixel_bytes);
    }
  }

 private:
  kernels::TypedPool pool_;
};

// Null for groups, and for a depthwise convolution that multiplies its channels.
std::optional<Sliding> sliding_of(const Window& window, bool depthwise, const Fact& x, const Fact& y,
                                  const Preparation& preparation) {
  const std::optional<Storage> storage = element_storage(*preparation.out[0].type);
  const Fact& filter = preparation.in[1];
  if (!storage || !kernels::has_typed_products(*storage) || x.dim(-1) != filter.dim(-2) ||
      y.dim(-1) != filter.dim(depthwise ? -2 : -1))
    return std::nullopt;
  Ints kernel = *filter.fixed_shape();
  kernel.resize(window.rank());
  return Sliding(window, x, y, std::move(kernel));
}

}  // namespace

std::unique_ptr<Kernel> typed_kernel_for(const Conv& op, const Preparation& preparation) {
  const auto sliding = sliding_of(op.window, op.depthwise, preparation.in[0], preparation.out[0], preparation);
  if (!sliding) return nullptr;
  if (op.depthwise) return std::make_unique<TypedDepthwiseKernel>(*sliding);
  return std::make_unique<TypedConvKernel>(*sliding);
}

std::unique_ptr<Kernel> typed_kernel_for(const ConvTranspose& op, const Preparation& preparation) {
  // Sizes that only a run gives are not checked against the window until then.
  if (op.depthwise || !preparation.in[0].value) return nullptr;
  const auto sliding = sliding_of(op.window, false, preparation.out[0], preparation.in[2], preparation);
  return sliding ? std::make_unique<TypedConvTransposeKernel>(*sliding) : nullptr;
}

std::unique_ptr<Kernel> typed_kernel_for(const Pool& op, const Preparation& preparation) {
  const std::optional<Storage> storage = element_storage(*preparation.out[0].type);
  const kernels::TypedPool pool =
      storage ? kernels::typed_pool(op.fn == PoolFn::Max ? kernels::Fold::Max : kernels::Fold::Mean, *storage)
              : nullptr;
  // A dilated window may miss the image altogether.
  if (!pool || std::ranges::count(op.window.dilations, 1) != std::ssize(op.window.dilations)) return nullptr;
  return std::make_unique<TypedPoolKernel>(Sliding(op.window, preparation.in[0], preparation.out[0], op.kernel), pool);
}

}  // namespace tract::ops
