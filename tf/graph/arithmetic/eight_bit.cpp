#include "tf/graph/arithmetic/eight_bit.h"

#include <algorithm>
#include <cmath>

#include "core/graph/infer.h"
#include "core/kernels/batch_product.h"
#include "core/ops/array/join.h"
#include "core/ops/array/rows.h"
#include "core/ops/copy.h"
#include "core/ops/define.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/patches.h"
#include "tf/graph/arithmetic/eight_bit_kernel.h"
#include "tf/graph/arithmetic/quantise.h"

namespace tract::ops {
namespace {

float bound(const Tensor& tensor) { return tensor.values<float>()[0]; }

CodeRange range_at(const Tensors& in, size_t codes, size_t low) {
  return {in[codes].type(), bound(in[low]), bound(in[low + 1])};
}

void give_range(Tensors& out, float low, float high) {
  out.end()[-2].mutable_values<float>()[0] = low;
  out.back().mutable_values<float>()[0] = high;
}

void bound_rules(Solver& s, Ports in, size_t first, Ports out) {
  for (size_t slot = first; slot < in.size(); ++slot) {
    s.equals(in[slot].type, Type::F32);
    s.equals(in[slot]->size(), 1, "bound");
  }
  for (size_t port = out.size() - 2; port < out.size(); ++port) expect(s, out[port], Type::F32, {});
}

bool is_byte_code(Type type) { return type == Type::QU8 || type == Type::QI8; }

// The shapes are those of a float op, whose rules are run on stand-ins of one type.
void shape_rules(Solver& s, const Op& like, const std::vector<Port>& operands, const Port& result) {
  Facts facts;
  for (const Port& operand : operands) {
    facts.push_back(operand->type && is_integer(*operand->type) ? *operand : Fact(Type::F32, operand->shape));
  }
  if (const std::optional<Dims> shape = infer(like, facts)[0].shape) s.equals(result.shape, *shape);
}

Definition of_two(const std::string& name, const OpPtr& like, std::function<void(const Tensors&, Tensors&)> eval) {
  const auto rules = [like](Solver& s, Ports in, Ports out) {
    for (const size_t slot : {0, 1}) s.require(in[slot].type, is_byte_code, "8-bit codes");
    bound_rules(s, in, 2, out);
    s.equals(out[0].type, Type::QI32);
    shape_rules(s, *like, {in[0], in[1]}, out[0]);
  };
  return {.name = name,
          .attributes = like->attributes(),
          .outputs = 3,
          .rules = rules,
          .eval = std::move(eval),
          .multiply_adds = [like](const Facts& in, const Facts& out) { return like->multiply_adds(in, out); }};
}

// Both operands as multiples of their steps, in f32, and the range of their product.
std::pair<Tensor, Tensor> centred_factors(const Tensors& in, Tensors& out) {
  Tensor factors[2];
  for (const size_t i : {0, 1}) {
    const auto zero = float(range_at(in, i, 2 + 2 * i).exact_code(0));
    factors[i] = in[i].cast(Type::F32);
    for (float& code : factors[i].mutable_values<float>()) code -= zero;
  }
  give_product_range(in, out);
  return {factors[0], factors[1]};
}

float largest(const Tensor& x) {
  float size = 1;
  for (const float value : x.values<float>()) size = std::max(size, std::fabs(value));
  return size;
}

// f32 holds integers up to 2^24 exactly, so the depth is taken in parts whose sums stay below that.
void multiply_exactly(const Tensor& a, const Tensor& b, Tensor& result) {
  const int64_t rows = a.dim(0), depth = a.dim(1), columns = b.dim(1);
  const auto part = int64_t(0x1p24f / (largest(a) * largest(b)));
  if (part == 0 || depth == 0) return result.assign(evaluate(MatMul(), {a.cast(Type::I64), b.cast(Type::I64)})[0]);
  fill_from(result, Tensor::zeros(result.type(), {}));
  kernels::Threads one_thread;
  Tensor partial(Type::F32, {rows, columns});
  for (int64_t first = 0; first < depth; first += part) {
    const int64_t count = std::min(part, depth - first);
    Tensor left(Type::F32, {rows, count});
    run_copy({0, 0, left.shape(), first, {depth, 1}, 0, {count, 1}}, a, left);
    const kernels::BatchProduct product({{0, 0}}, rows, count, columns, false, false);
    product.run(left.values<float>().data(), &b.values<float>()[first * columns],
                partial.mutable_values<float>().data(),
                Tensor(Type::F32, {int64_t(product.scratch_floats(1))}).mutable_values<float>().data(), one_thread);
    const float* next = partial.values<float>().data();
    for (int32_t& sum : result.mutable_values<int32_t>()) sum = int32_t(uint32_t(sum) + uint32_t(std::llrint(*next++)));
  }
}

Tensor recoded(const Tensor& codes, const CodeRange& from, const CodeRange& to) {
  Tensor result = codes.cast(Type::F64);
  for (double& code : result.mutable_values<double>()) code = to.code(from.value(code));
  return result;
}

// One old step becomes a whole number of new ones. A single code is converted by itself.
Tensor recoded_in_whole_steps(const Tensor& codes, const CodeRange& from, const CodeRange& to) {
  const auto exact = [&](double code) { return to.exact_code(from.exact_value(code)); };
  const double first = exact(0), step = exact(1) - first;
  Tensor result = codes.cast(Type::F64);
  for (double& code : result.mutable_values<double>()) code = codes.size() == 1 ? exact(code) : first + code * step;
  return result;
}

std::pair<float, float> range_in_use(const Tensors& in) {
  const auto codes = in[0].values<int32_t>();
  if (codes.empty()) return {0, 0};
  const auto [least, greatest] = std::ranges::minmax(codes);
  const CodeRange range = range_at(in, 0, 1);
  return {std::min(range.exact_value(least), 0.0f), range.exact_value(greatest)};
}

// In fixed point with 16 binary places, as TensorFlow rounds. Wild ranges wrap as they do there.
void narrow_codes(const Tensors& in, Tensors& out) {
  const auto [low, high] = in.size() > 3 ? std::pair(bound(in[3]), bound(in[4])) : range_in_use(in);
  if (!(low <= 0 && high >= low)) fail("its new range from {} to {} does not reach zero", low, high);
  const float width = high - low, old_width = bound(in[2]) - bound(in[1]), middle = (bound(in[1]) + bound(in[2])) / 2;
  const auto fixed = [&](double number) { return width == 0 ? 0 : uint64_t(std::llrint(std::trunc(number))); };
  const uint64_t scale = fixed(255.0 * 65536 * old_width / width);
  const uint64_t offset =
      fixed(middle * float(255.0 / width) * 65536) - fixed(std::round(65536 * (low * 255.0) / width)) + 32768;
  uint8_t* next = out[0].mutable_values<uint8_t>().data();
  for (const int64_t code : in[0].values<int32_t>()) {
    *next++ = uint8_t(std::clamp<int64_t>(int64_t((int64_t(code * scale) >> 32) + offset) >> 16, 0, 255));
  }
  give_range(out, low, high);
}

void join_codes(const Tensors& in, Tensors& out) {
  const size_t count = in.size() / 3;
  float low = 0, high = -INFINITY;
  for (size_t i = 1; i <= count; ++i) {
    low = std::min(low, bound(in[count + i]));
    high = std::max(high, bound(in[2 * count + i]));
  }
  const Type type = in[1].type();
  if (!is_unsigned(storage_of(type))) low = -(high = std::max(-low, std::fabs(high)));
  Tensors operands;
  for (size_t i = 1; i <= count; ++i) {
    const CodeRange own(type, bound(in[count + i]), bound(in[2 * count + i]));
    operands.push_back(own.low == low && own.high == high ? in[i] : recoded(in[i], own, {type, low, high}).cast(type));
  }
  operands.push_back(in[0]);
  out[0] = evaluate(Concat(), operands)[0];
  give_range(out, low, high);
}

}  // namespace

OpPtr quantised_matmul(bool transpose_a, bool transpose_b) {
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const auto [a, b] = centred_factors(in, out);
    if (out[0].size() == 0) return;
    multiply_exactly(transposed(a, {transpose_a, !transpose_a}), transposed(b, {transpose_b, !transpose_b}), out[0]);
  };
  const OpPtr product = make_op<MatMul>(transpose_a, transpose_b, true);
  return with_integer_kernel(of_two("QuantisedMatMul", product, eval), product);
}

