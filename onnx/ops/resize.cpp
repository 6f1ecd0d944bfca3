// The usual resizings of images are the core op. Any other is a weighted sum of gathered pixels, one axis at a time.
#include "core/ops/image/resize.h"

#include <algorithm>
#include <cmath>

#include "onnx/arithmetic/resize_taps.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"
#include "onnx/ops/windows.h"

namespace tract::onnx {
namespace {

using enum BinaryFn;

struct AxisResize {
  int axis;
  /// Scalars: an i64, and three f32.
  Term size, scale, start, end;
  /// Whether the scale is exactly the ratio of the sizes.
  bool is_ratio;
  /// The scale, if it is known to be a whole number.
  std::optional<int64_t> factor;
};

Resampling resampling_of(const Import& node, bool is_legacy) {
  using Method = Resampling::Method;
  const Attrs& a = node.attrs;
  constexpr Method kMethods[] = {Method::Nearest, Method::Linear, Method::Cubic, Method::Linear};
  const Method method = kMethods[a.choice("mode", {"nearest", "linear", "cubic", "bilinear"})];
  if (is_legacy) return {method};
  return {method,
          Resampling::Grid(a.choice("coordinate_transformation_mode",
                                    {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                     "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
          Resampling::Rounding(a.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
          a.real("cubic_coeff_a", -0.75F),
          a.flag("exclude_outside"),
          a.flag("antialias")};
}

std::optional<Term> unless_empty(const std::optional<Term>& vector) {
  return vector && vector->dim(0) > 0 ? vector : std::nullopt;
}

Dim known_size(const Term& scalar) { return scalar.fact().dims().value_or(Dims(1)).at(0); }

AxisResize by_scale(const Term& x, int axis, const Term& scale) {
  const Tensor known = scale.fact().value;
  const double number = known ? known.doubles().at(0) : 0;
  const Term zero = scale.constant(0), one = scale.constant(1);
  if (number >= 1 && number <= INT32_MAX && number == std::floor(number))
    return {axis, x.size(axis) * int64_t(number), scale, zero, one, true, int64_t(number)};
  return {axis, (x.size(axis).cast(Type::F32) * scale).cast(Type::I64), scale, zero, one, false};
}

AxisResize to_size(const Term& x, int axis, const Term& size) {
  const Term scale = size.cast(Type::F32) / x.size(axis).cast(Type::F32);
  const Dim from = x.fact().dim(axis), to = known_size(size);
  std::optional<int64_t> factor = same_size(from, to) ? 1 : from == 0 ? std::nullopt : (to / from).integer();
  if (factor && !same_size(from * *factor, to)) factor.reset();
  return {axis, size, scale, scale.constant(0), scale.constant(1), true, factor};
}

void keep_aspect_ratio(const Term& x, std::vector<AxisResize>& axes, BinaryFn choose) {
  Term scale = axes.at(0).scale;
  for (const AxisResize& resize : axes) scale = scale.apply(choose, resize.scale);
  for (AxisResize& resize : axes) {
    const Term size = (x.size(resize.axis).cast(Type::F32) * scale + 0.5).cast(Type::I64);
    resize = {resize.axis, size, scale, resize.start, resize.end, false};
  }
}

std::vector<AxisResize> resized_axes(const Import& node, const Resampling& how, bool is_legacy) {
  const Term x = node.input(0);
  const std::optional<Term> crop = is_legacy ? std::nullopt : node.optional_input(1),
                            scales = unless_empty(node.ints_in(is_legacy ? 1 : 2, "scales")),
                            sizes = unless_empty(node.optional_input(3));
  if (!scales && !sizes) fail("it has neither scales nor sizes");
  if (sizes) node.await_shapes();
  const Ints listed = node.attrs.has("axes") ? node.attrs.ints("axes") : axes_between(0, x.rank());
  if ((sizes ? sizes : scales)->dim(0) != std::ssize(listed))
    fail("it needs a scale or a size for each of {} axes", listed.size());
  std::vector<AxisResize> axes;
  for (int64_t i = 0; i < std::ssize(listed); ++i) {
    const int axis = x.axis(listed[i]);
    AxisResize& resize =
        axes.emplace_back(sizes ? to_size(x, axis, sizes->at(0, i)) : by_scale(x, axis, scales->at(0, i)));
    if (how.grid != Resampling::Grid::Crop) continue;
    if (!crop) fail("it lacks its region of interest");
    resize.start = crop->at(0, i).cast(Type::F32);
    resize.end = crop->at(0, i + std::ssize(listed)).cast(Type::F32);
    if (resize.start.fact().value != Tensor::scalar(0.F) || resize.end.fact().value != Tensor::scalar(1.F))
      resize.factor.reset();
  }
  const size_t policy = node.attrs.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy != 0 && sizes) keep_aspect_ratio(x, axes, policy == 1 ? Minimum : Maximum);
  std::erase_if(axes, [](const AxisResize& resize) { return resize.factor == 1; });
  return axes;
}

// The core op's grid, if that gives the same pixels.
std::optional<ops::ResizeGrid> core_grid(const Resampling& how, const std::vector<AxisResize>& axes) {
  using enum Resampling::Grid;
  using enum Resampling::Rounding;
  if (how.method == Resampling::Method::Nearest) {
    // Up to this factor, the core op's positions round as these do.
    static constexpr int64_t kMaxFactor = 16;
    const auto repeats = [](const AxisResize& resize) { return resize.factor >= 1 && resize.factor <= kMaxFactor; };
    const bool is_centred = (how.grid == HalfPixel || how.grid == PytorchHalfPixel) && how.rounding <= HalfUp;
    const bool is_floored = (how.grid == Asymmetric || how.grid == TfHalfPixel) && how.rounding == Down;
    if (std::ranges::all_of(axes, repeats) && (is_centred || is_floored)) return ops::ResizeGrid::Legacy;
    return std::nullopt;
  }
  if (how.method != Resampling::Method::Linear || how.antialiases) return std::nullopt;
  if (how.grid == AlignCorners) return ops::ResizeGrid::Corners;
  if (!std::ranges::all_of(axes, &AxisResize::is_ratio)) return std::nullopt;
  const auto is_long = [](const AxisResize& resize) {
    return resize.factor > 1 || known_size(resize.size).is_at_least(2);
  };
  if (how.grid == HalfPixel || (how.grid == PytorchHalfPixel && std::ranges::all_of(axes, is_long)))
    return ops::ResizeGrid::HalfPixel;
  return how.grid == Asymmetric ? std::optional(ops::ResizeGrid::Legacy) : std::nullopt;
}

Term resampled(const Import& node, Term x, const Resampling& how, const std::vector<AxisResize>& axes, int shift) {
  const Type type = x.type();
  const bool blends = how.method != Resampling::Method::Nearest;
  if (blends && !is_float(type)) x = x.cast(Type::F32);
  std::optional<Term> is_inside;
  for (const AxisResize& resize : axes) {
    const int axis = resize.axis + shift, later_axes = x.rank() - 1 - axis;
    const Terms taps =
        node.add_all(resize_taps(how), {x.size(axis), resize.size, resize.scale, resize.start, resize.end});
    x = blends ? (x.gather(taps[0], axis) * taps[1].cast(x.type()).append_axes(later_axes))
                     .reduce(ReduceFn::Sum, {axis + 1}, false)
               : x.gather(taps[0].squeeze(1), axis);
    if (how.grid != Resampling::Grid::Crop) continue;
    const Term own = taps[2].append_axes(later_axes);
    is_inside = is_inside ? is_inside->apply(LogicalAnd, own) : own;
  }
  if (is_inside) x = is_inside->select(x, node.attrs.real("extrapolation_value", 0));
  return x.cast(type);
}

Terms import_resize(const Import& node, bool is_legacy) {
  node.attrs.ignore({"extrapolation_value"});  // only a crop reaches outside
  const Term x = node.input(0);
  Resampling how = resampling_of(node, is_legacy);
  const std::vector<AxisResize> axes = resized_axes(node, how, is_legacy);
  // Before opset 11, ONNX Runtime rounds up where it shrinks.
  const auto shrinks = [](const AxisResize& resize) { return !resize.factor && resize.scale.value().doubles()[0] < 1; };
  if (is_legacy && how.method == Resampling::Method::Nearest && std::ranges::any_of(axes, shrinks)) {
    if (!std::ranges::all_of(axes, shrinks))
      fail("tract does not support shrinking and enlarging at once before opset 11");
    how.rounding = Resampling::Rounding::Up;
  }
  const auto is_spatial = [](const AxisResize& resize) { return resize.axis >= 2; };
  if (axes.empty() || !std::ranges::all_of(axes, is_spatial)) return {resampled(node, x, how, axes, 0)};
  const size_t rank = x.rank() - 2;
  const Term image = channels_last(x, rank);
  const std::optional<ops::ResizeGrid> grid = rank == 2 && x.type() == Type::F32 ? core_grid(how, axes) : std::nullopt;
  if (!grid) return {channels_first(resampled(node, image, how, axes, -1), rank)};
  std::vector<Operand> size = {image.size(1), image.size(2)};
  for (const AxisResize& resize : axes) size[resize.axis - 2] = resize.size;
  const auto method =
      how.method == Resampling::Method::Nearest ? ops::ResizeMethod::Nearest : ops::ResizeMethod::Bilinear;
  return {channels_first(image.then(make_op<ops::Resize>(method, *grid), {node.vector(size).cast(Type::I32)}), rank)};
}

}  // namespace

void register_resize(Registry& r) {
  r.add("Resize", [](Import& node) { return import_resize(node, node.opset < 11); });
  r.add("Upsample", [](Import& node) { return import_resize(node, true); }).limited_to("from opset 7");
}

}  // namespace tract::onnx
