#include "core/ops/array/scatter.h"

#include <algorithm>
#include <array>

#include "core/base/checked.h"
#include "core/graph/infer.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

void refuse_indices_into_nothing(const Port& whole, const Port& indices) {
  if (whole->size() == 0 && indices->size().is_at_least(1))
    fail("it has indices into {}, which is empty", whole->to_string());
}

// `slices` holds the parts of `whole` that the indices name.
void relate_slices(Solver& s, const Port& whole, const Port& indices, const Port& slices, bool is_scatter) {
  expect_integers(s, indices);
  s.require_rank(indices, 1);
  s.require_rank(whole, 1);
  s.equals(slices.type, whole.type);
  refuse_indices_into_nothing(whole, indices);
  if (is_scatter && indices->rank() == 1) {  // a vector then lists entries of the first axis
    starts_with_axes(s, slices, indices);
    return share_trailing_axes(s, slices, 1, whole, 1);
  }
  const std::optional<int64_t> depth = indices->dim(-1).integer();
  if (!depth) return;
  share_trailing_axes(s, slices, *indices->rank() - 1, whole, *depth);
  for (int axis = 0; axis + 1 < *indices->rank(); ++axis) s.equals(slices.shape[axis], indices.shape[axis]);
}

void scatter(Combine fn, Tensor& target, const Tensor& indices, const Tensor& updates) {
  const int64_t depth = indices.rank() == 1 ? 1 : indices.dim(-1), width = row_width(target, int(depth));
  const Ints rows = flat_positions(indices, updates.size() / width, std::span(target.shape()).first(depth));
  combine_rows(fn, target, updates, rows, width);
}

void one_hot_rules(Solver& s, Ports in, Ports out, int64_t axis) {
  expect_integers(s, in[0]);
  const Dim depth = expect_count(s, in[1]);
  for (const Port& mark : {in[2], in[3]}) {
    s.equals(mark.type, out[0].type);
    s.equals(mark.rank, 0);
  }
  s.equals(out[0].rank, in[0].rank + 1);
  if (!out[0]->shape) return;
  const int hot = resolve_axis(axis, *out[0]->rank());
  s.equals(out[0].shape[hot], depth);
  for (int other = 0; other < *in[0]->rank(); ++other)
    s.equals(out[0].shape[other + (other >= hot)], in[0].shape[other]);
}

void stitch_rules(Solver& s, Ports in, Ports out) {
  const size_t count = in.size() / 2;
  if (count == 0 || in.size() % 2) fail("it needs as many parts as lists of indices");
  int64_t highest = -1;
  bool is_settled = true;
  for (size_t i = 0; i < count; ++i) {
    const Port indices = in[i], part = in[count + i];
    expect_integers(s, indices);
    s.equals(part.type, out[0].type);
    starts_with_axes(s, part, indices);
    if (indices->shape) share_trailing_axes(s, out[0], 1, part, *indices->rank());
    is_settled = is_settled && indices->value;
    for (const int64_t index : indices->ints().value_or(Ints{})) highest = std::max(highest, index);
  }
  if (is_settled) s.equals(out[0].shape[0], checked_add(highest, 1));
}

}  // namespace

Ints flat_positions(const Tensor& indices, int64_t count, std::span<const int64_t> shape) {
  volume(shape);  // no position can overflow if this does not
  Ints positions = index_list(count);
  const auto locate = [&](const auto* index) {
    for (int64_t& position : positions) {
      int64_t at = 0;
      for (const int64_t size : shape) {
        const int64_t coordinate = *index++;
        at = at * size + (uint64_t(coordinate) < uint64_t(size) ? coordinate : checked_index(coordinate, size));
      }
      position = at;
    }
  };
  if (indices.type() == Type::I32) {
    locate(indices.values<int32_t>().data());
  } else {
    locate(indices.cast(Type::I64).values<int64_t>().data());
  }
  return positions;
}

OpPtr gather_nd() {
  const auto rules = [](Solver& s, Ports in, Ports out) { relate_slices(s, in[0], in[1], out[0], false); };
  const auto eval = [](const Tensors& in, Tensors& out) {
    const std::span<const int64_t> shape = in[0].shape();
    const int64_t depth = in[1].dim(-1), width = volume(shape.subspan(depth));
    take_rows(out[0], in[0], flat_positions(in[1], out[0].size() / width, shape.first(depth)), width);
  };
  return define({.name = "GatherNd", .moves_first_input = true, .rules = rules, .eval = eval});
}

OpPtr scatter_nd() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    expect_integers(s, in[2]);
    s.equals(in[2].value, out[0].shape);
    relate_slices(s, out[0], in[0], in[1], true);
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    fill_from(out[0], Tensor::zeros(out[0].type(), {}));
    scatter(Combine::Add, out[0], in[0], in[1]);
  };
  return define({.name = "ScatterNd", .rules = rules, .eval = eval});
}

OpPtr scatter_into(Combine fn) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.alike(out[0], in[0]);
    relate_slices(s, in[0], in[1], in[2], true);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    out[0].assign(in[0]);
    scatter(fn, out[0], in[1], in[2]);
  };
  const std::string suffix = std::array{"Update", "Add", "Sub", "Mul", "Min", "Max"}[size_t(fn)];
  return define({.name = "Scatter" + suffix, .updates_first_input = true, .rules = rules, .eval = eval});
}

