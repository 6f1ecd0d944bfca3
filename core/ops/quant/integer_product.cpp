#include "core/ops/quant/integer_product.h"

#include "core/graph/axis_map.h"
#include "core/graph/infer.h"
#include "core/ops/math/binary.h"
#include "core/ops/nn/conv.h"

namespace tract::ops {
namespace {

bool is_narrow_integer(Type type) { return is_integer(type) && size_of(type) <= 2; }

Tensor combined(BinaryFn fn, const Tensor& a, const Tensor& b) {
  return evaluate(Binary(fn), {a.cast(Type::I64), b.cast(Type::I64)})[0];
}

const char* rounding_name(kernels::Rounding rounding) {
  switch (rounding) {
    case kernels::Rounding::Fixed: return "fixed";
    case kernels::Rounding::FixedWide: return "fixed_wide";
    case kernels::Rounding::F64: return "f64";
    case kernels::Rounding::F32: break;
  }
  return "f32";
}

}  // namespace

template <class T>
std::vector<T> IntegerProduct::operands(T x, T weights, const std::vector<T>& in) const {
  if (op_as<ConvTranspose>(product.get())) return {in.at(kShape), std::move(weights), std::move(x)};
  return {std::move(x), std::move(weights)};
}

const Conv* convolution_in(const Op& op) {
  const auto* integer = op_as<IntegerProduct>(&op);
  return op_as<Conv>(integer ? integer->product.get() : &op);
}

Attributes attributes_of(const kernels::Requantisation& requantisation) {
  std::vector<double> factors;
  for (const kernels::Factor& factor : requantisation.factors) factors.push_back(factor.real);
  // As bytes: equal ops are looked for often, and a list costs far more to build.
  const std::string_view bytes(reinterpret_cast<const char*>(factors.data()), factors.size() * sizeof(double));
  return {{"rounding", rounding_name(requantisation.rounding)},
          {"factors", AttributeValue(bytes).hidden()},
          {"zero_point", requantisation.zero_point},
          {"range", Ints{requantisation.low, requantisation.high}}};
}

Attributes IntegerProduct::attributes() const {
  Attributes attributes = product->attributes();
  attributes.emplace_back("type", AttributeValue(type).hidden());
  return requantisation ? joined(std::move(attributes), attributes_of(*requantisation)) : attributes;
}

void IntegerProduct::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, type);
  for (const auto& [operand, zero_point] : {std::pair(kX, kXZeroPoint), std::pair(kWeights, kWeightsZeroPoint)}) {
    s.require(in[operand].type, is_narrow_integer, "integers of 8 or 16 bits");
    s.equals(in[zero_point].type, in[operand].type);
    if (in[zero_point]->rank() != 0) s.broadcasts(in[operand].shape, {in[operand].shape, in[zero_point].shape});
  }

  // The product wants one type throughout, so its rules run on stand-ins that have only shapes.
  const Port ports[] = {in[kX], in[kWeights], out[0]};
  Fact shapes[] = {{{}, ports[0]->shape}, {{}, ports[1]->shape}, {{}, ports[2]->shape}};
  Fact sizes = in.size() > kShape ? *in[kShape] : Fact();
  const std::vector<Fact*> stand_ins = operands(&shapes[0], &shapes[1], std::vector(kShape + 1, &sizes));
  Fact* const result = &shapes[2];
  try {
    Solver inner;
    do {
      inner.clear();
      product->rules(inner, Ports(stand_ins), Ports({&result, 1}));
    } while (inner.lesson_count() > 0);
  } catch (Conflict& conflict) {
    conflict.sides.clear();
    throw;
  }
  for (size_t i = 0; i < std::size(ports); ++i) {
    if (shapes[i].shape) s.equals(ports[i].shape, *shapes[i].shape);
  }

  if (in.size() > kBias) {
    s.require(in[kBias].type, is_integer, "an integer bias");
    if (in[kBias]->rank() > 0) {
      s.equals(in[kBias].rank, 1);
      s.equals(out[0].shape[-1], in[kBias].shape[0], "channels");
    }
  }
  if (requantisation && requantisation->factors.size() != 1)
    s.equals(out[0].shape[-1], Dim(std::ssize(requantisation->factors)), "channels");
}

AxisMap IntegerProduct::axis_map(size_t input, const Facts& in, const Facts& out) const {
  if (input > kWeights || in.size() > kShape || in[kXZeroPoint].size() != 1) return mixed_axes(in[input]);
  AxisMap map = product->axis_map(input, {in[kX], in[kWeights]}, out);
  // A slice of the channels would need a slice of their parameters.
  for (int& axis : map) axis = axis == *out[0].rank() - 1 ? kMixed : axis;
  return map;
}

void IntegerProduct::eval(const Tensors& in, Tensors& out) const {
  const Tensor x = combined(BinaryFn::Sub, in[kX], in[kXZeroPoint]);
  const Tensor weights = combined(BinaryFn::Sub, in[kWeights], in[kWeightsZeroPoint]);
  Tensor sums = evaluate(*product, operands(x, weights, in))[0];
  if (in.size() > kBias) sums = combined(BinaryFn::Add, sums, in[kBias]);
  if (requantisation && sums.size() > 0) {
    // The sums of bytes have 32 bits.
    if (size_of(in[kX].type()) == 1) sums = sums.cast(Type::I32).cast(Type::I64);
    const size_t channels = sums.dim(-1);
    for (size_t channel = 0; channel < channels; ++channel)
      requantisation->apply(channel, &sums.mutable_values<int64_t>()[channel], sums.size() / channels, channels);
  }
  if (!out[0]) out[0] = Tensor(type, sums.shape());
  out[0].assign(sums);
}

OpPtr IntegerProduct::with_product(OpPtr other) const {
  return requantisation ? make_op<IntegerProduct>(std::move(other), *requantisation, type)
                        : make_op<IntegerProduct>(std::move(other));
}

Dim IntegerProduct::multiply_adds(const Facts& in, const Facts& out) const {
  return product->multiply_adds(operands(in[kX], in[kWeights], in), out);
}

}  // namespace tract::ops
