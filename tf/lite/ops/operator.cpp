#include "tf/lite/ops/operator.h"

#include <cmath>

#include "core/ops/array/reorder.h"
#include "core/ops/build.h"
#include "tf/lite/file/tensors.h"
#include "tf/lite/ops/scope.h"

namespace tract::lite {
namespace {

[[noreturn]] void refuse_activation(fb::Activation activation) {
  const std::string_view name = fb::EnumNameActivation(activation);
  fail("tract does not support its fused_activation_function, {}",
       name.empty() ? std::to_string(int(activation)) : std::string(name));
}

ops::Quantisation required_quantisation(const fb::Tensor& tensor) {
  std::optional<ops::Quantisation> quantisation = quantisation_of(tensor);
  if (!quantisation) fail("it works on quantised tensors, and '{}' has no scale", text_of(tensor.name()));
  return std::move(*quantisation);
}

}  // namespace

Operator::Operator(Scope& scope, const Subgraph& subgraph, const LiteNode& node, const Outlets& present,
                   Builder& builder)
    : scope(scope), subgraph(subgraph), node(node), stored(*node.stored), builder_(builder) {
  auto next = present.begin();
  for (const int64_t tensor : numbers_of(stored.inputs()))
    inputs_.push_back(tensor == -1 ? std::nullopt : std::optional(*next++));
}

Outlet Operator::input(size_t slot) const {
  if (!has_input(slot)) fail("it lacks its input {}", slot);
  return *inputs_[slot];
}

Outlets Operator::inputs(size_t count) const {
  Outlets first;
  for (size_t slot = 0; slot < count; ++slot) first.push_back(input(slot));
  return first;
}

Outlet Operator::scalar(size_t slot) {
  const Tensor value = fact(input(slot)).value;
  if (value && value.size() == 1) return value.rank() == 0 ? input(slot) : constant(value.reshaped({}));
  return stored_rank(slot) == 0 ? input(slot) : ops::reshape(*this, input(slot), {});
}

Outlet Operator::real(size_t slot) {
  return is_quantised(slot) ? ops::dequantize(*this, input(slot), operand(slot).quantisation) : input(slot);
}

Outlet Operator::real_weights(size_t slot) {
  if (const auto* blocks = or_defaults(input_tensor(slot).quantization()).details_as_BlockwiseQuantization())
    return blockwise_weights(slot, *blocks);
  if (input_type(slot) == Type::F16) return ops::cast(*this, input(slot), Type::F32);
  std::optional<ops::Quantisation> quantisation = quantisation_of(input_tensor(slot));
  if (!quantisation) return input(slot);
  if (input_tensor(slot).type() != fb::TensorType::UINT8) return ops::dequantize(*this, input(slot), *quantisation);
  // Old files call these weights UINT8, although their bytes are signed.
  quantisation->type = Type::I8;
  quantisation->zero_points = {0};
  return ops::dequantize(*this, add(ops::bitcast(Type::I8), {input(slot)}), *quantisation);
}

// Each run of `block_size` elements of a row has a scale.
Outlet Operator::blockwise_weights(size_t slot, const fb::BlockwiseQuantization& blocks) {
  if (blocks.block_size() < 1) fail("its weights have blocks of {} elements", blocks.block_size());
  const auto per_block = [&](int64_t tensor) {
    const Tensor values = constant_value(subgraph.container, tensor_at(subgraph.stored, tensor)).cast(Type::F32);
    return constant(values.reshaped({values.size(), 1}));
  };
  Outlet weights = ops::reshape(*this, ops::cast(*this, input(slot), Type::F32), {-1, blocks.block_size()});
  if (blocks.zero_points() >= 0)
    weights = ops::binary(*this, ops::BinaryFn::Sub, weights, per_block(blocks.zero_points()));
  weights = ops::binary(*this, ops::BinaryFn::Mul, weights, per_block(blocks.scales()));
  return ops::reshape(*this, weights, to_dims(stored_shape(slot)));
}

void Operator::read_as_reals() {
  for (size_t slot = 0; slot < inputs_.size(); ++slot) {
    if (has_input(slot)) inputs_[slot] = real(slot);
  }
}

const fb::Tensor& Operator::input_tensor(size_t slot) const {
  input(slot);
  return tensor_at(subgraph.stored, stored.inputs()->Get(slot));
}

const fb::Tensor& Operator::output_tensor(size_t port) const {
  if (port >= node.tensors.size()) fail("it lacks its output {}", port);
  return tensor_at(subgraph.stored, node.tensors[port]);
}

Type Operator::input_type(size_t slot) const { return element_type(input_tensor(slot).type()); }

Type Operator::output_type(size_t port) const { return element_type(output_tensor(port).type()); }

// Wider integers have a scale only as a bias, or by an oversight of the converter.
bool Operator::is_quantised(size_t slot) const {
  return size_of(input_type(slot)) <= 2 && quantisation_of(input_tensor(slot));
}

ops::fixed_point::Operand Operator::operand(size_t slot) const {
  return {input(slot), required_quantisation(input_tensor(slot))};
}

ops::Quantisation Operator::output_quantisation(size_t port) const {
  return required_quantisation(output_tensor(port));
}

ops::fixed_point::Result Operator::result(fb::Activation activation) const {
  switch (activation) {
    case fb::Activation::NONE: return {output_quantisation()};
    case fb::Activation::RELU: return {output_quantisation(), 0};
    case fb::Activation::RELU_N1_TO_1: return {output_quantisation(), -1, 1};
    case fb::Activation::RELU6: return {output_quantisation(), 0, 6};
    default: refuse_activation(activation);
  }
}

Outlet Operator::activate(Outlet x, fb::Activation activation) {
  // Outside recurrent operators, some of LiteRT's kernels apply it and others ignore it.
  if (activation == fb::Activation::TANH) refuse_activation(activation);
  return apply_activation(*this, x, activation, output_type());
}

std::shared_ptr<const Origin> Operator::origin() const {
  return std::make_shared<const Origin>(Origin{scope.prefix + std::string(node.name), std::string(node.op)});
}

Outlet apply_activation(Builder& b, Outlet x, fb::Activation activation, Type type) {
  switch (activation) {
    case fb::Activation::NONE: return x;
    case fb::Activation::RELU: return ops::unary(b, ops::UnaryFn::Relu, x);
    case fb::Activation::RELU_N1_TO_1: return clamp(b, x, -1, 1, type);
    case fb::Activation::RELU6: return ops::unary(b, ops::UnaryFn::Relu6, x);
    case fb::Activation::TANH: return ops::unary(b, ops::UnaryFn::Tanh, x);
    default: refuse_activation(activation);
  }
}

Outlet clamp(Builder& b, Outlet x, double low, double high, Type type) {
  const Outlet capped = ops::binary(b, ops::BinaryFn::Minimum, x, b.constant(type, high));
  return ops::binary(b, ops::BinaryFn::Maximum, capped, b.constant(type, low));
}

}  // namespace tract::lite
