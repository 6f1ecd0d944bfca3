#include <algorithm>

#include "core/base/checked.h"
#include "core/ops/array/view.h"
#include "core/ops/layers.h"
#include "core/ops/nn/conv.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"
#include "onnx/ops/windows.h"

namespace tract::onnx {
namespace {

using enum BinaryFn;

size_t spatial_rank_of(const Import& node, const Term& weights) {
  const Ints kernel = node.attrs.ints("kernel_shape");
  return kernel.empty() ? size_t(std::max(weights.rank() - 2, 0)) : kernel.size();
}

Ints kernel_of(const Import& node, const Term& weights) {
  Ints kernel = node.attrs.ints("kernel_shape");
  if (!kernel.empty()) return kernel;
  for (int axis = 2; axis < weights.rank(); ++axis) kernel.push_back(weights.dim(axis));
  return kernel;
}

int64_t groups_of(const Import& node) {
  const int64_t groups = node.attrs.integer("group", 1);
  if (groups < 1) fail("its attribute 'group' is {}", groups);
  return groups;
}

// [out, in, kernel...] as [kernel..., in, out].
Term core_filter(const Term& weights, size_t spatial_rank) {
  Ints order = axes_between(2, int64_t(spatial_rank) + 2);
  order.insert(order.end(), {1, 0});
  return weights.transpose(order);
}

// [kernel..., 1, out] as [kernel..., in, multiplier].
Term depthwise_filter(const Term& filter, int64_t groups) {
  return filter.reshape_to(concat({filter.shape().slice(0, 0, -2), vector_of(filter.builder(), {groups, -1})}, 0));
}

// The core op would take any number of groups that fits.
Term with_channels(const Term& x, const Dim& channels, size_t spatial_rank) {
  if (!channels.integer() || x.fact().dim(1) == channels) return x;
  Dims shape(spatial_rank + 2);
  shape[1] = channels;
  return x.then(make_op<ops::Ensure>(Fact({}, shape)));
}

Term biased(const Term& y, const std::optional<Term>& bias) {
  return bias && bias->fact().size() != 0 ? Term(y.builder(), ops::per_channel(y.builder(), Add, y, *bias)) : y;
}

Terms import_conv(Import& node) {
  const Convolution conv(node, node.input(0), node.input(1));
  return {conv.finish(conv.x.then(conv.op, {conv.filter}), node.optional_input(2))};
}

Terms import_conv_transpose(Import& node) {
  const Term weights = node.input(1);
  const size_t rank = spatial_rank_of(node, weights);
  const Term x = channels_last(node.input(0), rank);
  const Ints kernel = kernel_of(node, weights), wanted = node.attrs.ints("output_shape");
  WindowAttributes attributes(node.attrs, rank);
  Ints extra = node.attrs.ints("output_padding"), blank(rank);
  if (extra.empty()) extra.resize(rank);
  if (extra.size() != rank || (!wanted.empty() && wanted.size() < rank)) fail("its attributes do not fit its filter");

  ops::Window& window = attributes.window;
  std::vector<Operand> sizes = {x.size(0)};
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t stride = window.strides[axis], span = window.span(axis, kernel[axis]).integer().value();
    const Dim reach = Dim(span) + extra[axis] - stride;  // beyond stride times the input's size
    if (!wanted.empty()) {
      const Dim whole = reach + Dim(x.dim(int64_t(axis) + 1)) * stride;
      attributes.split_padding(axis, (whole - wanted[wanted.size() - rank + axis]).integer().value());
    } else if (attributes.is_same()) {
      attributes.split_padding(axis, std::max<int64_t>(reach.integer().value(), 0));
    }
    // What no tap reaches is zeros. The core op gives less than a stride of those.
    const int64_t cut = (Dim(window.after[axis]) - extra[axis]).integer().value();
    if (cut <= -stride) blank[axis] = -cut;
    window.after[axis] = std::max<int64_t>(cut, 0);
    const Dim growth = Dim(span) - stride - window.before[axis] - cut - blank[axis];
    sizes.emplace_back(x.size(int64_t(axis) + 1) * stride + growth.integer().value());
  }
  const int64_t groups = groups_of(node);
  const bool is_depthwise = groups > 1 && weights.fact().dim(1) == 1;
  sizes.emplace_back(weights.size(1) * groups);
  const Term filter = core_filter(weights, rank);
  Term y = node.vector(sizes).then(make_op<ops::ConvTranspose>(window, is_depthwise),
                                   {is_depthwise ? depthwise_filter(filter, groups) : filter, x});
  if (blank != Ints(rank)) y = padded(y, spatial_margins(Ints(rank), blank));
  return {channels_first(biased(y, node.optional_input(2)), rank)};
}

Terms import_causal_conv(Import& node) {
  const Term x = node.input(0), weights = node.input(1);
  ops::Window window = ops::Window::plain(1);
  window.dilations = {node.attrs.integer("dilation", 1)};
  const std::optional<Term> past = node.optional_input(3);
  const Term history = (weights.size(2) - 1) * window.dilations[0];
  const Term whole = past ? concat({*past, x}, 2) : padded(x, {0, 0, 0, 0, history, 0});
  const Term sums = channels_last(whole, 1).then(make_op<ops::Conv>(window, true), {weights.transpose({2, 0, 1})});
  const Term y = channels_first(biased(sums, node.optional_input(2)), 1);
  const bool is_linear = node.attrs.choice("activation", {"none", "silu", "swish"}) == 0;
  return {is_linear ? y : y.apply(UnaryFn::Swish), whole.slice(2, x.size(2), kToTheEnd)};
}

}  // namespace

Convolution::Convolution(const Import& node, const Term& input, const Term& weights)
    : spatial_rank(spatial_rank_of(node, weights)),
      groups(groups_of(node)),
      is_depthwise(groups > 1 && weights.fact().dim(1) == 1),
      x(input),
      filter(weights) {
  WindowAttributes attributes(node.attrs, spatial_rank);
  x = channels_last(with_channels(input, weights.fact().dim(1) * groups, spatial_rank), spatial_rank);
  filter = core_filter(weights, spatial_rank);
  if (is_depthwise) filter = depthwise_filter(filter, groups);
  if (attributes.auto_pad == AutoPad::SameLower) attributes.spell_out_padding(x, kernel_of(node, weights));
  op = make_op<ops::Conv>(attributes.window, is_depthwise);
}

Term Convolution::for_filter(const Term& values) const {
  if (values.rank() == 0 || values.dim(0) == 1) return values.scalar();
  return is_depthwise ? values.reshape({groups, -1}) : values;
}

Term Convolution::finish(const Term& y, const std::optional<Term>& bias) const {
  return channels_first(biased(y, bias), spatial_rank);
}

void register_convolutions(Registry& r) {
  r.add("Conv", import_conv);
  r.add("ConvTranspose", import_conv_transpose);
  r.add("CausalConvWithState", import_causal_conv).keeps_type_in_all();
}

}  // namespace tract::onnx
