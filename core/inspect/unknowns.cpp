#include "core/inspect/unknowns.h"

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/graph/infer.h"
#include "core/graph/leaves.h"
#include "core/model/likely_inputs.h"

namespace tract {
namespace {

using Row = Listing::Row;
using Cause = Unknowns::Cause;

// Finding a remedy may walk the whole graph.
constexpr size_t kMaxRemedies = 16;

std::string cut_option(const std::string& tensor, const Fact& fact) {
  const std::string type(fact.type ? name_of(*fact.type) : "TYPE");
  return option_text("-i", fmt::format("{}:DIMS,{}", tensor, type));
}

class Diagnoser {
 public:
  explicit Diagnoser(const Listing& listing) : listing_(listing), graph_(*listing.graph) {}

  Cause diagnose(const Row& row, Outlet outlet, bool seeks_remedy) {
    Cause cause{listing_.name_of(outlet), listing_.legend->abbreviated(listing_.fact(outlet))};
    if (row.role == Listing::Role::Input) {
      const size_t position =
          std::ranges::find(graph_.inputs(), outlet, &NamedOutlet::outlet) - graph_.inputs().begin();
      if (!likely_) likely_ = likely_input_facts(graph_);
      Fact likely = likely_->at(position);
      for (int axis = 0; axis < likely.rank().value_or(0); ++axis) {
        if (!likely.dim(axis).integer()) (*likely.shape)[axis] = {};
      }
      cause.tensor = graph_.inputs()[position].name;
      cause.reason = fmt::format("the model does not declare this input's {}", cause.fact.shape ? "type" : "shape");
      cause.remedy =
          likely.type && likely.shape ? input_option(cause.tensor, likely) : cut_option(cause.tensor, likely);
    } else if (row.unsupported) {
      cause.reason = row.unsupported->empty() ? "tract does not know the op " + row.op : *row.unsupported;
      cause.remedy = cut_option(cause.tensor, cause.fact);
    } else if (!row.conflict.empty()) {
      cause.reason = "its node has a conflict";
    } else if (seeks_remedy) {
      diagnose_operation(row, outlet, cause);
    } else {
      cause.reason = fmt::format("it does not follow from what is known of the inputs of its {}", row.op);
    }
    return cause;
  }

 private:
  // Whether the row's rules would resolve the outlet if what it reads were changed so.
  bool resolves(const Row& row, Outlet outlet, const std::function<void(Outlet, Fact&)>& change) const {
    std::map<Outlet, Fact> inner;
    try {
      for (const NodeId id : row.nodes) {
        Facts in;
        for (const Outlet input : graph_.node(id).inputs) {
          in.push_back(inner.contains(input) ? inner[input] : graph_.fact(input));
          if (!inner.contains(input)) change(input, in.back());
        }
        const Facts out = infer(*graph_.node(id).op, std::move(in));
        for (uint32_t port = 0; port < out.size(); ++port) inner[{id, port}] = out[port];
      }
    } catch (const Error&) {
      return true;  // the rules look at what was changed, and only dislike this guess
    }
    return is_resolved(inner[outlet]);
  }

  // The graph's inputs whose values a tensor's value needs. Nothing if it also needs state or chance.
  std::optional<std::vector<NamedOutlet>> value_sources(const Outlets& tensors) const {
    std::vector<NamedOutlet> sources;
    std::set<NodeId> seen;
    for (Outlets pending = tensors; !pending.empty();) {
      const Outlet outlet = pending.back();
      pending.pop_back();
      const Fact& fact = graph_.fact(outlet);
      const bool is_known = fact.value || (fact.elements && std::ranges::all_of(*fact.elements, &Dim::is_known));
      if (is_known || !seen.insert(outlet.node).second) continue;
      const Node& node = graph_.node(outlet);
      if (node.op->purity() != Purity::Pure) return std::nullopt;
      if (node.as<Source>()) sources.push_back(*std::ranges::find(graph_.inputs(), outlet, &NamedOutlet::outlet));
      if (node.op->name() != "Shape") pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
    }
    return sources;
  }

