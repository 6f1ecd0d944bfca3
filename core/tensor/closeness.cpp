#include "core/tensor/closeness.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <limits>
#include <numeric>

#include "core/base/error.h"

namespace tract {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double default_rtol(Type got, Type want) {
  if (got == Type::BF16 || want == Type::BF16) return 3e-2;
  return got == Type::F16 || want == Type::F16 ? 4e-3 : 5e-4;
}

double widened(float value) { return value; }
double widened(double value) { return value; }
std::complex<double> widened(std::complex<double> value) { return value; }

bool is_nan(double value) { return std::isnan(value); }
bool is_nan(std::complex<double> value) { return std::isnan(value.real()) || std::isnan(value.imag()); }

// The finite elements by their binary exponent. Bin 0 holds what is below 1, and the last one all that is huge.
struct Magnitudes {
  static constexpr int kBins = 32;

  // The first bin of the masks and outliers; kBins if there are none.
  int first_outlier_bin() const {
    constexpr int kLarge = 7, kHuge = 28, kGap = 3;  // from 64; from 1.3e8; a factor of 8
    const int64_t total = std::accumulate(counts.begin(), counts.end(), int64_t{0});
    int64_t below = 0;
    for (int bin = 0; bin < kBins; below += counts[bin++]) {
      if (bin < kLarge || below == 0) continue;
      const bool stands_apart = std::accumulate(&counts[bin - kGap], &counts[bin], int64_t{0}) == 0;
      if (stands_apart || bin >= kHuge || 100 * (total - below) <= total) return bin;
    }
    return kBins;
  }

  // A power of two, 1 at least, that a tenth of the elements stay below.
  double lowest_tenth() const {
    const int64_t total = std::accumulate(counts.begin(), counts.end(), int64_t{0});
    int bin = 0;
    for (int64_t below = counts[0]; 10 * below < total;) below += counts[++bin];
    return std::ldexp(1.0, bin);
  }

  std::array<int64_t, kBins> counts{};
  std::array<long double, kBins> squares{};
  int64_t zeros = 0;
};

// The root mean square of the ordinary elements. A mask such as -10000, or a hot pixel, would hide every other error.
template <class T>
double scale_of(std::span<const T> values) {
  Magnitudes all;
  bool is_additive_mask = true;
  for (const T value : values) {
    const double size = std::abs(widened(value));
    all.zeros += size == 0;
    if (size == 0 || !std::isfinite(size)) continue;
    const int bin = size < 1 ? 0 : std::min(std::ilogb(size) + 1, Magnitudes::kBins - 1);
    ++all.counts[bin];
    all.squares[bin] += static_cast<long double>(size) * size;
    is_additive_mask &= std::real(widened(value)) <= -64;
  }
  const int end = all.first_outlier_bin();
  const int64_t count = std::accumulate(all.counts.begin(), all.counts.begin() + end, int64_t{0});
  if (count == 0) return 0;
  if (is_additive_mask && all.zeros > 0) return 1;
  const long double squares = std::accumulate(all.squares.begin(), all.squares.begin() + end, 0.0L);
  // Large values that leave no gap, such as a graded mask or pixel boxes beside scores, must not hide the small ones
  // either. Values of one kind stay below this cap: a normal distribution's lowest tenth ends at an eighth of its
  // scale.
  constexpr double kCap = 8;
  return std::min(double(std::sqrt(squares / (count + all.zeros))), kCap * all.lowest_tenth());
}

template <class T>
void compare_inexact(const Tensor& got_tensor, const Tensor& want_tensor, const Tolerance& tolerance,
                     Closeness& result) {
  Closeness c = result;  // a local, whose members can stay in registers
  const Tensor got_cast = got_tensor.cast(type_of<T>()), want_cast = want_tensor.cast(type_of<T>());
  const std::span<const T> got = got_cast.values<T>(), want = want_cast.values<T>();
  c.rtol = tolerance.rtol.value_or(default_rtol(got_tensor.type(), want_tensor.type()));
  c.atol = tolerance.atol ? *tolerance.atol : c.rtol / 5 * scale_of(want);
  double worst_excess = -kInfinity;
  for (size_t i = 0; i < want.size(); ++i) {
    const auto a = widened(got[i]), b = widened(want[i]);
    if (a == b || (is_nan(a) && is_nan(b))) continue;
    const double size = std::abs(b), difference = std::abs(a - b);
    const bool finite = std::isfinite(difference);
    const double error = finite ? difference : kInfinity;
    const double excess = finite ? error - (c.atol + c.rtol * size) : kInfinity;
    c.elements_off += excess > 0;
    c.max_absolute_error = std::max(c.max_absolute_error, error);
    if (size != 0 && (!finite || error > c.max_relative_error * size))  // which spares most of the divisions
      c.max_relative_error = finite ? error / size : kInfinity;
    if (excess > worst_excess) {
      worst_excess = excess;
      c.worst = int64_t(i);
    }
  }
  result = std::move(c);
}

void compare_integers(const Tensor& got, const Tensor& want, Closeness& c) {
  const Ints got_bits = got.ints(), want_bits = want.ints();
  const std::vector<double> a = got.doubles(), b = want.doubles();
  for (size_t i = 0; i < a.size(); ++i) {
    if (got_bits[i] == want_bits[i] && a[i] == b[i]) continue;
    const double error = std::max(std::abs(a[i] - b[i]), 1.0);
    ++c.elements_off;
    if (error > c.max_absolute_error) c.worst = int64_t(i);
    c.max_absolute_error = std::max(c.max_absolute_error, error);
    if (b[i] != 0) c.max_relative_error = std::max(c.max_relative_error, error / std::abs(b[i]));
  }
}

void compare_strings(const Tensor& got, const Tensor& want, Closeness& c) {
  // NumPy cannot store zero bytes at the end of a string.
  const auto trimmed = [](std::string_view text) { return text.substr(0, text.find_last_not_of('\0') + 1); };
  for (int64_t i = want.size(); i-- > 0;) {
    if (trimmed(got.values<std::string>()[i]) == trimmed(want.values<std::string>()[i])) continue;
    ++c.elements_off;
    c.worst = i;
  }
}

}  // namespace

Closeness compare_tensors(const Tensor& got, const Tensor& want, const Tolerance& tolerance) {
  Closeness c;
  c.elements = want.size();
  const Type a = got.type(), b = want.type();
  if (got.shape() != want.shape()) {
    c.mismatch =
        fmt::format("the shape is {}, and the reference's is {}", to_string(got.shape()), to_string(want.shape()));
  } else if (a == Type::String && b == Type::String) {
    compare_strings(got, want, c);
  } else if (!is_plain(a) || !is_plain(b)) {
    c.mismatch = fmt::format("the type is {}, and the reference's is {}", name_of(a), name_of(b));
  } else if (!is_inexact(a)) {
    compare_integers(got, want, c);
  } else if (is_complex(a) || is_complex(b)) {
    compare_inexact<std::complex<double>>(got, want, tolerance, c);
  } else if (a == Type::F32 && b == Type::F32) {
    compare_inexact<float>(got, want, tolerance, c);
  } else {
    compare_inexact<double>(got, want, tolerance, c);
  }
  return c;
}

}  // namespace tract
