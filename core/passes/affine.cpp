#include "core/passes/affine.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/kernels/short_fraction.h"
#include "core/passes/readers.h"

namespace tract {
namespace {

using declutter::Value;
using enum ops::BinaryFn;

// A larger scale may be there to overflow, or to undo an underflow.
constexpr double kMaxScale = 1e8;
// An offset this much smaller than the one before it is an epsilon, as in (y - 1) + 1e-7, and would lose its digits.
constexpr double kEpsilonRatio = 1024;

double channel_of(const Channels& values, size_t channel) { return values[values.size() > 1 ? channel : 0]; }

/// One channel of a chain of steps.
struct Course {
  double scale, offset;
  /// The largest offset that a later step worked on, and what the last step added, both at the scale of the result.
  double carried = 0, added = 0;
  /// The largest scale after any step.
  double peak = 0;
};

/// x * factor + addend, x / factor, or addend - x.
struct AffineStep {
  explicit AffineStep(Value y) : divides(y.is(Div)), is_f32(y.fact().type == Type::F32) {
    if (y.is(ops::UnaryFn::Neg)) {
      factor = {-1};
      return;
    }
    const auto [x, constant, is_first] = *declutter::with_constant(y);
    adds = y.is(Add) || y.is(Sub);
    (adds ? addend : factor) = constant.fact().value.doubles();
    if (y.is(Sub) && is_first) factor = {-1};
    if (y.is(Sub) && !is_first) std::ranges::transform(addend, addend.begin(), std::negate());
  }

  // The offset is rounded as the step rounds, so that an x of zero gives the very same number.
  void apply(Course& course, size_t channel) const {
    const double by = channel_of(factor, channel);
    const auto scaled = [&](double value) { return divides ? value / by : value * by; };
    course.scale = scaled(course.scale);
    course.peak = std::max(course.peak, std::abs(course.scale));
    course.carried = std::abs(scaled(std::max(course.carried, std::abs(course.offset))));
    course.added = channel_of(addend, channel);
    course.offset = adds ? scaled(course.offset) + course.added : scaled(course.offset);
    if (is_f32 && std::abs(course.offset) <= std::numeric_limits<float>::max()) course.offset = float(course.offset);
  }

