// The ops that exporters wrap around a convolution: for one spatial axis, for dilation and for padding.
#include <algorithm>

#include "core/ops/array/layout.h"
#include "core/ops/array/pad.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/pool.h"
#include "core/ops/quant/integer_product.h"
#include "core/passes/declutter/value.h"
#include "core/passes/idioms/idioms.h"
#include "core/passes/readers.h"

namespace tract::idioms {
namespace {

using declutter::Result;
using declutter::Value;

template <class T>
std::vector<T> without(std::vector<T> items, size_t position) {
  items.erase(items.begin() + ptrdiff_t(position));
  return items;
}

/// A convolution or a pooling.
struct Sliding {
  ops::Window window;
  Dims kernel;
};

std::optional<Sliding> sliding_of(const ops::Conv& conv, Value y) {
  // In a branch, a node whose rules fail stays as it is, so the rank is not a given.
  if (y[1].fact().rank() != int(conv.window.rank()) + 2) return std::nullopt;
  return Sliding{conv.window, Dims(y[1].fact().shape->begin(), y[1].fact().shape->end() - 2)};
}

std::optional<Sliding> sliding_of(Value y) {
  if (const auto* pool = y.as<ops::Pool>()) return Sliding{pool->window, to_dims(pool->kernel)};
  return y.as<ops::Conv>() ? sliding_of(*y.as<ops::Conv>(), y) : std::nullopt;
}

// The window of `y` with its padding spelt out, unless that depends on a symbolic size.
std::optional<ops::Window> explicit_window(Value y, const Sliding& sliding) {
  ops::Window window = sliding.window;
  window.same = false;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const auto [before, after] = sliding.window.padding(axis, y[0].fact().dim(int64_t(axis) + 1), sliding.kernel[axis]);
    if (!before.integer() || !after.integer()) return std::nullopt;
    window.before[axis] = *before.integer();
    window.after[axis] = *after.integer();
  }
  return window;
}

bool is_in_range(const ops::Window& window) {
  const auto fits = [](const Ints& values) { return std::ranges::max(values) <= INT32_MAX; };
  return fits(window.before) && fits(window.after) && fits(window.dilations);
}

// conv2d(expand_dims(x), w) = expand_dims(conv1d(x, squeeze(w))), and likewise for pooling
Result drop_unit_window_axis(Match& match) {
  const Value y(match);
  const std::optional<Sliding> sliding = sliding_of(y);
  if (!sliding || sliding->window.rank() < 2 || !y[0].is_reshaped()) return std::nullopt;
  const auto& [window, kernel] = *sliding;
  const auto shapes = declutter::traced_shapes(y[0]);
  for (size_t axis = 0; shapes && axis < window.rank(); ++axis) {
    const auto& [narrow, wide] = *shapes;
    if (wide.size() != window.rank() + 2 || wide[axis + 1] != 1 || !same_sizes(without(wide, axis + 1), narrow))
      continue;
    if (kernel[axis] != 1 || window.before[axis] + window.after[axis] > 0) {
      match.decline("the window reaches along the added axis");
      continue;
    }
    const ops::Window lower{without(window.strides, axis), without(window.dilations, axis),
                            without(window.before, axis), without(window.after, axis), window.same};
    Patch patch(match.graph);
    Outlet result;
    if (const auto* pool = y.as<ops::Pool>()) {
      result = patch.add(make_op<ops::Pool>(pool->fn, without(pool->kernel, axis), lower), {y[0][0]});
    } else {
      const Tensor& weights = y[1].fact().value;
      const std::optional<Outlet> filter =
          weights ? patch.constant(weights.reshaped(without(weights.shape(), axis)))
                  : declutter::reshaped(patch, match.graph, y[1], without(*y[1].fact().shape, axis));
      if (!filter) return match.decline("too little of the filter's shape is known");
      result = patch.add(make_op<ops::Conv>(lower, y.as<ops::Conv>()->depthwise), {y[0][0], *filter});
    }
    return match.replace(patch, ops::expand_dims(patch, result, int64_t(axis) + 1));
  }
  return std::nullopt;
}

// batch_to_space(f(y, c)) = f(batch_to_space(y), c) for an element-wise f and a constant per channel
Result hoist_batch_to_space(Match& match) {
  const Value y(match);
  if (!y.as<ops::BatchToSpace>() || !y[0].is_elementwise() || !y[0].has_one_use()) return std::nullopt;
  const Value f = y[0];
  size_t slot = 0;
  if (f.node().inputs.size() > 1) {
    const auto operands = declutter::with_constant(f);
    const bool spares_channels = (Dim(f.fact().rank().value_or(0)) - y[1].fact().size()).is_at_least(2);
    if (!operands || !declutter::is_per_channel(operands->constant.fact()) || !spares_channels) {
      return match.decline("the work before it differs by position");
    }
    slot = operands->is_constant_first ? 1 : 0;
  }
  Patch patch(match.graph);
  Outlets operands = f.node().inputs;
  operands[slot] = patch.add(match.node.op, {operands[slot], y[1], y[2]});
  return match.replace(patch, patch.add(f.node().op, operands));
}

// batch_to_space(conv(space_to_batch(x, block, paddings)), block, crops) is a convolution of x, dilated by the block
// and padded by paddings - crops. Where they are computed from a symbolic length, that length cancels.
Result recognise_dilation(Match& match) {
  const Value y(match);
  if (!y.as<ops::BatchToSpace>() || !y[0].as<ops::Conv>() || !y[0][0].as<ops::SpaceToBatch>()) return std::nullopt;
  const Value conv = y[0], blocks = conv[0];
  const std::optional<Ints> block = y[1].fact().ints();
  const std::optional<Dims> paddings = blocks[2].fact().dims(), crops = y[2].fact().dims();
  const std::optional<Sliding> sliding = sliding_of(conv);
  if (!block || block != blocks[1].fact().ints()) return match.decline("the two blocks are not the same constant");
  if (!conv.has_one_use()) return match.decline("the convolution is also used in blocks");
  std::optional<ops::Window> window = sliding ? explicit_window(conv, *sliding) : std::nullopt;
  if (!window || !paddings || !crops || block->size() > window->rank())
    return match.decline("its padding is not known");
  if (std::ranges::max(window->strides) > 1) return match.decline("the convolution is strided");

  Patch patch(match.graph);
  Outlet x = blocks[0];
  for (size_t axis = 0; axis < block->size(); ++axis) {
    const auto margin = [&](size_t side, int64_t inner) {
      return ((*paddings)[2 * axis + side] - (*crops)[2 * axis + side] + Dim(inner) * (*block)[axis]).integer();
    };
    const std::optional<int64_t> before = margin(0, window->before[axis]), after = margin(1, window->after[axis]);
    if (!before || !after) return match.decline("the paddings and the crops do not differ by a fixed size");
    window->dilations[axis] = *(Dim(window->dilations[axis]) * (*block)[axis]).integer();
    window->before[axis] = std::max<int64_t>(*before, 0);
    window->after[axis] = std::max<int64_t>(*after, 0);
    if (*before >= 0 && *after >= 0) continue;
    if (!(blocks[0].fact().dim(int64_t(axis) + 1) + std::min<int64_t>(*before, 0) + std::min<int64_t>(*after, 0))
             .is_at_least(1)) {
      return match.decline("the crops may take the whole input");
    }
    x = ops::slice(patch, x, int(axis) + 1, std::max<int64_t>(-*before, 0), *after < 0 ? *after : INT32_MAX);
  }
  if (!is_in_range(*window)) return match.decline("the block or the padding is too large");
  return match.replace(patch, patch.add(make_op<ops::Conv>(*window, conv.as<ops::Conv>()->depthwise), {x, conv[1]}));
}

// Zeros change no maximum of numbers that are not negative, as long as each window holds one of those.
bool ignores_zeros(const ops::Pool& pool, Value x, const ops::Window& window) {
  if (pool.fn != ops::PoolFn::Max || !(x.is(ops::UnaryFn::Relu) || x.is(ops::UnaryFn::Relu6))) return false;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    if (std::max(window.before[axis], window.after[axis]) >= pool.kernel[axis]) return false;
  }
  return window.rank() <= 2;
}