  void diagnose_operation(const Row& row, Outlet outlet, Cause& cause) const {
    Bindings sizes;
    std::vector<std::string> settings;
    for (const std::string& symbol : input_symbols(graph_)) {
      sizes[symbol] = 64;
      settings.push_back(fmt::format("--set {}=SIZE", symbol));
    }
    if (!sizes.empty() && resolves(row, outlet, [&](Outlet, Fact& fact) { fact = fact.bind(sizes); })) {
      cause.reason = fmt::format("what {} makes of these sizes is no expression over their symbols", row.op);
      cause.remedy = join(settings, " ");
      return;
    }
    // The small operands with no known value are those that could be sizes or axes.
    Outlets deciders;
    std::vector<std::string> names;
    for (const Listing::Edge& edge : row.inputs) {
      const Fact& fact = listing_.fact(edge.outlet);
      const bool is_data = &edge == row.inputs.data() && fact.type && is_float(*fact.type) && fact.rank() > 0;
      if (fact.value || is_data || !fact.size().is_at_most(kMaxSymbolicElements)) continue;
      deciders.push_back(edge.outlet);
      names.push_back("'" + edge.name + "'");
    }
    const auto guess = [&](Outlet input, Fact& fact) {
      if (std::ranges::count(deciders, input) && fact.is_fixed() && is_plain(*fact.type))
        fact = Fact::constant(Tensor::filled(*fact.type, *fact.fixed_shape(), 1));
    };
    if (deciders.empty() || !resolves(row, outlet, guess)) {
      cause.reason = fmt::format("the shape that {} gives depends on the data, so only a run can tell", row.op);
      return;
    }
    cause.reason = fmt::format("{} takes it from the value of {}", row.op, join(names, " and "));
    const std::optional<std::vector<NamedOutlet>> sources = value_sources(deciders);
    const auto is_small = [&](const NamedOutlet& input) {
      return graph_.fact(input.outlet).size().is_at_most(kMaxSymbolicElements);
    };
    if (!sources || !std::ranges::all_of(*sources, is_small)) {
      cause.reason += ", which depends on the data, so only a run can tell";
    } else if (sources->empty()) {
      cause.reason += ", which analysis cannot work out from symbols";
      cause.remedy = join(settings, " ");
    } else {
      std::vector<std::string> options;
      for (const NamedOutlet& input : *sources)
        options.push_back(input_option(input.name, graph_.fact(input.outlet), "=VALUES"));
      cause.remedy = join(options, " ");
    }
  }

  const Listing& listing_;
  const Graph& graph_;
  std::optional<Facts> likely_;
};

}  // namespace

Unknowns::Unknowns(const Listing& listing) {
  Diagnoser diagnoser(listing);
  for (const Row& row : listing.rows) {
    std::optional<size_t> cause;
    for (const Listing::Edge& edge : row.inputs) {
      const auto inherited = cause_of_.find(edge.outlet);
      if (!cause && !row.unsupported && inherited != cause_of_.end()) cause = inherited->second;
    }
    for (const Outlet output : std::span(row.outputs).first(row.results)) {
      ++tensors;
      if (is_resolved(listing.fact(output))) continue;
      ++unresolved;
      if (const auto known = cause_of_.find(output); known != cause_of_.end()) cause = known->second;
      if (!cause) {
        cause = causes.size();
        causes.push_back(diagnoser.diagnose(row, output, causes.size() < kMaxRemedies));
      }
      cause_of_.emplace(output, *cause);
      ++causes[*cause].affected;
    }
  }
}

const Cause* Unknowns::cause_of(Outlet outlet) const {
  const auto found = cause_of_.find(outlet);
  return found == cause_of_.end() ? nullptr : &causes[found->second];
}

}  // namespace tract