  Channels factor = {1}, addend = {0};
  bool divides, is_f32, adds = false;
};

// Read in place, since to align a model's weights would copy them. Learned ones fail at once.
template <class T>
bool are_short_fractions(const Tensor& weights) {
  for (int64_t i = 0; i < weights.size(); ++i) {
    T weight = 0;
    std::memcpy(&weight, weights.unaligned_data() + i * sizeof weight, sizeof weight);
    if (!kernels::is_short_fraction(weight)) return false;
  }
  return true;
}

bool scales_exactly(double scale) {
  int exponent = 0;
  return scale == 0 || std::abs(std::frexp(scale, &exponent)) == 0.5;
}

// A step that a later one scales down again may overflow, where the merged scale would not.
bool hides_overflow(const Course& course) { return course.peak > std::max(1., std::abs(course.scale)); }

// Recognising one leaves a factor behind it, such as hard-swish's 6, for the model's own next step to cancel.
bool is_gated_activation(Value x) {
  using enum ops::UnaryFn;
  return x.is(HardSwish) || x.is(Swish) || x.is(Gelu) || x.is(GeluTanh);
}

bool is_harmless(const Course& course, AffineInput input) {
  if (!std::isfinite(float(course.offset))) return false;
  if (input == AffineInput::ExactProduct && !scales_exactly(course.scale)) return false;
  // Scaled weights round anew, so even the last offset would cancel against other digits than the model's.
  if (input == AffineInput::Product) return std::max(course.carried, std::abs(course.offset)) <= kMaxCarriedOffset;
  if (course.scale != 0 && !std::isnormal(float(course.scale))) return false;
  // Other values may be exact, and tiny. The model's last sum rounds at the size of what it adds, at least.
  return course.carried <= kMaxCarriedOffset * std::min({1., std::abs(course.added), std::abs(course.offset)});
}

}  // namespace

double largest(const Channels& values) {
  return std::abs(std::ranges::max(values, {}, [](double value) { return std::abs(value); }));
}

bool are_all(const Channels& values, double wanted) { return std::ranges::count(values, wanted) == std::ssize(values); }

AffineInput product_input(const Tensor& weights) {
  const bool is_exact = weights && ((weights.type() == Type::F32 && are_short_fractions<float>(weights)) ||
                                    (weights.type() == Type::F64 && are_short_fractions<double>(weights)));
  return is_exact ? AffineInput::ExactProduct : AffineInput::Product;
}

std::optional<Value> affine_operand(Value y) {
  if (y.is(ops::UnaryFn::Neg)) return y.is_precise() ? std::optional(y[0]) : std::nullopt;
  if (!(y.is(Add) || y.is(Sub) || y.is(Mul) || y.is(Div)) || !y.is_precise()) return std::nullopt;
  const std::optional<declutter::WithConstant> operands = declutter::with_constant(y);
  if (!operands || (y.is(Div) && operands->is_constant_first)) return std::nullopt;
  const Fact& constant = operands->constant.fact();
  return constant.size() != 0 && declutter::is_per_channel(constant) ? std::optional(operands->x) : std::nullopt;
}

std::optional<Affine> merge_affine(const Affine& first, std::span<const Value> steps, AffineInput input) {
  const std::vector<AffineStep> chain(steps.begin(), steps.end());
  size_t scales = first.scale.size(), channels = std::max(scales, first.offset.size());
  for (const AffineStep& step : chain) {
    scales = std::max(scales, step.factor.size());
    channels = std::max({channels, scales, step.addend.size()});
  }
  std::vector<Course> courses;
  courses.reserve(channels);
  for (size_t i = 0; i < channels; ++i) courses.push_back({channel_of(first.scale, i), channel_of(first.offset, i)});
  for (const AffineStep& step : chain) {
    double largest_carried = 0;
    for (size_t i = 0; i < channels; ++i) {
      const double before = std::abs(courses[i].scale);
      step.apply(courses[i], i);
      if (!(std::abs(courses[i].scale) <= kMaxScale * std::min(before, 1.))) return std::nullopt;
      largest_carried = std::max(largest_carried, courses[i].carried);
    }
    const double added = largest(step.addend);
    if (added > 0 && largest_carried > kEpsilonRatio * added) return std::nullopt;
  }
  if (!std::ranges::all_of(courses, [&](const Course& course) { return is_harmless(course, input); }))
    return std::nullopt;

  // Scales per channel are a batch norm's, whose first step brings its input to a size of about 1.
  const bool may_overflow =
      input == AffineInput::Other && scales == 1 && !is_gated_activation(*affine_operand(steps[0]));
  if (may_overflow && std::ranges::any_of(courses, hides_overflow)) return std::nullopt;

  Affine whole{Channels(scales), Channels(channels)};
  for (size_t i = 0; i < scales; ++i) whole.scale[i] = courses[i].scale;
  for (size_t i = 0; i < channels; ++i) whole.offset[i] = courses[i].offset;
  if (are_all(whole.offset, whole.offset[0])) whole.offset.resize(1);

  const Value y = steps.back();
  const bool is_rounded = input == AffineInput::Product || input == AffineInput::Normalised;
  if (is_rounded ? is_last_bit_read(y.graph(), y) : is_exact_value_read(y.graph(), y)) return std::nullopt;
  const bool is_product = input == AffineInput::Product || input == AffineInput::ExactProduct;
  if (!(is_product && are_all(whole.scale, 1)) && is_zero_sign_read(y.graph(), y)) return std::nullopt;
  return whole;
}

}  // namespace tract
