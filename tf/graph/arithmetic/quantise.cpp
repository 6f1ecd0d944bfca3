#include "tf/graph/arithmetic/quantise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <tuple>

#include "core/kernels/elementwise.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

using Axis = std::optional<int64_t>;

void range_rules(Solver& s, Ports in, Axis axis) {
  if (in.size() < 3) return;
  s.require(in[1].type, is_float, "a float type");
  s.equals(in[2].type, in[1].type);
  for (const Port& bound : {in[1], in[2]}) {
    if (axis) s.equals(bound.rank, 1);
    s.equals(bound->size(), axis ? in[0].shape[*axis].get() : 1, "bounds");
  }
}

Attributes with_axis(Axis axis, Attributes attributes) {
  if (axis) attributes.emplace_back("axis", *axis);
  return attributes;
}

Attributes attributes_of(const Coding& coding, Attributes others) {
  others.emplace_back("mode", std::string(std::array{"min_combined", "min_first", "scaled"}[size_t(coding.mode)]));
  others.emplace_back("narrow", coding.narrow);
  return with_axis(coding.axis, others);
}

// The elements of a tensor as `T`, to be changed in place channel by channel.
template <class T>
class Channels {
 public:
  Channels(const Tensor& x, Axis axis)
      : values_(type_of<T>(), x.shape()),
        split_(axis ? split_at(x.shape(), resolve_axis(*axis, x.rank())) : AxisSplit{1, 1, x.size()}) {
    values_.assign(x);
  }
  int64_t count() const { return split_.length; }
  const Tensor& all() const { return values_; }

  template <class F>
  void map(int64_t channel, F function) {
    for (int64_t block = 0; block < split_.outer && split_.inner > 0; ++block) {
      for (T& x : values_.mutable_values<T>().subspan((block * split_.length + channel) * split_.inner, split_.inner))
        x = function(x);
    }
  }

 private:
  Tensor values_;
  AxisSplit split_;
};

// The factor that takes as much as it can of [low, high] into the codes.
template <class T>
std::pair<T, T> scale_limits(T lowest, T highest, T low, T high) {
  constexpr T kAny = std::numeric_limits<T>::max();
  return {lowest * low > 0 ? lowest / low : kAny, highest * high > 0 ? highest / high : kAny};
}

void encode(const Coding& coding, bool ties_to_even, float least_width, const Tensors& in, Tensors& out) {
  Channels<double> x(in[0], coding.axis);
  std::vector<double> lows = in[1].doubles(), highs = in[2].doubles();
  for (int64_t c = 0; c < x.count(); ++c) {
    if (!(lows[c] <= highs[c])) fail("its range from {} to {} is empty", lows[c], highs[c]);
    const float width = float(std::max({1.0, std::fabs(lows[c]), std::fabs(highs[c])})) * least_width;
    float low = std::min(float(lows[c]), 0.0f), high = std::max({float(highs[c]), low + width, 0.0f});
    const CodeRange range(out[0].type(), low, high);
    const auto bounded = [&](double value) { return std::max(std::min(float(value), high), low); };
    if (coding.mode == CodeMode::MinFirst) {
      x.map(c, [&](double value) { return range.code(float(value)); });
    } else if (coding.mode == CodeMode::MinCombined) {
      const auto scale = float((range.highest - range.lowest) / (high - low));
      x.map(c, [&](double value) {
        return range.clamped(std::round((bounded(value) - low) * scale + float(range.lowest)));
      });
    } else {
      const auto lowest = float(range.lowest + coding.narrow), highest = float(range.highest);
      const auto [below, above] = scale_limits(lowest, highest, low, high);
      const float scale = std::min(below, above);
      low = lowest / scale;
      high = highest / scale;
      x.map(c, [&](double value) {
        return range.clamped(ties_to_even ? std::rint(bounded(value) * scale) : std::round(bounded(value) * scale));
      });
    }
    lows[c] = low;
    highs[c] = high;
  }
  out[0].assign(x.all());
  out[1].assign(lows);
  out[2].assign(highs);
}

void decode(const Coding& coding, const Tensors& in, Tensor& result) {
  Channels<float> codes(in[0], coding.axis);
  const std::vector<double> lows = in[1].doubles(), highs = in[2].doubles();
  for (int64_t c = 0; c < codes.count(); ++c) {
    const CodeRange range(in[0].type(), float(lows[c]), float(highs[c]));
    const auto lowest = float(range.lowest), highest = float(range.highest);
    float step = range.step(), shift = 0, offset = range.value(0);
    if (coding.mode == CodeMode::MinCombined) std::tie(shift, offset) = std::pair(-lowest, range.low);
    if (coding.mode == CodeMode::Scaled) {
      step = lowest == 0 ? range.high / highest : std::max(range.low / (lowest + coding.narrow), range.high / highest);
      offset = 0;
    }
    codes.map(c, [&](float code) { return (code + shift) * step + offset; });
  }
  result.assign(codes.all());
}

