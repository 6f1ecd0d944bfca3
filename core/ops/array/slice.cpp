#include "core/ops/array/slice.h"

#include <algorithm>
#include <bit>

#include "core/ops/index_type.h"

namespace tract::ops {
namespace {

// Graphs write 2^31 - 1 and beyond for "to the end", and no axis of symbolic size is taken to be that long.
constexpr int64_t kBeyond = INT32_MAX;

// A subscript's bound as a frame from `low` to `high`, where a negative one counts from the end.
Dim clamped_bound(const Dim& bound, const Dim& size, int64_t low, const Dim& high) {
  if (!size.integer() && bound.is_at_least(kBeyond)) return high;
  if (!size.integer() && bound.is_at_most(-kBeyond)) return low;
  if (bound.is_at_most(-1)) return max(size + bound, low);
  if (bound.integer() == 0 && low == 0) return 0;
  return bound.is_at_least(0) ? min(bound, high) : Dim();
}

AxisRange subscript_range(const Dim& size, std::optional<Dim> begin, std::optional<Dim> end, int64_t step) {
  if (step == 0) fail("its strides have a step of zero");
  step = std::clamp(step, -kBeyond * kBeyond, kBeyond * kBeyond);
  const int64_t low = step > 0 ? 0 : -1;
  const Dim high = size + low;
  const Dim first = begin ? clamped_bound(*begin, size, low, high) : step > 0 ? low : high;
  const Dim last = end ? clamped_bound(*end, size, low, high) : step > 0 ? high : low;
  // A forward slice is empty if it starts past the end, so its start needs no upper clamp.
  const Dim start = step > 0 && begin && begin->is_at_least(0) && !size.integer() ? *begin : first;
  const Dim distance = step > 0 ? last - start : start - last;
  const Dim frames = same_size(distance, size) ? size : max(distance, 0);
  return {start, ceil_div(frames, std::abs(step)), step};
}

AxisRange single_frame(const Dim& size, const Dim& index, int axis) {
  const Dim frame = index.is_at_most(-1) ? size + index : index.is_at_least(0) ? index : Dim();
  if (frame.is_at_most(-1) || (frame - size).is_at_least(0)) {
    fail("index {} is out of range on axis {}, of size {}", index.to_string(), axis, size.to_string());
  }
  return {frame, 1};
}

void require_index_vectors(Solver& s, Ports in) {
  for (size_t i = 1; i < in.size(); ++i) {
    require_index_type(s, in[i], "integer bounds");
    s.equals(in[i].rank, 1);
    s.equals(in[i].shape, in[1].shape);
  }
}

}  // namespace

void SliceOp::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, in[0].type);
  const std::optional<SliceLayout> slice = layout(in.facts());
  if (!slice) return;
  s.equals(out[0].rank, int64_t(slice->axes.size()));
  for (int axis = 0; axis < int(slice->axes.size()); ++axis) {
    const int from = slice->axes[axis];
    const AxisRange range = from < 0 ? AxisRange{0, 1} : slice->ranges[from];
    const bool is_whole =
        from >= 0 && range.step == 1 && range.start.integer() == 0 && same_size(range.count, in[0]->dim(from));
    s.equals(out[0].shape[axis], is_whole ? Linear(in[0].shape[from]) : Linear(range.count));
  }
}

std::vector<Walk> SliceOp::walks(const Facts& in, const Facts& /*out*/) const {
  const std::optional<SliceLayout> slice = layout(in);
  if (!slice) return {{.offset = Dim()}};
  Walk walk = Walk::dense(*in[0].shape);
  for (size_t axis = 0; axis < slice->ranges.size(); ++axis) {
    const AxisRange& range = slice->ranges[axis];
    walk.shape[axis] = range.count;
    walk.offset = walk.offset + range.start * walk.strides[axis];
    if (!range.count.is_at_most(1)) walk.strides[axis] = walk.strides[axis] * range.step;
  }
  return {walk};
}

