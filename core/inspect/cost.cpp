#include "core/inspect/cost.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/facts/polynomial.h"
#include "core/graph/analysis.h"
#include "core/graph/leaves.h"
#include "core/inspect/inspection.h"
#include "core/model/likely_inputs.h"
#include "core/ops/state/variable.h"

namespace tract {
namespace {

using Row = Listing::Row;

// A cost too large for 64 bits, or one that needs facts which a conflict left out, is unknown.
template <class Compute>
Dim or_unknown(Compute compute) {
  try {
    return compute();
  } catch (const Error&) {
    return {};
  }
}

class Weights {
 public:
  void add(const Tensor& tensor) {
    if (!tensor || tensor.rank() == 0 || !is_number(tensor.type())) return;
    if (tensor.type() == Type::Variant) return;
    const bool is_index = tensor.type() == Type::I32 || tensor.type() == Type::I64;
    if ((is_index && tensor.size() <= kMaxSymbolicElements) || !seen_.insert(tensor.unaligned_data()).second) return;
    tensors.push_back(tensor);
    cost.parameters += tensor.size();
    cost.parameter_bytes += int64_t(tensor.byte_size());
  }

  void add_held(const Listing& listing, const Row& row) {
    for (const NodeId id : row.nodes) {
      for (const Tensor& tensor : listing.graph->node(id).op->parameters()) add(tensor);
    }
    for (const Listing& body : row.bodies) {
      for (const Row& inner : body.rows) add_held(body, inner);
    }
  }

  void add_read(const Listing& listing, const Row& row) {
    if (row.role != Listing::Role::Operation) return;
    add_held(listing, row);
    for (const Listing::Edge& edge : row.inputs) {
      if (!listing.is_constant(edge)) continue;
      // A body gets its weights as handles.
      const ops::Variable* variable = ops::Variable::behind(listing.fact(edge.outlet));
      const bool is_for_body = !listing.title.empty() || !row.bodies.empty();
      add(variable && !variable->is_assigned && is_for_body ? variable->initial : listing.fact(edge.outlet).value);
    }
  }

  Tensors tensors;
  Cost cost;

