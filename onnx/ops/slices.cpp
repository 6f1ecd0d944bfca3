// Ops that cut a tensor, or add margins to it.
#include <algorithm>

#include "core/base/limits.h"
#include "core/ops/array/join.h"
#include "core/ops/array/pad.h"
#include "core/ops/array/slice.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"

namespace tract::onnx {
namespace {

using enum BinaryFn;

// A number where that is known, which saves the ops that would work it out.
Operand element(const Term& vector, int64_t index) {
  const std::optional<Ints> all = vector.fact().ints();
  return all && index < std::ssize(*all) ? Operand((*all)[index]) : Operand(vector.at(0, index));
}

Terms import_slice(Import& node) {
  const Term x = node.input(0);
  const std::optional<Term> starts = node.ints_in(1, "starts"), ends = node.ints_in(2, "ends"),
                            listed = node.ints_in(3, "axes"), strides = node.optional_input(4);
  if (!starts || !ends) fail("it lacks its starts or its ends");
  Ints axes = listed && listed->fact().size() != 0 ? listed->ints() : axes_between(0, starts->dim(0));
  const Ints steps = strides && strides->fact().size() != 0 ? strides->ints() : Ints(axes.size(), 1);
  if (steps.size() != axes.size()) fail("it has {} axes and {} steps", axes.size(), steps.size());
  // ONNX clamps a start before the first element to that element, where NumPy would take nothing.
  const auto start = [&](size_t i) {
    const Operand first = element(*starts, int64_t(i));
    if (steps[i] > 0 || (!first.term() && first.number() >= -1)) return first;
    return Operand(first.as(node.builder, Type::I64).apply(Maximum, -x.size(axes[i])));
  };
  if (axes.size() == 1) return {x.slice(axes[0], start(0), element(*ends, 0), steps[0])};

  std::vector<Operand> begin(x.rank(), 0), end(x.rank(), 0), step(x.rank(), 1);
  ops::distinct_axes(axes, x.rank());
  int64_t whole = (int64_t{1} << x.rank()) - 1;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = x.axis(axes[i]);
    begin[axis] = start(i);
    end[axis] = element(*ends, int64_t(i));
    step[axis] = steps[i];
    whole &= ~(int64_t{1} << axis);
  }
  return {x.then(make_op<ops::StridedSlice>(ops::StridedSlice::Masks{whole, whole}),
                 {node.vector(begin), node.vector(end), node.vector(step)})};
}

Terms import_split(Import& node) {
  const Term x = node.input(0);
  const int64_t axis = node.attrs.integer("axis", 0), count = std::ssize(node.is_named);
  std::optional<Term> sizes = node.ints_in(1, "split");
  if (sizes && sizes->fact().size() == 0) sizes.reset();
  if (node.attrs.has("num_outputs")) {  // the last part may be shorter
    node.attrs.require("num_outputs", count);
    const Term part = (x.size(axis) + (count - 1)) / count;
    std::vector<Operand> parts(count, part);
    parts.back() = x.size(axis) - part * (count - 1);
    sizes = node.vector(parts);
  }
  if (!sizes) return x.split(axis, count);
  return node.add_all(make_op<ops::Split>(count), {x, node.constant(Type::I32, axis), *sizes});
}

enum class PadMode { Constant, Reflect, Edge, Wrap };

// Any padding but a constant one is a choice of positions, also where it is wider than the tensor.
Term padded_by_positions(const Term& x, int axis, const Term& before, const Term& after, PadMode mode) {
  const Term size = x.size(axis), position = count_up_to(size + before + after) - before;
  if (mode == PadMode::Edge) return x.gather(position.clamp(0, size - 1), axis);
  if (mode == PadMode::Wrap) return x.gather(position.apply(FloorMod, size), axis);
  const Term period = (size * 2 - 2).apply(Maximum, 1), phase = position.apply(FloorMod, period);
  return x.gather(phase.apply(Minimum, period - phase), axis);
}

// Gives the amounts to cut off, which the negative margins are, and leaves margins of 0 in their place.
std::vector<std::optional<Term>> take_cuts(Builder& builder, std::vector<Operand>& margins) {
  std::vector<std::optional<Term>> cuts;
  for (Operand& margin : margins) {
    const Dim amount = margin.term() ? margin.term()->fact().dims().value_or(Dims(1)).at(0) : margin.number();
    if (cuts.emplace_back(); amount.is_at_least(0)) continue;
    const Term given = margin.as(builder, Type::I64);
    cuts.back() = (-given).apply(Maximum, 0);
    margin = given.apply(Maximum, 0);
  }
  return cuts;
}

Term cut_off(Term x, const std::vector<std::optional<Term>>& cuts) {
  for (size_t side = 0; side < cuts.size(); ++side) {
    const auto axis = int64_t(side / 2);
    if (const std::optional<Term>& cut = cuts[side])
      x = side % 2 == 0 ? x.slice(axis, *cut, kToTheEnd) : x.slice(axis, 0, x.size(axis) - *cut);
  }
  return x;
}

Terms import_pad(Import& node) {
  Term x = node.input(0);
  const auto mode = PadMode(node.attrs.choice("mode", {"constant", "reflect", "edge", "wrap"}));
  const std::optional<Term> pads = node.ints_in(1, node.opset < 2 ? "paddings" : "pads"),
                            listed = node.optional_input(3);
  std::optional<Term> value = node.optional_input(2);
  if (!pads) fail("it lacks its pads");
  if (!pads->fact().value) node.await_shapes();
  if (value && value->fact().size() == 0) value.reset();
  if (const float number = node.attrs.real("value", 0); number != 0) value = x.constant(number);
  const Ints axes = listed ? listed->ints() : axes_between(0, x.rank());
  if (always_differ(pads->fact().size(), 2 * std::ssize(axes)))
    fail("it has the pads {} for {} axes", pads->fact().to_string(), axes.size());
  std::vector<Operand> margins(2 * size_t(x.rank()), 0);
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const size_t axis = x.axis(axes[i]);
    margins[2 * axis] = element(*pads, i);
    margins[2 * axis + 1] = element(*pads, i + std::ssize(axes));
  }
  const std::vector<std::optional<Term>> cuts = take_cuts(node.builder, margins);
  const auto table = [&] { return node.vector(margins).reshape({x.rank(), 2}); };
  if (mode == PadMode::Constant)
    return {cut_off(x.then(make_op<ops::Pad>(), value ? Outlets{table(), value->scalar()} : Outlets{table()}), cuts)};

