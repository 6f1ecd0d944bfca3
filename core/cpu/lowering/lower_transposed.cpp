// Transposed convolutions as plain ones, where those have the faster kernels.

#include "core/cpu/lowering/lowering.h"
#include "core/kernels/matmul.h"
#include "core/ops/array/layout.h"
#include "core/ops/copy.h"
#include "core/ops/nn/conv.h"

namespace tract {
namespace {

// One whose windows do not overlap is a pointwise one whose channels are spread over blocks. Each place in a block is
// otherwise a product of its own, which few channels cannot fill a vector of.
std::optional<Patch> unfold_blocks(Match& match) {
  constexpr int64_t kMaxChannels = 4;
  const auto* conv = match.node.as<ops::ConvTranspose>();
  if (!conv || conv->depthwise || conv->window.rank() != 2) return std::nullopt;
  const Tensor& filter = match.fact(match.input(1)).value;
  const Fact &x = match.fact(match.input(2)), &y = match.fact(match.output());
  if (!filter || y.type != Type::F32 || !x.is_fixed() || !y.is_fixed() || y.size() == 0) return std::nullopt;
  const int64_t block = filter.dim(0), channels = filter.dim(2);
  ops::Window tiling = ops::Window::plain(2);
  tiling.strides = {block, block};
  tiling.same = conv->window.same;
  if (conv->window != tiling || block < 2 || filter.dim(1) != block || y.dim(1) != x.dim(1) * block ||
      y.dim(2) != x.dim(2) * block || y.dim(3) != channels || channels > kMaxChannels) {
    return match.decline("its windows do not tile its result, or it has many channels");
  }
  Patch patch(match.graph);
  const Tensor pointwise =
      ops::transposed(filter, {3, 0, 1, 2}).reshaped({1, 1, filter.dim(3), block * block * channels});
  const Outlet blocks =
      patch.add(make_op<ops::Conv>(ops::Window::plain(2)), {match.input(2), patch.constant(pointwise)});
  return match.replace(patch, patch.add(make_op<ops::SpaceToDepth>(block, true), {blocks}));
}

// A depthwise one with no stride is the convolution by the reversed filter.
std::optional<Patch> reverse_depthwise(Match& match) {
  const auto* conv = match.node.as<ops::ConvTranspose>();
  if (!conv || !conv->depthwise) return std::nullopt;
  const Tensor& filter = match.fact(match.input(1)).value;
  const Fact &x = match.fact(match.input(2)), &y = match.fact(match.output());
  if (!filter || y.type != Type::F32 || !x.is_fixed() || !y.is_fixed() || x.size() == 0 || y.size() == 0)
    return std::nullopt;
  ops::Window window = ops::Window::plain(conv->window.rank());
  // The padding would make a NaN of a weight that is not finite.
  if (conv->window.strides != window.strides || filter.dim(-1) != 1 ||
      !kernels::all_finite(filter.unaligned_data(), filter.size())) {
    return match.decline("it has strides or a multiplier, or a weight that is not finite");
  }
  window.dilations = conv->window.dilations;
  for (int axis = 0; axis < int(window.rank()); ++axis) {
    const int64_t reach = (filter.dim(axis) - 1) * window.dilations[axis];
    const auto [before, after] = conv->window.padding(axis, y.dim(axis + 1), filter.dim(axis));
    window.before[axis] = reach - *before.integer();
    window.after[axis] = reach - *after.integer();
    if (std::min(window.before[axis], window.after[axis]) < 0) return match.decline("it cuts off more than a window");
  }
  const int64_t channels = filter.dim(-2), taps = filter.size() / channels;
  Tensor reversed(Type::F32, filter.shape());
  for (int64_t tap = 0; tap < taps; ++tap)
    copy_elements(reversed, tap * channels, filter, (taps - 1 - tap) * channels, channels);
  Patch patch(match.graph);
  return match.replace(patch, patch.add(make_op<ops::Conv>(window, true), {match.input(2), patch.constant(reversed)}));
}

}  // namespace

Pass transposed_convolutions() {
  return {"lower-transposed", {{"unfold-blocks", unfold_blocks}, {"reverse-depthwise", reverse_depthwise}}};
}

}  // namespace tract
