#pragma once

#include "core/graph/op.h"

// Between floats and codes, and simulations of that. A range is two inputs, `low` and `high`: scalars, or vectors
// along the axis if the op has one.
namespace tract::ops {

/// How codes are spread over a range.
enum class CodeMode {
  /// Evenly from one end to the other.
  MinCombined,
  /// The same steps, shifted so that zero has a code.
  MinFirst,
  /// Around zero, with no offset.
  Scaled,
};

struct Coding {
  CodeMode mode = CodeMode::MinCombined;
  /// Leaves out the lowest code.
  bool narrow = false;
  std::optional<int64_t> axis;
};

/// (x, low, high) -> (codes, the range that was used), which is at least `least_width` wide.
OpPtr quantise(Coding coding, Type type, bool ties_to_even, float least_width);
/// (codes, low, high).
OpPtr dequantise(Coding coding, Type type);

/// (x, low, high), or (x) with the range given here: rounds to the levels of a range nudged to hold zero.
OpPtr fake_quantise(int64_t bits, bool narrow, bool per_channel, std::optional<std::pair<float, float>> range);

struct SymmetricRounding {
  /// Otherwise the fourth input.
  std::optional<int64_t> bits;
  bool is_signed = true, narrow = false, ties_to_even = true;
  /// Otherwise it is that of the data.
  bool range_given = false;
  /// For an op with one input.
  std::pair<float, float> range;
  std::optional<int64_t> axis;
};
/// (x, low, high): rounds to multiples of a step.
OpPtr round_symmetrically(SymmetricRounding rounding);

/// The `MinFirst` codes of one type over one range, in the f32 arithmetic that decides TensorFlow's results.
struct CodeRange {
  CodeRange(Type type, float low, float high);
  float step() const { return float((high - low) / (highest - lowest)); }
  float value(double code) const;
  double code(float value) const;
  /// In f64, and perhaps outside the type.
  double exact_code(float value) const;
  float exact_value(double code) const;
  double clamped(double code) const;

  double lowest, highest;
  float low, high;

 private:
  float value_of_code_0_, codes_per_unit_, code_of_value_0_;
};

}  // namespace tract::ops