OpPtr update_slice(StridedSlice::Masks masks) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.alike(out[0], in[0]);
    s.equals(in[4].type, in[0].type);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const StridedSlice slice(masks);
    const Facts bounds = {Fact::like(in[0]), Fact::constant(in[1]), Fact::constant(in[2]), Fact::constant(in[3])};
    const Facts part = infer(slice, bounds);
    const Shape room = *part[0].fixed_shape(), &given = in[4].shape();
    const auto fits = [](int64_t size, int64_t wanted) { return size == wanted || size == 1; };
    if (given.size() > room.size() || !std::equal(given.rbegin(), given.rend(), room.rbegin(), fits)) {
      fail("it cannot put {} in a slice of {}", to_string(given), to_string(room));
    }
    out[0].assign(in[0]);
    if (volume(room) > 0) run_copy(reversed(slice.copies(bounds, part)[0]), broadcast_to(in[4], room), out[0]);
  };
  const Ints all = {masks.begin, masks.end, masks.ellipsis, masks.new_axis, masks.shrink};
  return define({.name = "UpdateSlice",
                 .attributes = {{"masks", all}},
                 .updates_first_input = true,
                 .rules = rules,
                 .eval = eval});
}

OpPtr one_hot(int64_t axis) {
  if (axis < -1) fail("its axis {} is below -1", axis);
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const auto [outer, depth, inner] = split_at(out[0].shape(), resolve_axis(axis, out[0].rank()));
    const Ints indices = in[0].ints();
    fill_from(out[0], in[3]);
    for (int64_t i = 0; i < outer * inner; ++i) {
      if (indices[i] < 0 || indices[i] >= depth) continue;
      copy_elements(out[0], (i / inner * depth + indices[i]) * inner + i % inner, in[2], 0, 1);
    }
  };
  return define({.name = "OneHot",
                 .attributes = {{"axis", axis}},
                 .axis_map = axis == -1 ? mixes_last_axes(0) : nullptr,
                 .rules = [=](Solver& s, Ports in, Ports out) { one_hot_rules(s, in, out, axis); },
                 .eval = eval});
}

OpPtr sparse_to_dense(bool ordered) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    expect_integers(s, in[0]);
    expect_integers(s, in[1]);
    s.equals(in[1].value, out[0].shape);
    s.equals(in[2].type, out[0].type);
    s.equals(in[3].type, out[0].type);
    s.equals(in[3].rank, 0);
    refuse_indices_into_nothing(out[0], in[0]);
    if (!in[0]->shape) return;
    if (in[0]->rank() > 2) s.equals(in[0].rank, 2);
    s.equals(out[0].rank, in[0]->rank() == 2 ? in[0]->dim(1) : 1);
    if (in[2]->rank() > 0) s.equals(in[2].shape, Dims{in[0]->rank() == 0 ? 1 : in[0]->dim(0)});
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const int64_t count = in[0].rank() ? in[0].dim(0) : 1;
    const Ints places = flat_positions(in[0], count, out[0].shape());
    if (ordered && std::ranges::adjacent_find(places, std::greater_equal()) != places.end()) {
      fail("its indices repeat or are out of order");
    }
    fill_from(out[0], in[3]);
    combine_rows(Combine::Assign, out[0], broadcast_to(in[2], {count}), places, 1);
  };
  return define({.name = "SparseToDense", .attributes = {{"ordered", ordered}}, .rules = rules, .eval = eval});
}

OpPtr partition(size_t groups) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    expect_integers(s, in[1]);
    starts_with_axes(s, in[0], in[1]);
    for (size_t i = 0; i < out.size(); ++i) {
      s.equals(out[i].type, in[0].type);
      if (in[1]->shape) share_trailing_axes(s, out[i], 1, in[0], *in[1]->rank());
    }
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    Shape shape(in[0].shape().begin() + in[1].rank(), in[0].shape().end());
    shape.insert(shape.begin(), in[1].size());
    std::vector<Ints> members(out.size());
    int64_t entry = 0;
    for (const int64_t group : in[1].ints()) members[checked_index(group, std::ssize(out))].push_back(entry++);
    for (size_t i = 0; i < out.size(); ++i) out[i] = taken(in[0].reshaped(shape), members[i]);
  };
  return define({.name = "Partition",
                 .attributes = {{"groups", int64_t(groups)}},
                 .outputs = groups,
                 .rules = rules,
                 .eval = eval});
}

OpPtr stitch() {
  const auto eval = [](const Tensors& in, Tensors& out) {
    if (is_plain(out[0].type())) fill_from(out[0], Tensor::zeros(out[0].type(), {}));
    for (size_t i = 0, count = in.size() / 2; i < count; ++i) {
      const Ints rows = flat_positions(in[i], in[i].size(), std::span(out[0].shape()).first(1));
      combine_rows(Combine::Assign, out[0], in[count + i], rows, row_width(out[0]));
    }
  };
  return define({.name = "Stitch", .rules = stitch_rules, .eval = eval});
}

OpPtr unravel_index() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    expect_integers(s, in[1], 1);
    s.equals(in[0].type, in[1].type);
    s.equals(out[0].type, in[0].type);
    share_trailing_axes(s, out[0], 1, in[0], 0);
    s.equals(out[0].shape[0], in[1].shape[0]);
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    const Ints shape = in[1].ints();
    Ints rest = flat_positions(in[0], in[0].size(), Ints{volume(shape)}), coordinates = index_list(out[0].size());
    for (size_t i = coordinates.size(); i-- > 0;) {
      coordinates[i] = rest[i % rest.size()] % shape[i / rest.size()];
      rest[i % rest.size()] /= shape[i / rest.size()];
    }
    out[0].assign(coordinates);
  };
  return define({.name = "UnravelIndex", .rules = rules, .eval = eval});
}

}  // namespace tract::ops