OpPtr quantised_conv(Window window) {
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const auto [x, filter] = centred_factors(in, out);
    if (out[0].size() == 0) return;
    const int64_t columns = filter.dim(3), depth = filter.size() / columns;
    const Tensor patches = patches_of(x, {filter.dim(0), filter.dim(1)}, window);
    multiply_exactly(patches.reshaped({out[0].size() / columns, depth}), filter.reshaped({depth, columns}), out[0]);
  };
  const OpPtr product = make_op<Conv>(window);
  return with_integer_kernel(of_two("QuantisedConv", product, eval), product);
}

OpPtr quantised_mul() {
  const auto eval = [](const Tensors& in, Tensors& out) {
    const auto [a, b] = centred_factors(in, out);
    out[0].assign(evaluate(Binary(BinaryFn::Mul), {a.cast(Type::I32), b.cast(Type::I32)})[0]);
  };
  return define(of_two("QuantisedMul", make_op<Binary>(BinaryFn::Mul), eval));
}

OpPtr quantised_add(bool is_bias) {
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const float widest = std::max({-bound(in[2]), bound(in[3]), -bound(in[4]), bound(in[5])});
    const float high = widest * (is_bias ? 0x1p17f : 0x1p14f);
    const CodeRange wide(Type::QI32, -high, high);
    const auto term = [&](size_t i) {
      const CodeRange own = range_at(in, i, 2 + 2 * i);
      return is_bias ? recoded(in[i], own, wide) : recoded_in_whole_steps(in[i], own, wide);
    };
    out[0].assign(evaluate(Binary(BinaryFn::Add), {term(0), term(1)})[0]);
    give_range(out, -high, high);
  };
  return define(of_two(is_bias ? "QuantisedBiasAdd" : "QuantisedAdd", make_op<Binary>(BinaryFn::Add), eval));
}

