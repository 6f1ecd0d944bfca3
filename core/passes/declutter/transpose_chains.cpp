// Transposes with reshapes between them, as in a channel shuffle or the heads of attention, are one transpose.
#include <algorithm>

#include "core/base/limits.h"
#include "core/ops/array/join.h"
#include "core/ops/array/rows.h"
#include "core/ops/array/slice.h"
#include "core/passes/declutter/rewrites.h"
#include "core/passes/declutter/value.h"

namespace tract::declutter {
namespace {

/// Follows the elements of a tensor through reshapes and transposes. Each axis is a list of factors, slowest first, and
/// each factor is a run of the source's row-major order.
class FactoredAxes {
 public:
  explicit FactoredAxes(const Dims& shape) {
    for (const Dim& size : shape) {
      axes_.emplace_back();
      if (size == 1) continue;
      axes_.back().push_back(std::ssize(sizes_));
      sizes_.push_back(size);
    }
  }

  void transpose(const Ints& order) {
    const std::vector<Ints> before = axes_;
    for (size_t axis = 0; axis < order.size(); ++axis) axes_[axis] = before[order[axis]];
  }

  /// False if a new axis ends within a factor that it does not divide.
  bool reshape(const Dims& shape) {
    Ints order = merged_order();
    std::vector<size_t> ends;
    size_t next = 0;
    for (Dim rest : shape) {
      for (; rest != 1; ++next) {
        if (next == order.size()) return false;
        const Dim size = sizes_[order[next]];
        if (!divides(size, rest)) {
          if (!divides(rest, size)) return false;
          split(order, next, rest);
        }
        rest = quotient(rest, sizes_[order[next]]);
      }
      ends.push_back(next);
    }
    axes_.clear();
    for (size_t axis = 0; axis < ends.size(); ++axis)
      axes_.emplace_back(order.begin() + ptrdiff_t(axis == 0 ? 0 : ends[axis - 1]),
                         order.begin() + ptrdiff_t(ends[axis]));
    return next == order.size();
  }

  /// The shape to give the source, and the order that makes the present axes of it. Nothing unless each of those is
  /// one run of the source. Axes of size 1 keep their places.
  std::optional<std::pair<Dims, Ints>> as_axes() const {
    Ints places;
    for (int64_t axis = 0; axis < std::ssize(axes_); ++axis) {
      if (std::ranges::adjacent_find(axes_[axis], [](int64_t a, int64_t b) { return b != a + 1; }) != axes_[axis].end())
        return std::nullopt;
      if (!axes_[axis].empty()) places.push_back(axis);
    }
    Ints sorted = places, order = ops::count_up(std::ssize(axes_));
    std::ranges::sort(sorted, {}, [&](int64_t axis) { return axes_[axis][0]; });
    Dims shape(axes_.size(), 1);
    for (size_t i = 0; i < sorted.size(); ++i) {
      order[sorted[i]] = places[i];
      for (const int64_t factor : axes_[sorted[i]]) shape[places[i]] = shape[places[i]] * sizes_[factor];
    }
    return std::pair(shape, order);
  }

  /// The same for the fewest axes that give the elements in their present order.
  std::pair<Dims, Ints> as_factors() {
    Ints order = merged_order();
    return {sizes_, order};
  }

 private:
  static Dim quotient(const Dim& a, const Dim& b) { return same_size(a, b) ? 1 : a / b; }
  static bool divides(const Dim& a, const Dim& b) { return same_size(quotient(b, a) * a, b); }

  // All factors in their present order, with neighbours that are neighbours in the source too made one.
  Ints merged_order() {
    Ints order;
    for (const Ints& axis : axes_) order.insert(order.end(), axis.begin(), axis.end());
    for (size_t i = order.size(); i-- > 1;) {
      const int64_t later = order[i];
      if (later != order[i - 1] + 1) continue;
      sizes_[later - 1] = sizes_[later - 1] * sizes_[later];
      sizes_.erase(sizes_.begin() + later);
      order.erase(order.begin() + ptrdiff_t(i));
      for (int64_t& factor : order) factor -= factor > later;
    }
    return order;
  }

  void split(Ints& order, size_t at, const Dim& outer) {
    const int64_t factor = order[at];
    sizes_.insert(sizes_.begin() + factor + 1, quotient(sizes_[factor], outer));
    sizes_[factor] = outer;
    for (int64_t& other : order) other += other > factor;
    order.insert(order.begin() + ptrdiff_t(at) + 1, factor + 1);
  }

  /// In the source's order.
  Dims sizes_;
  std::vector<Ints> axes_;
};

bool has_elements(Value y) { return y.fact().has_known_dims() && std::ranges::count(*y.fact().shape, Dim(0)) == 0; }

// A transpose sinks past these and gets smaller on the way, so it is worth moving behind a reshape for them.
bool is_only_read_in_parts(Value y) {
  const Output& output = y.graph().output(y);
  return output.fetches == 0 && std::ranges::all_of(output.readers, [&](NodeId id) {
           const Node& reader = y.graph().node(id);
           return reader.as<ops::Reduce>() || reader.as<ops::Split>() ||
                  dynamic_cast<const ops::SliceOp*>(reader.op.get());
         });
}

// transpose(reshape(transpose(x))) = transpose(reshape(x)), and reshape(transpose(x)) = transpose(reshape(x))
Result merge_transpose_chain(Match& match) {
  const Value y(match);
  const bool ends_in_transpose = transpose_order(y).has_value();
  if (ends_in_transpose ? !y[0].is_reshaped() : !y.is_reshaped()) return std::nullopt;
  const Value view = ends_in_transpose ? y[0] : y, first = view[0];
  const std::optional<Ints> first_order = transpose_order(first);
  if (!first_order || !has_elements(view) || !has_elements(first[0])) return std::nullopt;
  if (!ends_in_transpose && !(first.has_one_use() && is_only_read_in_parts(y))) return std::nullopt;

  FactoredAxes axes(*first[0].fact().shape);
  axes.transpose(*first_order);
  if (!axes.reshape(*view.fact().shape)) return match.decline("the reshape cuts across the transposed axes");
  if (ends_in_transpose) axes.transpose(*transpose_order(y));
  const auto whole_axes = axes.as_axes();
  if (!whole_axes && !ends_in_transpose) return std::nullopt;
  const auto [shape, order] = whole_axes ? *whole_axes : axes.as_factors();
  Patch patch(match.graph);
  const std::optional<Outlet> source =
      shape.size() > kMaxRank ? std::nullopt : reshaped(patch, match.graph, first[0], shape);
  if (!source) return match.decline("too little of the shape is known");
  return replace_reshaped(match, patch,
                          std::ranges::is_sorted(order) ? *source : ops::transpose(patch, *source, order));
}

}  // namespace

Rewrite transpose_chain_merging() { return {"merge_transpose_chain", merge_transpose_chain}; }

}  // namespace tract::declutter
