// A transposed convolution whose windows do not overlap, as a pointwise one whose channels are spread over blocks.

#include "core/cpu/lowering/lowering.h"
#include "core/ops/array/layout.h"
#include "core/ops/copy.h"
#include "core/ops/nn/conv.h"

namespace tract {
namespace {

// Each place in a block is otherwise a product of its own, which few channels cannot fill a vector of.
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

}  // namespace

Pass block_unfolding() { return {"unfold-blocks", {{"unfold-blocks", unfold_blocks}}}; }

}  // namespace tract