// floor((clamp(x, low, high) - low) * per_unit + offset + 0.5) * step, with the five numbers given per channel.
// Dividing by `step` in place of the product breaks ties differently.
void fake_levels(const Tensor& x, const std::array<std::vector<float>, 5>& numbers, bool divides, Tensor& y) {
  using enum kernels::ElementFn;
  kernels::ElementProgram p;
  const int value = p.input(0), low = p.input(1), high = p.input(2), per_unit = p.input(3), offset = p.input(4);
  const bool is_ordered = std::ranges::equal(numbers[0], numbers[1], std::less_equal());
  const int clamped = is_ordered ? p.add(Clamp, value, low, high) : p.add(Maximum, p.add(Minimum, value, high), low);
  const int step = p.input(5), shifted = p.add(Sub, clamped, low);
  const int steps = divides ? p.add(Div, shifted, step) : p.add(Mul, shifted, per_unit);
  const int level = p.add(Add, steps, offset);
  p.outputs = {p.add(Mul, p.add(Floor, p.add(Add, level, p.constant(0.5f))), step)};
  const int64_t channels = std::ssize(numbers[0]);
  std::vector<kernels::ElementInput> layouts(6, {{0, 1}});
  layouts[0] = {{channels, 1}};
  const std::array storage = {kernels::Storage::F32};
  const kernels::Elementwise loop(p, Ints{x.size() / channels, channels}, layouts, storage);
  std::array<const void*, 6> inputs = {x.data()};
  for (size_t i = 0; i < numbers.size(); ++i) inputs[i + 1] = numbers[i].data();
  void* output = y.mutable_data();
  loop.run(inputs.data(), &output, Tensor(Type::U8, {int64_t(loop.scratch_bytes(1))}).mutable_data());
}

template <class T>
void round_to_steps(const SymmetricRounding& how, const Tensors& in, Tensor& result) {
  const int64_t bits = how.bits ? *how.bits : in[3].ints()[0];
  if (bits < 1 || bits > 62) fail("it cannot round to {} bits", bits);
  const int64_t levels = int64_t{1} << (bits - how.is_signed);
  const T lowest = how.is_signed ? T(how.narrow - levels) : 0, highest = T(levels - 1);
  const std::vector<double> lows = in.size() > 1 ? in[1].doubles() : std::vector<double>{how.range.first};
  const std::vector<double> highs = in.size() > 1 ? in[2].doubles() : std::vector<double>{how.range.second};
  Channels<T> x(in[0], how.axis);
  for (int64_t c = 0; c < x.count(); ++c) {
    T low = how.range_given ? T(lows[c]) : INFINITY, high = how.range_given ? T(highs[c]) : -INFINITY;
    if (how.range_given && low > high) fail("its range from {} to {} is empty", low, high);
    if (!how.range_given) {
      x.map(c, [&](T value) {
        low = std::min(low, value);
        high = std::max(high, value);
        return value;
      });
    }
    const auto [below, above] = scale_limits(lowest, highest, low, high);
    const T scale = std::min(below, above), step = below < above ? low / lowest : high / highest;
    (below < above ? high : low) = (below < above ? highest : lowest) * step;
    x.map(c, [&](T value) {
      const T level = (how.range_given ? std::max(std::min(value, high), low) : value) * scale;
      return (how.ties_to_even ? std::rint(level) : std::floor(level + T(0.5))) * step;
    });
  }
  result.assign(x.all());
}

}  // namespace

CodeRange::CodeRange(Type type, float low, float high) : low(low), high(high) {
  const double codes = std::ldexp(1, 8 * int(size_of(type)));
  lowest = is_unsigned(storage_of(type)) ? 0 : -codes / 2;
  highest = lowest + codes - 1;
  value_of_code_0_ = (low == high ? low : std::round(low / step()) * step()) - float(lowest) * step();
  codes_per_unit_ = low == high ? 0 : float((codes - 1) / (high - low));
  code_of_value_0_ = float(lowest) - std::round(low * codes_per_unit_);
}

float CodeRange::value(double code) const { return value_of_code_0_ + float(code) * step(); }

double CodeRange::code(float value) const { return clamped(std::round(value * codes_per_unit_) + code_of_value_0_); }

