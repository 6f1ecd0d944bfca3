// A decoder's cache is unstacked, lengthened and stacked again, often twice over. Most of those copies need not happen.
#include <algorithm>

#include "core/cpu/lowering/lowering.h"
#include "core/cpu/lowering/strided_view.h"
#include "core/ops/array/join.h"

namespace tract {
namespace {

/// Copies a walk over each input to a walk over the output.
class FusedJoin : public ops::CopyOp {
 public:
  struct Part {
    ops::Walk from, to;
  };

  FusedJoin(std::vector<Part> parts, Dims shape) : parts_(std::move(parts)), shape_(std::move(shape)) {}
  std::string name() const override { return "FusedJoin"; }
  bool moves(size_t /*input*/, size_t /*input_count*/) const override { return true; }

  Attributes attributes() const override {
    std::string walks = to_string(shape_);
    for (const auto& [from, to] : parts_) {
      walks += fmt::format(" {} {}+{} {}+{}", to_string(to.shape), from.offset.to_string(), to_string(from.strides),
                           to.offset.to_string(), to_string(to.strides));
    }
    return {{"walks", AttributeValue(walks).hidden()}};
  }

  void rules(Solver& s, Ports in, Ports out) const override {
    s.equals(out[0].type, in[0].type);
    s.equals(out[0].shape, shape_);
  }

  std::vector<ops::Copy> copies(const Facts& /*in*/, const Facts& /*out*/) const override {
    std::vector<ops::Copy> copies;
    for (const auto& [from, to] : parts_) {
      copies.push_back({int(copies.size()), 0, *to_ints(to.shape), *from.offset.integer(), *to_ints(from.strides),
                        *to.offset.integer(), *to_ints(to.strides)});
    }
    return copies;
  }

  OpPtr bind(const Bindings& bindings) const override {
    if (std::ranges::all_of(parts_, [](const Part& part) { return part.from.is_fixed() && part.to.is_fixed(); }))
      return nullptr;
    std::vector<Part> parts;
    parts.reserve(parts_.size());
    for (const auto& [from, to] : parts_) parts.push_back({from.bind(bindings), to.bind(bindings)});
    Dims shape = shape_;
    for (Dim& dim : shape) dim = dim.bind(bindings);
    return make_op<FusedJoin>(std::move(parts), std::move(shape));
  }

 private:
  std::vector<Part> parts_;
  Dims shape_;
};

std::span<const Outlet> joined_parts(const Node& node) {
  return std::span(node.inputs).first(node.inputs.size() - (node.as<ops::Concat>() ? 1 : 0));
}

// The axis along which a Concat or a Pack joins its parts. Integers are left alone, since they may be sizes.
std::optional<int> join_axis(const Graph& graph, const Node& node) {
  const auto* pack = node.as<ops::Pack>();
  if (!pack && !node.as<ops::Concat>()) return std::nullopt;
  const auto is_usable = [&](Outlet part) { return is_settled(graph.fact(part)) && graph.fact(part).size() != 0; };
  const Fact& whole = node.outputs[0].fact;
  const std::optional<int64_t> axis = pack ? pack->axis : graph.fact(node.inputs.back()).integer();
  if (!axis || !is_settled(whole) || !is_float(*whole.type) || !std::ranges::all_of(joined_parts(node), is_usable))
    return std::nullopt;
  return resolve_axis(*axis, *whole.rank());
}

bool is_inner_join(const Graph& graph, Outlet outlet) {
  return graph.uses(outlet) == 1 && graph.output(outlet).fetches == 0 && join_axis(graph, graph.node(outlet));
}

/// A tensor, and its place in the outermost join.
struct PlacedPart {
  Outlet outlet;
  ops::Walk to;
};

void place_parts(const Graph& graph, const PlacedPart& join, std::vector<PlacedPart>& parts) {
  const Node& node = graph.node(join.outlet);
  const int axis = *join_axis(graph, node);
  const bool stacks = node.as<ops::Pack>() != nullptr;
  ops::Walk to = join.to;
  if (stacks) to.strides.erase(to.strides.begin() + axis);
  for (const Outlet part : joined_parts(node)) {
    to.shape = *graph.fact(part).shape;
    parts.push_back({part, to});
    to.offset = to.offset + join.to.strides[axis] * (stacks ? Dim(1) : to.shape[axis]);
  }
}

// join(join(a, b), slice(c)) = one copy of each of a, b and that part of c
std::optional<Patch> fuse_joins(Match& match) {
  const Graph& graph = match.graph;
  if (!join_axis(graph, match.node)) return std::nullopt;
  const Outlet whole = match.output();
  if (is_inner_join(graph, whole) && join_axis(graph, graph.node(graph.output(whole).readers[0]))) return std::nullopt;

  std::vector<PlacedPart> pending;
  place_parts(graph, {whole, ops::Walk::dense(*match.fact(whole).shape)}, pending);
  std::vector<FusedJoin::Part> parts;
  Outlets inputs;
  bool spares_a_copy = false;
  for (size_t next = 0; next < pending.size(); ++next) {
    const PlacedPart part = pending[next];
    if (is_inner_join(graph, part.outlet)) {
      place_parts(graph, part, pending);
      spares_a_copy = true;
      continue;
    }
    const StridedView dense = dense_view(graph, part.outlet), traced = trace_view(graph, part.outlet);
    const StridedView& from = has_dense_rows(traced) ? traced : dense;
    spares_a_copy = spares_a_copy || from.source != dense.source;
    parts.push_back({from, part.to});
    inputs.push_back(from.source);
  }
  if (!spares_a_copy) return std::nullopt;
  Patch patch(graph);
  return match.replace(patch, patch.add(make_op<FusedJoin>(std::move(parts), *match.fact(whole).shape), inputs));
}

}  // namespace

Pass join_fusion() { return {"fuse-joins", {{"fuse-joins", fuse_joins}}}; }

}  // namespace tract
