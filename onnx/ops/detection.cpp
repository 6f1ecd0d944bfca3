#include <cmath>

#include "core/ops/image/suppression.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"

namespace tract::onnx {
namespace {

using enum BinaryFn;
using enum UnaryFn;

// Gives rows of (image, class, box).
Terms import_suppression(Import& node) {
  const auto setting = [&](size_t slot, Type type, double otherwise) {
    const std::optional<Term> given = node.optional_input(slot);
    return given && given->fact().size() != 0 ? given->scalar() : node.constant(type, otherwise);
  };
  Term boxes = node.input(0);
  if (node.attrs.flag("center_point_box")) {
    const Terms parts = boxes.split(2, 2);
    boxes = concat({parts[0] - parts[1] / 2, parts[0] + parts[1] / 2}, 2);
  }
  const Term most = setting(2, Type::I64, 0).apply(Maximum, 0);
  return {boxes.then(ops::suppress_in_each_class(),
                     {node.input(1), most, setting(3, Type::F32, 0), setting(4, Type::F32, -INFINITY)})};
}

/// One spatial axis of the image that GridSample reads.
struct SampledAxis {
  enum class Padding { Zeros, Border, Reflection };

  Term pixel_position(const Term& normalised) const {
    return aligns_corners ? (normalised + 1) / 2 * (size - 1) : ((normalised + 1) * size - 1) / 2;
  }

  // Brings a position into the image, as the padding says.
  Term within(const Term& position) const {
    if (padding != Padding::Reflection) return position.clamp(0, size - 1);
    const double low = aligns_corners ? 0 : -0.5;
    const Term span = aligns_corners ? (size - 1).apply(Maximum, 1) : size,
               phase = (position - low).apply(FloorMod, span * 2);
    return (phase.apply(Minimum, span * 2 - phase) + low).clamp(0, size - 1);
  }

  /// Pairs of a pixel and its weight.
  std::vector<std::pair<Term, Term>> taps(const Term& normalised, int count) const {
    const Term position = pixel_position(normalised), first = position.apply(count == 1 ? Round : Floor);
    std::vector<std::pair<Term, Term>> all;
    for (int tap = 0; tap < count; ++tap) {
      const Term pixel = first + (tap - (count - 1) / 2), d = (position - pixel).apply(Abs);
      const auto cubic = [&] {
        return d.apply(LessEqual, 1).select((d * 1.25 - 2.25) * d * d + 1, ((d * -0.75 + 3.75) * d - 6) * d + 3);
      };
      const Term weight = count == 1 ? d.constant(1) : count == 2 ? 1 - d : cubic(), kept = within(pixel);
      all.emplace_back(kept.apply(IsNan).select(0, kept).cast(Type::I64),
                       padding == Padding::Zeros ? kept.apply(Equal, pixel).select(weight, 0) : weight);
    }
    return all;
  }

  /// As a float.
  Term size;
  Padding padding;
  bool aligns_corners;
};

Terms import_grid_sample(Import& node) {
  const Term x = node.input(0), grid = node.input(1).cast(x.type());
  const int rank = x.rank() - 2;
  if (rank < 1 || rank > 3) fail("tract does not support images of rank {}", x.rank());
  constexpr int kTaps[] = {2, 2, 1, 4, 4};
  const int count = kTaps[node.attrs.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})];
  const auto padding = SampledAxis::Padding(node.attrs.choice("padding_mode", {"zeros", "border", "reflection"}));
  // Row-major positions among all the pixels of the batch, with their weights.
  std::vector<std::pair<Term, Term>> corners = {{count_up_to(x.size(0)).append_axes(rank), x.constant(1)}};
  for (int axis = 0; axis < rank; ++axis) {
    const Term size = x.size(axis + 2);
    const SampledAxis sampled = {size.cast(x.type()), padding, node.attrs.flag("align_corners")};
    std::vector<std::pair<Term, Term>> finer;
    for (const auto& [pixel, share] : sampled.taps(grid.at(-1, rank - 1 - axis), count)) {
      for (const auto& [place, weight] : corners) finer.emplace_back(place * size + pixel, weight * share);
    }
    corners = std::move(finer);
  }
  const Term pixels = x.move_axis(1, -1).reshape({-1, x.size(1)});
  std::optional<Term> y;
  for (const auto& [place, weight] : corners) {
    const Term part = pixels.gather(place) * weight.unsqueeze(-1);
    y = y ? *y + part : part;
  }
  return {y.value().move_axis(-1, 1)};
}

Terms import_affine_grid(Import& node) {
  const Term theta = node.input(0), sizes = node.input(1);
  const int64_t rank = sizes.dim(0) - 2;
  if (rank != 2 && rank != 3) fail("it needs 4 or 5 sizes and gets {}", rank + 2);
  const auto column = [&](int64_t index) {
    std::vector<Operand> shape(rank + 2, 1);
    shape.front() = theta.size(0);
    shape.back() = rank;
    return theta.at(2, index).reshape(shape);
  };
  Term grid = column(rank);
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Term count = sizes.at(0, axis + 2), i = count_up_to(count).cast(theta.type()), n = count.cast(theta.type());
    const Term position = (node.attrs.flag("align_corners") ? (i * 2).apply(DivNoNan, n - 1) : (i * 2 + 1) / n) - 1;
    grid = grid + position.append_axes(rank - axis) * column(rank - 1 - axis);
  }
  return {grid};
}

}  // namespace

void register_detection(Registry& r) {
  r.add("NonMaxSuppression", import_suppression).changes_type();
  r.add("GridSample", import_grid_sample).limited_to("up to three spatial axes");
  r.add("AffineGrid", import_affine_grid);
}

}  // namespace tract::onnx