  x = cut_off(x, cuts);
  const auto is_narrow = [&](size_t side) {
    const Operand& margin = margins[side];
    return !margin.term() && (margin.number() == 0 || !x.fact().dim(int64_t(side / 2)).is_at_most(margin.number()));
  };
  // The core op mirrors once at most, which is all that ONNX Runtime allows.
  if (mode == PadMode::Reflect && pads->fact().value) {
    node.await_shapes();
    if (std::ranges::all_of(axes_between(0, std::ssize(margins)), is_narrow))
      return {x.then(make_op<ops::Pad>(ops::PadMode::Reflect), {table()})};
  }
  for (size_t side = 0; side < margins.size(); side += 2) {
    const Term before = node.constant(Type::I64, margins[side]), after = node.constant(Type::I64, margins[side + 1]);
    if (before.fact().integer() != 0 || after.fact().integer() != 0)
      x = padded_by_positions(x, int(side / 2), before, after, mode);
  }
  return {x};
}

Terms import_center_crop_pad(Import& node) {
  const Term x = node.input(0);
  const Term target = node.input(1).cast(Type::I64);
  const Ints axes = node.attrs.has("axes") ? node.attrs.ints("axes") : axes_between(0, x.rank());
  std::vector<Operand> margins(2 * size_t(x.rank()), 0);
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const size_t axis = x.axis(axes[i]);
    const Term growth = target.at(0, i) - x.size(axes[i]), before = growth / 2;
    margins[2 * axis] = before;
    margins[2 * axis + 1] = growth - before;
  }
  const Term cropped = cut_off(x, take_cuts(node.builder, margins));
  return {padded(cropped, margins)};
}

Terms import_trilu(Import& node) {
  const Term x = node.input(0);
  const std::optional<Term> shift = node.optional_input(1);
  const Term diagonal = count_up_to(x.size(-1)) - count_up_to(x.size(-2)).unsqueeze(1);
  const BinaryFn keeps = node.attrs.flag("upper", true) ? GreaterEqual : LessEqual;
  return {diagonal.apply(keeps, shift ? Operand(shift->scalar()) : 0).select(x, 0)};
}

}  // namespace

Term padded(const Term& x, const std::vector<Operand>& margins, double value) {
  const Term table = vector_of(x.builder(), margins).reshape({margins.size() / 2, 2});
  return x.then(make_op<ops::Pad>(), value == 0 ? Outlets{table} : Outlets{table, x.constant(value)});
}

void register_slices(Registry& r) {
  r.add("Slice", import_slice);
  r.add("Split", import_split).keeps_type_in_all();
  r.add("Pad", import_pad);
  r.add("CenterCropPad", import_center_crop_pad);
  r.add("Trilu", import_trilu);
  r.add(kMicrosoftDomain, "Trilu", import_trilu);
}

}  // namespace tract::onnx