double CodeRange::exact_code(float value) const {
  // In TensorFlow's order of operations. In a symmetric range `low * per_unit` is a tie, so the last bit shows.
  const double codes = highest - lowest + 1, per_unit = codes / ((high - low) * (codes / (codes - 1)));
  return low == high ? lowest : std::round(value * per_unit) - std::round(low * per_unit) + lowest;
}

float CodeRange::exact_value(double code) const {
  return low == high ? low
                     : float(std::round(low / step()) * step() + (code - lowest) * ((high - low) / (highest - lowest)));
}

double CodeRange::clamped(double code) const { return std::max(lowest, std::min(code, highest)); }

OpPtr quantise(Coding coding, Type type, bool ties_to_even, float least_width) {
  if (!is_quantised(type)) fail("{} is not a quantised type", name_of(type));
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.equals(in[0].type, Type::F32);
    range_rules(s, in, coding.axis);
    s.equals(out[0].type, type);
    s.equals(out[0].shape, in[0].shape);
    for (const size_t port : {1, 2}) s.equals(out[port], Fact(Type::F32, Dims(coding.axis.has_value(), in[1]->size())));
  };
  return define({.name = "Quantise",
                 .attributes = attributes_of(
                     coding, {{"type", type}, {"ties_to_even", ties_to_even}, {"least_width", least_width}}),
                 .outputs = 3,
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) { encode(coding, ties_to_even, least_width, in, out); }});
}

OpPtr dequantise(Coding coding, Type type) {
  if (!is_float(type)) fail("{} is not a float type", name_of(type));
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_quantised, "a quantised type");
    range_rules(s, in, coding.axis);
    s.equals(out[0].type, type);
    s.equals(out[0].shape, in[0].shape);
  };
  return define({.name = "Dequantise",
                 .attributes = attributes_of(coding, {{"type", type}}),
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) { decode(coding, in, out[0]); }});
}

OpPtr fake_quantise(int64_t bits, bool narrow, bool per_channel, std::optional<std::pair<float, float>> range) {
  if (bits < 2 || bits > 16) fail("it cannot round to {} bits", bits);
  if (range && !(range->first < range->second)) fail("its range from {} to {} is empty", range->first, range->second);
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.equals(in[0].type, Type::F32);
    s.alike(out[0], in[0]);
    range_rules(s, in, per_channel ? Axis(-1) : std::nullopt);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const float lowest = narrow, highest = float((1 << bits) - 1);
    std::array<std::vector<float>, 5> numbers;
    for (int64_t c = 0; c < (range ? 1 : in[1].size()); ++c) {
      const auto [low, high] = range ? *range : std::pair(in[1].values<float>()[c], in[2].values<float>()[c]);
      const float step = (high - low) / (highest - lowest), per_unit = (highest - lowest) / (high - low);
      const float zero = std::round(std::clamp(lowest - low / step, lowest, highest)), first = (lowest - zero) * step;
      const std::array own = {first, (highest - zero) * step, per_unit, -std::floor(-first * per_unit + 0.5f), step};
      for (size_t i = 0; i < own.size(); ++i) numbers[i].push_back(low == 0 && high == 0 ? 0 : own[i]);
    }
    // TensorFlow divides only for one range that is given by inputs.
    fake_levels(in[0], numbers, !range && !per_channel && numbers[4][0] != 0, out[0]);
  };
  Attributes attributes = {{"bits", bits}, {"narrow", narrow}, {"per_channel", per_channel}};
  if (range) attributes.insert(attributes.end(), {{"low", range->first}, {"high", range->second}});
  return define({.name = "FakeQuantise",
                 .attributes = attributes,
                 .axis_map = mixes_last_axes(per_channel),
                 .rules = rules,
                 .eval = eval});
}

OpPtr round_symmetrically(SymmetricRounding how) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_float, "a float type");
    s.alike(out[0], in[0]);
    if (how.range_given) range_rules(s, in, how.axis);
    if (!how.bits) expect_integers(s, in[3], 0);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    (in[0].type() == Type::F64 ? round_to_steps<double> : round_to_steps<float>)(how, in, out[0]);
  };
  return define({.name = "RoundSymmetrically",
                 .attributes = with_axis(how.axis, {{"bits", how.bits.value_or(0)},
                                                    {"signed", how.is_signed},
                                                    {"narrow", how.narrow},
                                                    {"ties_to_even", how.ties_to_even},
                                                    {"range_given", how.range_given},
                                                    {"low", how.range.first},
                                                    {"high", how.range.second}}),
                 .axis_map = how.range_given && !how.axis ? mixes_last_axes(0) : nullptr,
                 .rules = rules,
                 .eval = eval});
}

}  // namespace tract::ops
