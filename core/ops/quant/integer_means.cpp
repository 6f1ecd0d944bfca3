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

std::vector<IntegerResize::Sample> IntegerResize::samples(int64_t from, int64_t to) const {
  const int64_t ends = grid == ResizeGrid::Corners && to > 1 ? 1 : 0;
  const int64_t step = (1024 * (from - ends) + (to - ends) / 2) / (to - ends);
  std::vector<Sample> samples;
  for (int64_t i = 0; i < to; ++i) {
    const int64_t unclamped = i * step + (grid == ResizeGrid::HalfPixel ? step / 2 - 512 : 0);
    const int64_t position = std::clamp<int64_t>(unclamped, 0, 1024 * (from - 1));
    samples.push_back({position / 1024, (position + 1023) / 1024, position % 1024});
  }
  return samples;
}

void IntegerResize::eval(const Tensors& in, Tensors& out) const {
  if (out[0].size() == 0) return;
  if (in[0].size() == 0) fail("it cannot resize an empty image");
  const Ints x = in[0].ints(), strides = strides_of(in[0].shape());
  const auto rows = samples(in[0].dim(1), out[0].dim(1)), columns = samples(in[0].dim(2), out[0].dim(2));
  Ints y, at(4);
  do {
    const Sample &row = rows[at[1]], &column = columns[at[2]];
    const auto across = [&](int64_t line) {
      const int64_t* pixels = &x[at[0] * strides[0] + line * strides[1] + at[3]];
      return pixels[column.first * strides[2]] * (1024 - column.weight) +
             pixels[column.second * strides[2]] * column.weight;
    };
    const int64_t sum = across(row.first) * (1024 - row.weight) + across(row.second) * row.weight;
    y.push_back((sum + (sum > 0 ? 1 << 19 : -(1 << 19))) / (1 << 20));
  } while (next_index(at, out[0].shape()));
  out[0].assign(y);
}

}  // namespace tract::ops
