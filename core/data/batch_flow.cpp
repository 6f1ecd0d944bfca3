#include "core/data/batch_flow.h"

#include <algorithm>

#include "core/graph/axis_map.h"
#include "core/graph/leaves.h"
#include "core/ops/array/pad.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/slice.h"
#include "core/ops/array/view.h"
#include "core/ops/state/table.h"

namespace tract {
namespace {

// How a tensor depends on the batch. A later kind overrides an earlier one.
struct Dependence {
  enum Kind {
    None,
    /// It holds sizes, among them that of the batch.
    Size,
    /// `axis` is cut into equal parts, one for each sample.
    Along,
    Unknown,
    Mixed,
  };

  Kind kind = None;
  int axis = 0;
  /// Of the last two kinds: the node at which that began.
  NodeId cause = 0;
};

class BatchTracer {
 public:
  BatchTracer(const Graph& graph, std::string symbol)
      : graph_(graph), symbol_(std::move(symbol)), found_(graph.size()) {}

  BatchFlow run() {
    for (const NodeId id : graph_.order()) {
      for (uint32_t port = 0; port < graph_.node(id).outputs.size(); ++port) found_[id].push_back(trace({id, port}));
    }
    BatchFlow flow;
    for (const NamedOutlet& output : graph_.outputs()) {
      BatchFlow own = judge(output);
      if (own.verdict > flow.verdict) flow = std::move(own);
    }
    return flow;
  }

 private:
  const Dependence& of(Outlet outlet) const { return found_[outlet.node][outlet.port]; }

  bool grows(const Dim& dim) const { return std::ranges::count(dim.symbols(), symbol_) > 0; }

  // The only axis that grows with the batch, if it is a multiple of its size.
  std::optional<int> batch_axis(const Fact& fact) const {
    const auto is_growing = [&](const Dim& dim) { return grows(dim); };
    if (!fact.shape || std::ranges::count_if(*fact.shape, is_growing) != 1) return std::nullopt;
    const auto dim = std::ranges::find_if(*fact.shape, is_growing);
    if (*dim != dim->bind({{symbol_, 1}}) * Dim::symbol(symbol_)) return std::nullopt;
    return int(dim - fact.shape->begin());
  }

  Dependence trace(Outlet outlet) const {
    const Node& node = graph_.node(outlet);
    const Fact& fact = graph_.fact(outlet);
    if (fact.value) return {};
    if (fact.elements && std::ranges::all_of(*fact.elements, &Dim::is_known)) {
      const bool tells_size = std::ranges::any_of(*fact.elements, [&](const Dim& dim) { return grows(dim); });
      return {tells_size ? Dependence::Size : Dependence::None};
    }
    const Dependence unknown{Dependence::Unknown, 0, outlet.node};
    const std::optional<int> axis = batch_axis(fact);
    if (node.as<Source>() && !grows(fact.dim(0))) return grows(fact.size()) ? unknown : Dependence();
    if (node.as<Source>()) return axis ? Dependence{Dependence::Along} : unknown;
    // A branch on all the samples at once may be no more than a guard.
    if (!node.op->bodies().empty() || (node.op->purity() != Purity::Pure && !node.as<ops::OptionalInput>()))
      return unknown;
    Dependence worst;
    for (const Outlet input : node.inputs) {
      if (of(input).kind > worst.kind) worst = of(input);
    }
    if (worst.kind == Dependence::None || worst.kind > Dependence::Along) return worst;
    if (worst.kind == Dependence::Along) return follow(outlet, axis);
    const bool repeats = node.as<ops::Fill>() || node.as<ops::BroadcastTo>() || node.as<ops::Tile>();
    const bool is_alike = repeats && axis && of(node.inputs[node.as<ops::Fill>() ? 1 : 0]).kind == Dependence::None;
    return is_alike ? Dependence{Dependence::Along, *axis} : unknown;
  }

