#include "core/ops/quant/integer_means.h"

#include <bit>
#include <cmath>

#include "core/graph/infer.h"
#include "core/ops/quant/integer_binary.h"

namespace tract::ops {

AxisMap IntegerAveragePool::axis_map(size_t input, const Facts& in, const Facts& out) const {
  return pool.axis_map(input, in, out);
}

void IntegerAveragePool::eval(const Tensors& in, Tensors& out) const {
  std::vector<double> means = evaluate(pool, {in[0].cast(Type::F64)})[0].doubles();
  for (double& mean : means) mean = std::round(mean);
  out[0].assign(means);
}

Attributes IntegerReduce::attributes() const { return joined(reduce.attributes(), attributes_of({x, result})); }

void IntegerReduce::rules(Solver& s, Ports in, Ports out) const {
  s.equals(in[0].type, x.type);
  s.equals(out[0].type, result.type);
  reduce.rules(s, in, out);
}

AxisMap IntegerReduce::axis_map(size_t input, const Facts& in, const Facts& out) const {
  return reduce.axis_map(input, in, out);
}

kernels::Requantisation IntegerReduce::requantisation(int64_t count) const {
  auto factor = kernels::FixedFactor::of(double(x.scale()) / result.scale());
  if (reduce.fn == ReduceFn::Mean) {
    const int shift = std::min({int(std::bit_width(uint64_t(count))) - 1, 32, 31 + factor.exponent});
    factor = {int32_t((int64_t{factor.mantissa} << shift) / count), factor.exponent - shift};
  }
  const auto [low, high] = integer_range(result.type);
  return {kernels::Rounding::Fixed, {factor}, int32_t(result.zero_point()), int32_t(low), int32_t(high)};
}

void IntegerReduce::eval(const Tensors& in, Tensors& out) const {
  const Tensor totals = evaluate(Reduce(ReduceFn::Sum, reduce.keep_dims), {in[0].cast(Type::I64), in[1]})[0];
  Ints sums = totals.ints();
  if (in[0].size() > 0) {
    const int64_t count = in[0].size() / totals.size();
    for (int64_t& sum : sums) sum -= x.zero_point() * count;
    requantisation(count).apply(0, sums.data(), sums.size(), 1);
  }
  if (!out[0]) out[0] = Tensor(result.type, totals.shape());
  out[0].assign(sums);
}

Attributes IntegerResize::attributes() const { return Resize(ResizeMethod::Bilinear, grid).attributes(); }

void IntegerResize::rules(Solver& s, Ports in, Ports out) const {
  s.require(in[0].type, is_integer, "integers");
  Resize(ResizeMethod::Nearest, grid).rules(s, in, out);  // which also keeps the type
}

std::vector<IntegerResize::Sample> IntegerResize::samples(Type type, int64_t from, int64_t to) const {
  const int64_t ends = grid == ResizeGrid::Corners && to > 1 ? 1 : 0, last = from - 1;
  const int64_t step = (1024 * (from - ends) + (to - ends) / 2) / (to - ends);
  const float real_step = float(from - ends) / float(to - ends);
  const bool is_centred = grid == ResizeGrid::HalfPixel;
  std::vector<Sample> samples;
  for (int64_t i = 0; i < to; ++i) {
    if (type == Type::U8) {
      const float position = is_centred ? (float(i) + 0.5F) * real_step - 0.5F : float(i) * real_step;
      const int64_t first = std::clamp<int64_t>(int64_t(position), 0, last);
      samples.push_back({first, std::min(int64_t(std::ceil(position)), last), position - float(first)});
    } else {
      const int64_t position = std::clamp<int64_t>(i * step + (is_centred ? step / 2 - 512 : 0), 0, 1024 * last);
      samples.push_back({position / 1024, (position + 1023) / 1024, float(position % 1024) / 1024});
    }
  }
  return samples;
}

void IntegerResize::eval(const Tensors& in, Tensors& out) const {
  if (out[0].size() == 0) return;
  if (in[0].size() == 0) fail("it cannot resize an empty image");
  const Type type = in[0].type();
  const std::vector<double> x = in[0].doubles();
  const auto rows = samples(type, in[0].dim(1), out[0].dim(1)), columns = samples(type, in[0].dim(2), out[0].dim(2));
  const Ints strides = strides_of(in[0].shape());
  std::vector<double> y;
  Ints at(4);
  do {
    const Sample &row = rows[at[1]], &column = columns[at[2]];
    const auto mean_in = [&]<class Real>(Real) {
      const auto pixel = [&](int64_t line, int64_t place) {
        return Real(x[at[0] * strides[0] + line * strides[1] + place * strides[2] + at[3]]);
      };
      const Real down = row.weight, across = column.weight;
      return pixel(row.first, column.first) * (1 - down) * (1 - across) +
             pixel(row.second, column.first) * down * (1 - across) +
             pixel(row.first, column.second) * (1 - down) * across + pixel(row.second, column.second) * down * across;
    };
    // With weights of 10 bits, f64 is exact.
    y.push_back(type == Type::U8 ? std::trunc(mean_in(float{}) + 0.5F) : std::round(mean_in(double{})));
  } while (next_index(at, out[0].shape()));
  out[0].assign(y);
}

}  // namespace tract::ops
