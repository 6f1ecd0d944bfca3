#include <algorithm>
#include <cmath>
#include <utility>

#include "core/ops/array/rows.h"
#include "core/ops/array/scatter.h"
#include "core/ops/nn/patches.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"
#include "onnx/ops/windows.h"

namespace tract::onnx {
namespace {

using enum BinaryFn;
using enum UnaryFn;

struct Pooling {
  Pooling(const Import& node, const Term& x, bool needs_amounts) : kernel(node.attrs.ints("kernel_shape")) {
    WindowAttributes attributes(node.attrs, kernel.size());
    if (needs_amounts || attributes.auto_pad == AutoPad::SameLower) attributes.spell_out_padding(x, kernel);
    window = attributes.window;
    overhang.resize(kernel.size());
    if (!node.attrs.flag("ceil_mode") || attributes.auto_pad != AutoPad::NotSet) return;
    // Rounding up is more padding at the end, though no window may start in the padding.
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
      const Dim room = window.span(axis, kernel[axis]) - 1 - window.after[axis];
      overhang[axis] = std::clamp<int64_t>(room.integer().value(), 0, window.strides[axis] - 1);
    }
  }

  /// Moves the padding out of the window and into `x`, where it counts.
  Term pad(const Term& x, double value) {
    const Ints none(kernel.size());
    if (window.before == none && window.after == none) return x;
    return padded(x, spatial_margins(std::exchange(window.before, none), std::exchange(window.after, none)), value);
  }

  void add_overhang() {
    for (size_t axis = 0; axis < kernel.size(); ++axis) window.after[axis] += std::exchange(overhang[axis], 0);
  }

  /// A dilated window may have more than the core op takes.
  bool has_wide_padding() const {
    return std::ranges::any_of(axes_between(0, std::ssize(kernel)), [&](int64_t axis) {
      return std::max(window.before[axis], window.after[axis]) >= kernel[axis];
    });
  }

  Term apply(ops::PoolFn fn, const Term& x) const { return x.then(make_op<ops::Pool>(fn, kernel, window)); }