// conv(pad(x)) = conv(x) with that much more padding
Result merge_pad_into_window(Match& match) {
  const Value y(match);
  const auto* integer = y.as<ops::IntegerProduct>();
  const ops::Conv* conv = ops::convolution_in(*match.node.op);
  const std::optional<Sliding> sliding = conv ? sliding_of(*conv, y) : sliding_of(y);
  if (!sliding || !y[0].as<ops::Pad>()) return std::nullopt;
  const Value pad = y[0];
  const std::optional<double> zero = integer ? y[ops::IntegerProduct::kXZeroPoint].uniform() : 0;
  const std::optional<double> padding = pad.node().inputs.size() > 2 ? pad[2].uniform() : 0;
  if (pad.as<ops::Pad>()->mode != ops::PadMode::Constant || !zero || padding != zero) {
    return match.decline("the padding is not zeros");
  }
  const std::optional<Ints> margins = pad[1].fact().ints();
  std::optional<ops::Window> window = explicit_window(y, *sliding);
  if (!margins || !window || std::ranges::max(*margins) > INT32_MAX) return match.decline("the padding is not fixed");
  if ((*margins)[0] + (*margins)[1] + margins->end()[-2] + margins->end()[-1] > 0) {
    return match.decline("the batch or the channels are padded");
  }
  if (pad[0].fact().size() == 0) return match.decline("the input is empty");
  for (size_t axis = 0; axis < window->rank(); ++axis) {
    window->before[axis] += (*margins)[2 * axis + 2];
    window->after[axis] += (*margins)[2 * axis + 3];
  }
  if (!is_in_range(*window)) return match.decline("the padding is too large");
  const auto* pool = y.as<ops::Pool>();
  if (pool && !ignores_zeros(*pool, pad[0], *window)) return match.decline("the zeros would count in the pooling");
  if (pool && is_zero_sign_read(match.graph, y)) return match.decline("a reader can tell -0 from the padding");
  Outlets operands = match.node.inputs;
  operands[0] = pad[0];
  Patch patch(match.graph);
  const OpPtr op =
      pool ? make_op<ops::Pool>(pool->fn, pool->kernel, *window) : make_op<ops::Conv>(*window, conv->depthwise);
  return match.replace(patch, patch.add(integer ? integer->with_product(op) : op, operands));
}

}  // namespace

std::vector<Rewrite> window_idioms() {
  return {{"drop_unit_window_axis", drop_unit_window_axis},
          {"hoist_batch_to_space", hoist_batch_to_space},
          {"recognise_dilation", recognise_dilation},
          {"merge_pad_into_window", merge_pad_into_window}};
}

}  // namespace tract::idioms