void Slice::rules(Solver& s, Ports in, Ports out) const {
  require_index_vectors(s, in);
  s.equals(in[1].shape[0], in[0].rank, "bounds");
  SliceOp::rules(s, in, out);
}

std::optional<SliceLayout> Slice::layout(const Facts& in) const {
  const std::optional<Dims> begin = in[1].dims(), sizes = in[2].dims();
  if (!in[0].shape || !begin || !sizes) return std::nullopt;
  SliceLayout slice;
  for (int axis = 0; axis < *in[0].rank(); ++axis) {
    const Dim &start = (*begin)[axis], rest = in[0].dim(axis) - start;
    const Dim count = (*sizes)[axis].integer() == -1 ? rest : (*sizes)[axis];
    if (start.is_at_most(-1) || count.is_at_most(-1) || (rest - count).is_at_most(-1)) {
      fail("a slice of {} from {} is out of range of {}", to_string(*sizes), to_string(*begin), in[0].to_string());
    }
    slice.ranges.push_back({start, count});
    slice.axes.push_back(axis);
  }
  return slice;
}

Attributes StridedSlice::attributes() const {
  Attributes attributes;
  for (const auto& [name, mask] : {std::pair{"begin_mask", masks.begin},
                                   {"end_mask", masks.end},
                                   {"ellipsis_mask", masks.ellipsis},
                                   {"new_axis_mask", masks.new_axis},
                                   {"shrink_axis_mask", masks.shrink}}) {
    if (mask != 0) attributes.emplace_back(name, mask);
  }
  return attributes;
}

void StridedSlice::rules(Solver& s, Ports in, Ports out) const {
  require_index_vectors(s, in);
  if (std::popcount(uint64_t(masks.ellipsis)) > 1) fail("its subscript has more than one ellipsis");
  if (in[1]->dim(0).is_at_least(33)) fail("its subscript has more than 32 entries");
  SliceOp::rules(s, in, out);
}

std::optional<SliceLayout> StridedSlice::layout(const Facts& in) const {
  const std::optional<Dims> begin = in[1].dims(), end = in[2].dims(), steps = in[3].dims();
  if (!in[0].shape || !begin || !end || !steps) return std::nullopt;
  const int rank = *in[0].rank(), entries = int(begin->size());
  const auto is_set = [](int64_t mask, int entry) { return (mask >> entry & 1) != 0; };
  int named_axes = 0;
  for (int entry = 0; entry < entries; ++entry) named_axes += !is_set(masks.ellipsis | masks.new_axis, entry);
  if (named_axes > rank) fail("its subscript names {} axes of {}", named_axes, in[0].to_string());

  SliceLayout slice;
  const auto take_whole_axes = [&](int count) {
    for (int i = 0; i < count; ++i) {
      slice.axes.push_back(int(slice.ranges.size()));
      slice.ranges.push_back({0, in[0].dim(slice.axes.back())});
    }
  };
  for (int entry = 0; entry < entries; ++entry) {
    const int axis = int(slice.ranges.size());
    const auto bound = [&](const Dims& bounds, int64_t mask) {
      return is_set(mask, entry) ? std::nullopt : std::optional(bounds[entry]);
    };
    const std::optional<int64_t> step = (*steps)[entry].integer();
    if (is_set(masks.ellipsis, entry)) {
      take_whole_axes(rank - named_axes);
    } else if (is_set(masks.new_axis, entry)) {
      slice.axes.push_back(-1);
    } else if (is_set(masks.shrink, entry)) {
      if (step.value_or(1) <= 0) fail("its strides have a step of {} at a single index", *step);
      slice.ranges.push_back(single_frame(in[0].dim(axis), (*begin)[entry], axis));
    } else {
      slice.axes.push_back(axis);
      slice.ranges.push_back(
          step ? subscript_range(in[0].dim(axis), bound(*begin, masks.begin), bound(*end, masks.end), *step)
               : AxisRange{});
    }
  }
  take_whole_axes(rank - int(slice.ranges.size()));
  return slice;
}

}  // namespace tract::ops
