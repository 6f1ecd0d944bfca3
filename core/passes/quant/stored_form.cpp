#include "core/passes/quant/stored_form.h"

#include <algorithm>
#include <cmath>

#include "core/graph/infer.h"
#include "core/ops/array/view.h"
#include "core/ops/copy.h"
#include "core/ops/image/resize.h"
#include "core/ops/nn/pool.h"

namespace tract::quant {
namespace {

constexpr int kMaxConstantSteps = 3;
constexpr int64_t kMaxParameters = 1 << 20;
constexpr size_t kMaxMoves = 6;

Tensor constant_within(Value value, int steps) {
  const Node& node = value.node();
  if (value.fact().value) return value.fact().value;
  const bool is_cheap = node.op->is_view() || node.op->is_elementwise();
  if (steps == 0 || !is_cheap || !node.op->has_eval() || !value.fact().size().is_at_most(kMaxParameters)) return {};
  Tensors inputs;
  for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
    if (!inputs.emplace_back(constant_within(value[slot], steps - 1))) return {};
  }
  return evaluate(*node.op, inputs)[0];
}

bool keeps_order(Value y) {
  const auto* ensure = y.as<ops::Ensure>();
  return y.is_reshaped() || y.as<ops::Identity>() || (ensure && !ensure->fact.type);
}

// Each element of the result is one of the first input's, and the same one at any scale.
bool picks_elements(Value y) {
  const auto* pool = y.as<ops::Pool>();
  const auto* resize = y.as<ops::Resize>();
  const auto* walk = dynamic_cast<const ops::WalkOp*>(y.node().op.get());
  return keeps_order(y) || (pool && pool->fn == ops::PoolFn::Max) ||
         (resize && resize->method == ops::ResizeMethod::Nearest) ||
         (walk && y.node().outputs.size() == 1 && walk->moved_input(y.node().inputs.size()) == 0);
}

Tensor one_if_all_equal(const Tensor& values) {
  const std::vector<double> all = values.doubles();
  if (std::ranges::count(all, all[0]) != std::ssize(all)) return values;
  return Tensor::filled(values.type(), {}, all[0]);
}

// Parameters of the input of `y`, for its result. No value if their axes cannot be followed.
Tensor follow(const Tensor& parameters, Value y) {
  if (parameters.size() == 1) return parameters;
  const std::optional<Shape> from = y[0].fact().fixed_shape(), to = y.fact().fixed_shape();
  if (!from || !to) return {};
  Shape shape = parameters.shape();
  shape.insert(shape.begin(), from->size() - shape.size(), 1);
  if (const std::optional<Ints> order = declutter::transpose_order(y))
    return ops::transposed(parameters.reshaped(shape), *order);
  const auto axis = std::ranges::find(shape, parameters.size());
  if (!keeps_order(y) || axis == shape.end()) return {};

  // The one axis may be split into several.
  const int64_t inner = volume(std::span(*from).last(shape.end() - axis - 1));
  shape.clear();
  int64_t passed = 1;
  for (auto size = to->rbegin(); size != to->rend() && passed < inner * parameters.size(); passed *= *size++)
    shape.insert(shape.begin(), passed < inner ? 1 : *size);
  return passed == inner * parameters.size() && volume(shape) == parameters.size() ? parameters.reshaped(shape)
                                                                                   : Tensor();
}

}  // namespace

ops::Quantisation StoredForm::quantisation() const {
  return ops::Quantisation::per_tensor(zero_points.type(), scales.values<float>()[0], zero_points.ints()[0]);
}

Tensor small_constant(Value value) { return constant_within(value, kMaxConstantSteps); }

std::optional<StoredForm> parameters_of(Value conversion) {
  if (conversion.node().inputs.size() != 3) return std::nullopt;
  const Tensor scales = small_constant(conversion[1]), zero_points = small_constant(conversion[2]);
  if (scales.size() <= 0 || zero_points.size() <= 0 || scales.type() != Type::F32) return std::nullopt;
  if (!std::ranges::all_of(scales.values<float>(), [](float scale) { return scale > 0 && std::isfinite(scale); }))
    return std::nullopt;
  return StoredForm{conversion[0], one_if_all_equal(scales), one_if_all_equal(zero_points)};
}

std::optional<StoredForm> stored_form(Patch& patch, Value real) {
  std::vector<Value> moves;
  for (; moves.size() < kMaxMoves && picks_elements(real); real = real[0]) moves.push_back(real);
  std::optional<StoredForm> form = real.as<ops::Dequantize>() ? parameters_of(real) : std::nullopt;
  for (; form && !moves.empty(); moves.pop_back()) {
    const Value move = moves.back();
    Outlets inputs = move.node().inputs;
    inputs[0] = form->integers;
    form = {patch.add(move.node().op, inputs), follow(form->scales, move), follow(form->zero_points, move)};
    if (!form->scales || !form->zero_points) return std::nullopt;
  }
  return form;
}

bool varies_only_along(const Tensor& values, int rank, int first, int end) {
  for (int axis = 0; axis < values.rank(); ++axis) {
    const int place = axis + rank - values.rank();
    if (values.dim(axis) != 1 && (place < first || place >= end)) return false;
  }
  return true;
}

}  // namespace tract::quant