  // For a node that reads samples. `axis` is where the output's shape says that they end up.
  Dependence follow(Outlet outlet, std::optional<int> axis) const {
    const Node& node = graph_.node(outlet);
    const Dependence unknown{Dependence::Unknown, 0, outlet.node};
    if (axis && keeps_samples_apart(outlet, *axis)) return {Dependence::Along, *axis};
    const std::optional<std::vector<AxisMap>> maps = axis_maps(graph_, outlet.node);
    if (!maps || node.op->is_view()) return unknown;
    bool is_known = axis.has_value();
    for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
      const Dependence& input = of(node.inputs[slot]);
      if (input.kind == Dependence::None) continue;
      const int mapped = input.kind == Dependence::Along ? (*maps)[slot][input.axis] : kIndexed;
      if (mapped == kMixed || mapped == kReversed) return {Dependence::Mixed, 0, outlet.node};
      is_known &= mapped == axis;
    }
    return is_known ? Dependence{Dependence::Along, *axis} : unknown;
  }

  // The ops that have no axis map, and whose shapes tell.
  bool keeps_samples_apart(Outlet outlet, int axis) const {
    const Node& node = graph_.node(outlet);
    const auto* look_up = node.as<ops::LookUp>();
    const size_t slot = look_up ? 1 : 0;
    const auto holds_samples = [&](Outlet input) { return of(input).kind == Dependence::Along; };
    if (!holds_samples(node.inputs[slot]) || std::ranges::count_if(node.inputs, holds_samples) != 1) return false;
    const Dims &from = *graph_.fact(node.inputs[slot]).shape, &to = *graph_.fact(outlet).shape;
    const int from_axis = of(node.inputs[slot]).axis;
    if (node.op->is_view())
      return same_size(product(std::span(from).first(from_axis)), product(std::span(to).first(axis)));
    if (from[from_axis] != to[axis]) return false;
    if (look_up) return look_up->has_scalar_entries;
    if (node.as<ops::Pad>()) return graph_.fact(node.inputs[1]).value && from_axis == axis;
    if (node.as<ops::BroadcastTo>() || node.as<ops::Tile>()) return from.size() - from_axis == to.size() - axis;
    const auto* slice = dynamic_cast<const ops::SliceOp*>(node.op.get());
    const std::optional<ops::SliceLayout> layout =
        slice ? slice->layout(graph_.input_facts(outlet.node)) : std::nullopt;
    return layout && layout->axes[axis] == from_axis && layout->ranges[from_axis].step == 1;
  }

  BatchFlow judge(const NamedOutlet& output) const {
    const Dependence& found = of(output.outlet);
    const Node& cause = graph_.node(found.cause);
    const Origin origin = cause.origins.empty() ? Origin{cause.name, cause.op->name()} : *cause.origins[0];
    if (found.kind == Dependence::Mixed)
      return {BatchFlow::Verdict::Mixed, fmt::format("'{}' ({}) works across samples", origin.name, origin.op)};
    const Fact& fact = graph_.fact(output.outlet);
    const bool lacks_rows = fact.rank() == 0 || (fact.dim(0).is_known() && fact.dim(0) != Dim::symbol(symbol_));
    if (lacks_rows || found.kind < Dependence::Along)
      return {BatchFlow::Verdict::Mixed, fmt::format("the output '{}' has no row for each sample", output.name)};
    if (found.kind == Dependence::Along) return {};
    return {BatchFlow::Verdict::Unknown,
            fmt::format("tract cannot tell whether '{}' ({}) keeps samples apart", origin.name, origin.op)};
  }

  const Graph& graph_;
  std::string symbol_;
  /// By node and port.
  std::vector<std::vector<Dependence>> found_;
};

}  // namespace

BatchFlow trace_batch(const Graph& graph, const std::string& symbol) { return BatchTracer(graph, symbol).run(); }

}  // namespace tract
