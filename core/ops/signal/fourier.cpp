#include "core/ops/signal/fourier.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <kissfft/kissfft.hh>
#include <numbers>

#include "core/base/checked.h"
#include "core/base/limits.h"
#include "core/ops/array/rows.h"
#include "core/ops/copy.h"
#include "core/ops/define.h"
#include "core/ops/math/complex.h"
#include "core/ops/wide_type.h"

namespace tract::ops {
namespace {

using enum FftKind;
using Complex = std::complex<double>;

bool is_inverse(FftKind kind) { return kind == Inverse || kind == RealInverse; }

bool has_large_prime(int64_t length) {
  for (int factor = 2; factor < 64; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length > 1;
}

// The forward transform of one row. kissfft's time grows with each prime factor of the length, so a length with a
// large one becomes a convolution with a chirp (Bluestein's algorithm).
class RowTransform {
 public:
  explicit RowTransform(int64_t length)
      : size_(has_large_prime(length) ? int64_t(std::bit_ceil(uint64_t(2 * length))) : length),
        fft_(size_, false),
        work_(size_) {
    if (size_ == length) return;
    std::vector<Complex> filter(size_);
    for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), ++k) {
      chirp_.push_back(std::polar(1.0, -std::numbers::pi * double(square) / double(length)));
      filter[k] = filter[(size_ - k) % size_] = std::conj(chirp_[k]) / double(size_);
    }
    response_.resize(size_);
    fft_.transform(filter.data(), response_.data());
  }

  void apply(std::vector<Complex>& row) {
    for (size_t k = 0; k < chirp_.size(); ++k) row[k] *= chirp_[k];
    row.resize(size_);
    fft_.transform(row.data(), work_.data());
    if (chirp_.empty()) return row.swap(work_);
    for (int64_t k = 0; k < size_; ++k) work_[k] = std::conj(work_[k] * response_[k]);
    fft_.transform(work_.data(), row.data());
    row.resize(chirp_.size());
    for (size_t k = 0; k < chirp_.size(); ++k) row[k] = std::conj(row[k]) * chirp_[k];
  }

 private:
  int64_t size_;
  kissfft<double> fft_;
  std::vector<Complex> work_, chirp_, response_;
};

// Cut, or padded with zeros, at the end of each axis.
Tensor fitted(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  Tensor result = Tensor::zeros(x.type(), shape);
  Shape shared = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) shared[axis] = std::min(shape[axis], x.shape()[axis]);
  if (x.size() > 0) run_copy({0, 0, shared, 0, strides_of(x.shape()), 0, strides_of(shape)}, x, result);
  return result;
}

// The complex transforms over the last `rank` axes but the very last.
Tensor across_rows(bool inverse, Tensor x, int rank) {
  for (int axis = x.rank() - rank; axis < x.rank() - 1; ++axis) {
    Ints order = count_up(x.rank());
    std::swap(order[axis], order.back());
    x = transposed(x, order);
    Tensor y(x.type(), x.shape());
    transform_rows(inverse ? Inverse : Forward, x, y, x.dim(-1));
    x = transposed(y, order);
  }
  return x;
}

// A longer input is cut. A shorter one is an error, unless it has no samples at all.
void require_enough_samples(FftKind kind, const Fact& x, const Dims& lengths) {
  for (int64_t axis = -std::ssize(lengths); axis < 0; ++axis) {
    const Dim &length = lengths.end()[axis], needed = kind == RealInverse && axis == -1 ? length / 2 + 1 : length;
    if (length.is_at_most(-1)) fail("its length {} is negative", length.to_string());
    if (x.dim(axis).is_at_least(1) && (x.dim(axis) - needed).is_at_most(-1))
      fail("its input {} is too short for the lengths {}", x.to_string(), to_string(lengths));
  }
}

// In the spectrum of reals, a bin that is its own mirror image is real: the one at 0, or at half of an even length, on
// every axis. A phase shows the sign of what rounding leaves in its imaginary part, and that of any zero.
template <class T>
void settle_zeros(Tensor& spectrum, const Ints& lengths) {
  Ints real_bins = {0};
  int64_t bins = 1;
  for (int64_t axis = -1; axis >= -std::ssize(lengths); bins *= spectrum.dim(axis--)) {
    const int64_t length = lengths.end()[axis];
    if (length % 2 != 0) continue;
    for (const int64_t bin : Ints(real_bins)) real_bins.push_back(bin + length / 2 * bins);
  }
  const std::span values = spectrum.mutable_values<std::complex<T>>();
  for (std::complex<T>& value : values) value += std::complex<T>();  // -0 + 0 is 0
  for (int64_t first = 0; first < std::ssize(values); first += bins) {
    for (const int64_t bin : real_bins) values[first + bin].imag(0);
  }
}