 private:
  std::set<const std::byte*> seen_;
};

Dim multiply_adds(const Listing& listing, const Row& row) {
  Dim sum = 0;
  for (size_t i = 0; row.role == Listing::Role::Operation && i < row.nodes.size(); ++i) {
    const Graph& graph = *listing.graph;
    const NodeId id = row.nodes[i];
    sum = sum + graph.node(id).op->multiply_adds(graph.input_facts(id), graph.output_facts(id));
  }
  return sum;
}

void add_by_op(const Listing& listing, const Dim& runs, std::map<std::string, Dim>& totals) {
  for (const Row& row : listing.rows) {
    for (const Listing& body : row.bodies) {
      if (body.iterations.integer() != 0) add_by_op(body, or_unknown([&] { return runs * body.iterations; }), totals);
    }
    const Dim once = row.bodies.empty() ? or_unknown([&] { return multiply_adds(listing, row); }) : 0;
    if (once.integer() == 0) continue;
    Dim& total = totals.try_emplace(row.op, 0).first->second;
    total = or_unknown([&] { return total + once * runs; });
  }
}

Dim bytes_of(const Fact& fact) {
  if (fact.type == Type::Variant) return fact.content ? bytes_of(*fact.content) : Dim(0);
  return fact.type ? fact.size() * int64_t(size_of(*fact.type)) : Dim();
}

struct Buffer {
  Dim bytes;
  uint32_t first_row, last_row;
};

std::vector<Buffer> buffers_of(const Listing& listing, const Bindings& sizes) {
  std::vector<Buffer> buffers;
  std::map<Outlet, size_t> buffer_of;
  const auto use = [&](Outlet outlet, uint32_t at) {
    if (const auto found = buffer_of.find(outlet); found != buffer_of.end()) buffers[found->second].last_row = at;
  };
  for (uint32_t at = 0; at < listing.rows.size(); ++at) {
    const Row& row = listing.rows[at];
    if (!row.varies) continue;
    for (const Listing::Edge& edge : row.inputs) use(edge.outlet, at);
    for (const Outlet output : std::span(row.outputs).first(row.results)) {
      const Node& node = listing.graph->node(output);
      const auto viewed = node.op->is_view() ? buffer_of.find(node.inputs[0]) : buffer_of.end();
      if (viewed != buffer_of.end()) {
        buffer_of.emplace(output, viewed->second);
      } else if (buffer_of.emplace(output, buffers.size()).second) {
        buffers.push_back({or_unknown([&] { return bytes_of(listing.fact(output)); }), at, at});
      }
    }
    for (const Listing& body : row.bodies) buffers.push_back({peak_activations(body, sizes).bytes, at, at});
  }
  for (const NamedOutlet& output : listing.graph->outputs()) use(output.outlet, uint32_t(listing.rows.size() - 1));
  return buffers;
}

}  // namespace

Cost cost_of(const Listing& listing, const Row& row) {
  Weights weights;
  weights.add_read(listing, row);
  weights.cost.multiply_adds = or_unknown([&] { return multiply_adds(listing, row); });
  return weights.cost;
}

Tensors weights_of(const Listing& listing, const Row& row) {
  Weights weights;
  weights.add_read(listing, row);
  return std::move(weights.tensors);
}

Cost total_cost(const Listing& listing) {
  Weights weights;
  for (const Row& row : listing.rows)
    row.bodies.empty() ? weights.add_held(listing, row) : weights.add_read(listing, row);
  Dim& sum = weights.cost.multiply_adds;
  for (const Row& row : listing.rows) sum = or_unknown([&] { return sum + multiply_adds(listing, row); });
  return weights.cost;
}

std::vector<std::pair<std::string, Dim>> multiply_adds_by_op(const Listing& listing, const Bindings& sizes) {
  std::map<std::string, Dim> totals;
  add_by_op(listing, 1, totals);
  std::vector<std::pair<std::string, Dim>> sorted(totals.begin(), totals.end());
  std::ranges::stable_sort(sorted, std::greater(), [&](const auto& total) { return magnitude(total.second, sizes); });
  return sorted;
}

PeakMemory peak_activations(const Listing& listing, const Bindings& sizes) {
  const std::vector<Buffer> buffers = buffers_of(listing, sizes);
  if (buffers.empty()) return {};
  std::vector<double> change(listing.rows.size() + 1);
  for (const Buffer& buffer : buffers) {
    if (!buffer.bytes.is_known()) return {Dim()};
    change[buffer.first_row] += magnitude(buffer.bytes, sizes);
    change[buffer.last_row + 1] -= magnitude(buffer.bytes, sizes);
  }
  uint32_t peak = 0;
  double live = 0, most = -1;
  for (uint32_t at = 0; at < listing.rows.size(); ++at) {
    if (live += change[at]; live > most) std::tie(peak, most) = std::pair(at, live);
  }
  const auto total = [&] {
    Dim sum = 0;
    for (const Buffer& buffer : buffers) {
      if (buffer.first_row <= peak && peak <= buffer.last_row) sum = sum + buffer.bytes;
    }
    return sum;
  };
  return {or_unknown(total), listing.rows[peak].name};
}

std::string describe_amount(const Dim& amount, std::string (*in_units)(double)) {
  if (!amount.is_known()) return "?";
  const Polynomial polynomial = to_polynomial(amount);
  std::string text;
  const auto add = [&](int64_t coefficient, const std::string& factors) {
    text += text.empty() ? (coefficient < 0 ? "-" : "") : coefficient < 0 ? " - " : " + ";
    text += in_units(std::abs(double(coefficient))) + factors;
  };
  for (const Monomial& term : polynomial.terms) {
    const std::string factors = Dim(Polynomial{0, {{1, term.factors}}}).to_string();
    const bool needs_brackets = term.factors.size() == 1 && term.factors[0].kind == Atom::Kind::FloorDiv;
    add(term.coefficient, needs_brackets && !factors.starts_with("((") ? "*(" + factors + ")" : "*" + factors);
  }
  if (polynomial.constant != 0 || text.empty()) add(polynomial.constant, {});
  return text;
}

Bindings assumed_sizes(const Inspection& inspection) {
  constexpr int64_t kLength = 256;
  const Facts inputs = inspection.graph().input_facts();
  if (symbols_of(inputs).empty()) return {};
  // Before any pass, since rewrites put symbols into the ops themselves.
  const Graph& graph = inspection.model.graph;
  if (auto sizes = inspection.pulsed ? std::nullopt : workable_sizes(graph, graph.input_facts()))
    return std::move(*sizes);
  Bindings sizes = unit_batches(inputs);
  for (const std::string& symbol : symbols_of(inputs)) sizes.emplace(symbol, kLength);
  return sizes;
}

Bindings sizes_of_run(const Listing& listing, const std::vector<std::pair<std::string, Fact>>& inputs, Bindings sizes) {
  Facts facts;
  for (const NamedOutlet& input : listing.graph->inputs()) {
    const auto given = std::ranges::find(inputs, input.name, &std::pair<std::string, Fact>::first);
    facts.push_back(given == inputs.end() ? Fact() : given->second);
  }
  for (const auto& [symbol, size] : match_inputs(*listing.graph, facts)) sizes[symbol] = size;
  return sizes;
}

Dim bound_amount(const Dim& amount, Bindings sizes) {
  constexpr int64_t kLarge = 1024;
  for (const std::string& symbol : amount.symbols()) sizes.emplace(symbol, kLarge);
  return or_unknown([&] { return amount.bind(sizes); });
}

double magnitude(const Dim& amount, const Bindings& sizes) {
  return double(bound_amount(amount, sizes).integer().value_or(0));
}

}  // namespace tract