OpPtr quantised_relu(float cap) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_quantised, "a quantised type");
    s.alike(out[0], in[0]);
    bound_rules(s, in, 1, out);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const CodeRange range = range_at(in, 0, 1);
    const double least = range.clamped(range.exact_code(0));
    const double most = std::isinf(cap) ? range.highest : range.clamped(range.exact_code(cap));
    std::vector<double> codes = in[0].doubles();
    for (double& code : codes) code = std::min(std::max(code, least), most);
    out[0].assign(codes);
    give_range(out, range.low, range.high);
  };
  return define({.name = "QuantisedRelu", .attributes = {{"cap", cap}}, .outputs = 3, .rules = rules, .eval = eval});
}

OpPtr quantised_pool(PoolFn fn, Ints kernel, Window window) {
  const OpPtr pool = make_op<Pool>(fn, std::move(kernel), std::move(window));
  const auto rules = [pool](Solver& s, Ports in, Ports out) {
    pool->rules(s, in, out);
    bound_rules(s, in, 1, out);
  };
  const auto eval = [pool](const Tensors& in, Tensors& out) {
    pool->eval(in, out);
    give_range(out, bound(in[1]), bound(in[2]));
  };
  return define({.name = "Quantised" + pool->name(),
                 .attributes = pool->attributes(),
                 .outputs = 3,
                 .rules = rules,
                 .eval = eval});
}

OpPtr quantised_concat() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    if (in.size() < 4 || in.size() % 3 != 1) fail("it needs an axis, and two bounds for each part");
    s.require(out[0].type, is_quantised, "a quantised type");
    std::vector<Port> operands;
    for (size_t i = 1; i <= in.size() / 3; ++i) {
      s.equals(in[i].type, out[0].type);
      operands.push_back(in[i]);
    }
    bound_rules(s, in, operands.size() + 1, out);
    operands.push_back(in[0]);
    s.equals(in[0].type, Type::I32);
    shape_rules(s, Concat(), operands, out[0]);
  };
  return define({.name = "QuantisedConcat", .outputs = 3, .rules = rules, .eval = join_codes});
}

OpPtr used_range() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.equals(in[0].type, Type::QI32);
    bound_rules(s, in, 1, out);
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    const auto [low, high] = range_in_use(in);
    give_range(out, low, high);
  };
  return define({.name = "UsedRange", .outputs = 2, .rules = rules, .eval = eval});
}

OpPtr requantise() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.equals(in[0].type, Type::QI32);
    s.equals(out[0].type, Type::QU8);
    s.equals(out[0].shape, in[0].shape);
    bound_rules(s, in, 1, out);
  };
  return define({.name = "Requantise", .outputs = 3, .rules = rules, .eval = narrow_codes});
}

}  // namespace tract::ops