  Ints kernel;
  ops::Window window;
  /// Further padding for `ceil_mode`, which never counts.
  Ints overhang;
};

double least_value(Type type) { return is_float(type) ? -INFINITY : ops::finite_extreme(type, false).doubles()[0]; }

size_t pooled_rank(const Import& node) { return node.attrs.ints("kernel_shape").size(); }

// Where each maximum lies in the flattened input. Of equal ones, the first counts.
Term maximum_positions(const Import& node, const Term& input) {
  const size_t rank = pooled_rank(node);
  const Term x = channels_last(input, rank);
  Pooling pooling(node, x, true);
  pooling.add_overhang();
  Ints order = axes_between(0, int64_t(rank) + 2);
  if (node.attrs.flag("storage_order")) std::reverse(order.begin() + 2, order.end());
  const Term stored = input.transpose(order).shape();
  const Term places = count_up_to(stored.reduce(ReduceFn::Prod, {0}, false)).reshape_to(stored).transpose(order);
  // [batch, positions..., channels, taps]
  const auto taps = [&](const Term& values, double padding) {
    Pooling inner = pooling;
    const Term whole = inner.pad(values, padding);
    const Term patches = whole.then(ops::extract_patches(inner.kernel, inner.window));
    const Term split = concat({patches.shape().slice(0, 0, -1), node.vector({volume(inner.kernel), x.size(-1)})}, 0);
    return patches.reshape_to(split).move_axis(-2, -1);
  };
  const Term best = arg_max(taps(x, least_value(x.type())), -1).unsqueeze(-1);
  return channels_first(gather_elements(taps(channels_last(places, rank), -1), best, -1).squeeze(-1), rank);
}

Term pooled_channels_first(const Import& node, ops::PoolFn fn) {
  const size_t rank = pooled_rank(node);
  return channels_first(pooled(node, channels_last(node.input(0), rank), fn), rank);
}

Terms import_max_pool(Import& node) {
  node.attrs.ignore({"storage_order"});
  const Term y = pooled_channels_first(node, ops::PoolFn::Max);
  return node.wants(1) ? Terms{y, maximum_positions(node, node.input(0))} : Terms{y};
}

double norm_power(const Import& node) {
  return node.opset < 2 ? node.attrs.real("p", 2) : double(node.attrs.integer("p", 2));
}

Terms import_lp_pool(Import& node) {
  const size_t rank = pooled_rank(node);
  const double power = norm_power(node);
  const Term x = channels_last(node.input(0), rank).apply(Abs).apply(Pow, power);
  Pooling pooling(node, x, true);
  pooling.add_overhang();
  const Term whole = pooling.pad(x, 0);
  const Term sums = pooling.apply(ops::PoolFn::Average, whole) * volume(pooling.kernel);
  return {channels_first(sums.apply(Pow, 1 / power), rank)};
}

Term globally_pooled(const Term& x, ReduceFn fn) {
  const int rank = std::max(x.rank() - 2, 0);
  return channels_first(channels_last(x, rank).reduce(fn, axes_between(1, rank + 1)), rank);
}

Terms import_global_lp_pool(Import& node) {
  const double power = norm_power(node);
  return {globally_pooled(node.input(0).apply(Abs).apply(Pow, power), ReduceFn::Sum).apply(Pow, 1 / power)};
}

Terms import_max_unpool(Import& node) {
  const Term x = node.input(0);
  const Ints kernel = node.attrs.ints("kernel_shape");
  const ops::Window window = WindowAttributes(node.attrs, kernel.size()).window;
  std::vector<Operand> sizes = {x.size(0), x.size(1)};
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    const Term steps = (x.size(int64_t(axis) + 2) - 1) * window.strides[axis];
    sizes.emplace_back(steps + kernel[axis] - (window.before[axis] + window.after[axis]));
  }
  const Term shape = node.optional_input(2).value_or(node.vector(sizes));
  const Term zeros = filled(shape.reduce(ReduceFn::Prod, {0}), x.constant(0));
  const OpPtr scatter = ops::scatter_into(ops::Combine::Assign);
  return {zeros.then(scatter, {node.input(1).reshape({-1, 1}), x.reshape({-1})}).reshape_to(shape)};
}

}  // namespace

Term pooled(const Import& node, const Term& x, ops::PoolFn fn) {
  const bool counts_padding = fn == ops::PoolFn::Average && node.attrs.flag("count_include_pad");
  Pooling pooling(node, x, counts_padding);
  const Ints none(pooling.kernel.size());
  if (counts_padding && pooling.overhang != none && pooling.window.dilations != Ints(none.size(), 1))
    fail(
        "tract does not support 'ceil_mode' with 'count_include_pad' and 'dilations', on which the standard and ONNX "
        "Runtime disagree");
  const Term counted = counts_padding ? pooling.pad(x, 0) : x;
  pooling.add_overhang();
  if (!pooling.has_wide_padding()) return pooling.apply(fn, counted);
  const auto padded_pool = [&](const Term& values, double padding) {
    Pooling inner = pooling;
    const Term whole = inner.pad(values, padding);
    return inner.apply(fn, whole);
  };
  if (fn == ops::PoolFn::Max) return padded_pool(counted, least_value(x.type()));
  return padded_pool(counted, 0) / padded_pool(filled(counted.shape(), x.constant(1)), 0);
}

void register_pools(Registry& r) {
  r.add("MaxPool", import_max_pool);
  r.add("AveragePool", [](Import& node) {
     return Terms{pooled_channels_first(node, ops::PoolFn::Average)};
   }).limited_to("not `ceil_mode`, `count_include_pad` and `dilations` all together");
  r.add("LpPool", import_lp_pool);
  r.add("GlobalAveragePool", [](Import& node) { return Terms{globally_pooled(node.input(0), ReduceFn::Mean)}; });
  r.add("GlobalMaxPool", [](Import& node) { return Terms{globally_pooled(node.input(0), ReduceFn::Max)}; });
  r.add("GlobalLpPool", import_global_lp_pool);
  r.add("MaxUnpool", import_max_unpool);
}

}  // namespace tract::onnx