void transform(FftKind kind, int rank, const Tensors& in, Tensor& y) {
  const int64_t length = kind == RealForward ? in[1].ints().back() : y.dim(-1);
  if (length <= 0 || (kind == RealForward && length / 2 + 1 != y.dim(-1)))
    fail("it cannot transform {} samples", length);
  Shape shape = y.shape();
  shape.back() = kind == RealInverse ? length / 2 + 1 : length;
  const Tensor x = fitted(in[0], shape);
  transform_rows(kind, is_inverse(kind) ? across_rows(true, x, rank) : x, y, length);
  if (!is_inverse(kind) && rank > 1) y.assign(across_rows(false, y, rank));
  if (kind != RealForward) return;
  y.type() == Type::C64 ? settle_zeros<float>(y, in[1].ints()) : settle_zeros<double>(y, in[1].ints());
}

}  // namespace

void transform_rows_plainly(FftKind kind, const Tensor& input, Tensor& result, int64_t length) {
  constexpr int64_t kMaxBuffers = 20;
  require_memory(checked_mul(length, kMaxBuffers * sizeof(Complex)), "a Fourier transform");
  const int64_t given = input.dim(-1), wanted = result.dim(-1);
  const Widened<Complex> x(input);
  Accumulator<Complex> y(result);
  RowTransform forward(length);
  std::vector<Complex> row(length);
  for (int64_t line = 0; line < input.size() / given; ++line) {
    for (int64_t k = 0; k < length; ++k) {
      row[k] = k < given ? x[line * given + k] : std::conj(x[line * given + length - k]);
      if (is_inverse(kind)) row[k] = std::conj(row[k]) / double(length);
    }
    if (length > 1) forward.apply(row);
    for (int64_t k = 0; k < wanted; ++k) y[line * wanted + k] = is_inverse(kind) ? std::conj(row[k]) : row[k];
  }
  y.store();
}

void transform_rows(FftKind kind, const Tensor& x, Tensor& y, int64_t length) {
  if (!kernels::has_fast_fft(length)) return transform_rows_plainly(kind, x, y, length);
  const auto run_as = [&]<class T>(T) {
    kernels::fft_rows(kind, reinterpret_cast<const T*>(x.data()), reinterpret_cast<T*>(y.mutable_data()),
                      x.size() / x.dim(-1), length);
  };
  x.type() == Type::F32 || x.type() == Type::C64 ? run_as(float{}) : run_as(double{});
}

OpPtr fourier(FftKind kind, int rank) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    share_leading_axes(s, out[0], rank, in[0], rank);
    if (kind < RealForward) {
      s.require(in[0].type, is_complex, "complex numbers");
      return s.alike(out[0], in[0]);
    }
    kind == RealForward ? relate_complex_type(s, in[0], out[0]) : relate_complex_type(s, out[0], in[0]);
    Dims lengths = expect_integer_vector(s, in[1], rank);
    require_enough_samples(kind, *in[0], lengths);
    if (kind == RealForward && lengths.back() != 0) lengths.back() = lengths.back() / 2 + 1;
    for (int axis = 0; axis < rank; ++axis) s.equals(out[0].shape[axis - rank], lengths[axis]);
  };
  // About log2(n) complex products and sums for each element.
  const auto multiply_adds = [=](const Facts& /*in*/, const Facts& out) {
    Dim passes = 0;
    for (int axis = -rank; axis < 0; ++axis) {
      const std::optional<int64_t> size = out[0].dim(axis).integer();
      passes = passes + (size ? Dim(int64_t(std::bit_width(uint64_t(*size / 2)))) : Dim());
    }
    return out[0].size() * passes * (kind == RealInverse ? 1 : 2);
  };
  return define({.name = std::array{"FFT", "IFFT", "RFFT", "IRFFT"}[size_t(kind)],
                 .attributes = {{"rank", int64_t(rank)}},
                 .axis_map = mixes_last_axes(rank),
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) { transform(kind, rank, in, out[0]); },
                 .multiply_adds = multiply_adds});
}

}  // namespace tract::ops
