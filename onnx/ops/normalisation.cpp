#include "core/ops/layers.h"
#include "core/ops/nn/normalise.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"
#include "onnx/ops/windows.h"

namespace tract::onnx {
namespace {

using enum BinaryFn;
using enum UnaryFn;

float epsilon_of(const Import& node) { return node.attrs.real("epsilon", 1e-5F); }

size_t axes_behind_channels(const Term& x) { return size_t(std::max(x.rank() - 2, 0)); }

struct Standardised {
  Standardised(const Term& x, const Ints& axes, float epsilon, bool centres = true)
      : mean(x.reduce(ReduceFn::Mean, axes)),
        inverse_deviation(((centres ? x - mean : x).apply(Square).reduce(ReduceFn::Mean, axes) + epsilon).apply(Rsqrt)),
        value((centres ? x - mean : x) * inverse_deviation) {}

  Term mean, inverse_deviation, value;
};

Terms import_batch_norm(Import& node) {
  node.attrs.ignore({"momentum", "is_test"});
  node.attrs.require("training_mode", 0);
  const Term x = node.input(0);
  const auto parameter = [&](size_t slot) { return node.input(slot).cast(x.type()); };
  const Term scale = parameter(1), offset = parameter(2), mean = parameter(3), variance = parameter(4);
  if (!node.attrs.flag("spatial", true) || x.rank() == 1)
    return {(x - mean) * (scale * (variance + epsilon_of(node)).apply(Rsqrt)) + offset};
  const size_t rank = axes_behind_channels(x);
  const ops::BatchNorm norm = {mean, variance, x.constant(epsilon_of(node)), scale, offset};
  return {channels_first({node.builder, ops::batch_norm(node.builder, channels_last(x, rank), norm)}, rank)};
}

Terms import_instance_norm(Import& node) {
  const size_t rank = axes_behind_channels(node.input(0));
  const Standardised x(channels_last(node.input(0), rank), axes_between(1, int64_t(rank) + 1), epsilon_of(node));
  return {channels_first(x.value * node.input(1) + node.input(2), rank)};
}

Terms import_group_norm(Import& node) {
  node.attrs.ignore({"stash_type"});
  const size_t rank = axes_behind_channels(node.input(0));
  const Term x = channels_last(node.input(0), rank);
  const int64_t groups = node.attrs.integer("num_groups");
  const Standardised grouped(x.reshape({x.size(0), -1, groups, x.size(-1) / groups}), {1, 3}, epsilon_of(node));
  // Before opset 21, they have a value for each group, and not for each channel.
  const auto parameter = [&](size_t slot) { return node.input(slot).reshape({groups, -1}); };
  return {channels_first((grouped.value * parameter(1) + parameter(2)).reshape_to(x.shape()), rank)};
}

// Computes in f32 at least. The statistics are always f32.
Terms import_layer_norm(const Import& node, bool centres) {
  node.attrs.require("stash_type", 1);
  const Type type = node.input(centres ? 0 : 1).type(), wide = type == Type::F64 ? type : Type::F32;
  const Term x = node.input(0).cast(wide), scale = node.input(1).cast(wide);
  std::optional<Term> offset = centres ? node.optional_input(2) : std::nullopt;
  if (offset) offset = offset->cast(wide);
  const int64_t axis = node.attrs.integer("axis", -1);
  const auto is_vector = [](const Term& values) { return values.rank() == 1 && values.fact().dim(0).is_at_least(2); };
  const bool is_usual =
      (axis == -1 || x.axis(axis) == x.rank() - 1) && is_vector(scale) && is_vector(offset.value_or(scale));
  if (is_usual && !node.wants(1) && !node.wants(2))
    return {layer_norm(x, scale, offset, epsilon_of(node), centres).cast(type)};
  const Standardised norm(x, axes_between(x.axis(axis), x.rank()), epsilon_of(node), centres);
  const Term y = (offset ? norm.value * scale + *offset : norm.value * scale).cast(type);
  if (!centres) return {y, norm.inverse_deviation.cast(Type::F32)};
  return {y, norm.mean.cast(Type::F32), norm.inverse_deviation.cast(Type::F32)};
}

// (x, skip, scale, offset if it centres, bias) → (y, two outputs for training, the sum)
Terms import_skip_layer_norm(const Import& node, bool centres) {
  if (node.wants(1) || node.wants(2)) fail("tract does not support its outputs for training");
  const std::optional<Term> offset = centres ? node.optional_input(3) : std::nullopt;
  const std::optional<Term> bias = node.optional_input(centres ? 4 : 3);
  const Term sum = (bias ? node.input(0) + *bias : node.input(0)) + node.input(1), unused = sum.constant(0);
  return {layer_norm(sum, node.input(2), offset, node.attrs.real("epsilon", 1e-12F), centres), unused, unused, sum};
}

Terms import_mean_variance_norm(Import& node) {
  const Term x = node.input(0);
  const Ints axes = node.attrs.has("axes") ? node.attrs.ints("axes") : Ints{0, 2, 3};
  const Term centred = x - x.reduce(ReduceFn::Mean, axes);
  return {centred /
          (centred.apply(Square).reduce(ReduceFn::Mean, axes).apply(Sqrt) + node.attrs.real("epsilon", 1e-9F))};
}

Terms import_lp_norm(Import& node) {
  const Term x = node.input(0);
  const Ints axes = {node.attrs.integer("axis", -1)};
  if (node.attrs.integer("p", 2) == 1) return {x.apply(DivNoNan, x.apply(Abs).reduce(ReduceFn::Sum, axes))};
  node.attrs.require("p", 2);
  return {x.apply(DivNoNan, x.apply(Square).reduce(ReduceFn::Sum, axes).apply(Sqrt))};
}

Terms import_lrn(Import& node) {
  const int64_t size = node.attrs.integer("size");
  if (size % 2 == 0) fail("tract does not support the even number {} as its attribute 'size'", size);
  const OpPtr op =
      ops::local_response_norm(size / 2, node.attrs.real("bias", 1), node.attrs.real("alpha", 1e-4F) / float(size),
                               node.attrs.real("beta", 0.75F));
  return {channels_first(channels_last(node.input(0), 2).then(op), 2)};
}

}  // namespace

Term layer_norm(const Term& x, const Term& scale, const std::optional<Term>& offset, float epsilon, bool centres) {
  return x.then(make_op<ops::LayerNorm>(epsilon, centres),
                {scale, offset ? *offset : filled(scale.shape(), scale.constant(0))});
}

void register_normalisation(Registry& r) {
  r.add("BatchNormalization", import_batch_norm).limited_to("inference only");
  r.add("InstanceNormalization", import_instance_norm);
  r.add("GroupNormalization", import_group_norm);
  r.add("LayerNormalization", [](Import& node) { return import_layer_norm(node, true); });
  for (const char* op : {"RMSNormalization", "SimplifiedLayerNormalization"})
    r.add(op, [](Import& node) { return import_layer_norm(node, false); }).changes_type();
  r.add("MeanVarianceNormalization", import_mean_variance_norm);
  r.add("LpNormalization", import_lp_norm);
  r.add("LRN", import_lrn).limited_to("an odd `size`, and rank 4");
  for (const bool centres : {true, false}) {
    r.add(kMicrosoftDomain, centres ? "SkipLayerNormalization" : "SkipSimplifiedLayerNormalization", [=](Import& node) {
       return import_skip_layer_norm(node, centres);
     }).keeps_type_in_all();
  }
}

}  // namespace tract::onnx
