// The ops that TensorFlow's layout pass leaves around shapes and axes.
#include <algorithm>

#include "core/ops/array/gather.h"
#include "core/ops/array/rows.h"
#include "core/ops/build.h"
#include "core/ops/define.h"
#include "tf/graph/ops/as_is.h"

namespace tract::tf {
namespace {

struct LayoutChange {
  explicit LayoutChange(A a) : from(a.text("src_format", "NHWC")), to(a.text("dst_format", "NCHW")) {
    const auto repeats = [&](char axis) { return std::ranges::count(from, axis) > 1; };
    if (from.size() < 4 || from.size() > 5 || !std::ranges::is_permutation(from, to) ||
        std::ranges::any_of(from, repeats))
      fail("its formats '{}' and '{}' are not two orders of 4 or 5 axes", from, to);
  }

  std::string from, to;
};

Ints positions_of_axes(const std::string& axes, const std::string& layout) {
  Ints positions;
  for (const char axis : axes) positions.push_back(int64_t(layout.find(axis)));
  return positions;
}

Outlets import_axis_map(Import& node) {
  const LayoutChange change(node.attrs);
  const Type type = index_type(node.attrs, "T", Type::I32);
  const Outlet axes =
      ops::binary(node, ops::BinaryFn::FloorMod, node.input(0), node.constant(type, double(change.from.size())));
  const Outlet table = node.constant(ops::vector_of(type, positions_of_axes(change.from, change.to)));
  return node.add_all(make_op<ops::Gather>(0), {table, axes, node.constant(Type::I32, 0)});
}

// Reorders a vector, or pairs, with an entry for each axis or for each spatial one.
OpPtr permute_by_layout(A a) {
  const LayoutChange change(a);
  const auto order = [=](int64_t count) {
    LayoutChange own = change;
    if (count + 2 == std::ssize(own.from)) {
      for (std::string* layout : {&own.from, &own.to})
        std::erase_if(*layout, [](char axis) { return axis != 'D' && axis != 'H' && axis != 'W'; });
    }
    if (count != std::ssize(own.from)) fail("it has {} entries for the format '{}'", count, change.from);
    return positions_of_axes(own.to, own.from);
  };
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    ops::expect_integers(s, in[0]);
    s.require_rank(in[0], 1);
    if (in[0]->rank() > 1) s.equals(in[0].shape, Dims{Dim(), 2});
    if (const std::optional<int64_t> count = in[0]->dim(0).integer()) order(*count);
    s.alike(out[0], in[0]);
  };
  return ops::define(
      {.name = "DataFormatVecPermute",
       .attributes = {{"src_format", change.from}, {"dst_format", change.to}},
       .moves_first_input = true,
       .rules = rules,
       .eval = [=](const Tensors& in, Tensors& out) { out[0] = ops::taken(in[0], order(in[0].dim(0))); }});
}

}  // namespace

void register_layout_ops(Registry& r) {
  r.add("DataFormatDimMap", 1, import_axis_map);
  r.add("DataFormatVecPermute", 1, as_is(permute_by_layout));
}

}  // namespace tract::tf
