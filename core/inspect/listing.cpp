#include "core/inspect/listing.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "core/base/text.h"
#include "core/control/region_op.h"
#include "core/graph/bodies.h"
#include "core/graph/leaves.h"
#include "core/ops/array/view.h"
#include "core/ops/state/variable.h"

namespace tract {
namespace {

using Row = Listing::Row;
using Role = Listing::Role;

// Depth first, so that a branch's rows stand together, and what is computed from constants just before its reader.
std::vector<uint32_t> reading_order(const std::vector<Row>& rows, std::vector<std::vector<uint32_t>> needs) {
  std::vector<uint32_t> order;
  std::vector<bool> is_seen(rows.size()), is_needed(rows.size());
  for (std::vector<uint32_t>& earlier : needs) {
    std::ranges::sort(earlier, std::greater(), [&](uint32_t row) { return std::pair(!rows[row].varies, row); });
    for (const uint32_t row : earlier) is_needed[row] = true;
  }
  const auto visit = [&](uint32_t root) {
    if (is_seen[root]) return;
    is_seen[root] = true;
    for (std::vector<uint32_t> path = {root}; !path.empty();) {
      std::vector<uint32_t>& earlier = needs[path.back()];
      if (earlier.empty()) {
        order.push_back(path.back());
        path.pop_back();
        continue;
      }
      if (!is_seen[earlier.back()]) path.push_back(earlier.back());
      is_seen[earlier.back()] = true;
      earlier.pop_back();
    }
  };
  for (uint32_t row = 0; row < rows.size(); ++row) {
    if (!is_needed[row]) visit(row);
  }
  for (uint32_t row = 0; row < rows.size(); ++row) visit(row);
  return order;
}

// A body's inputs are not the model's. Those that are constant fold into their readers, as constants do.
void mark_arguments(Listing& body) {
  for (Row& row : body.rows) {
    const auto is_constant = [&](const Listing::Edge& edge) { return body.is_constant(edge); };
    const bool is_known = row.outputs.size() == 1 && body.fact(row.outputs[0]).value;
    if (row.role == Role::Input) row.op = "Argument";
    if (row.role == Role::Input && (is_known || body.graph->uses(row.outputs[0]) == 0)) row.role = Role::Constant;
    const bool passes_on =
        row.op == "Identity" || (row.nodes.size() == 1 && body.graph->node(row.nodes[0]).as<ops::ReadVariable>());
    if (passes_on && is_known && std::ranges::all_of(row.inputs, is_constant)) row.role = Role::Constant;
    row.varies &= row.role != Role::Constant;
  }
}

/// How often each body that holds bodies has been listed.
using TimesListed = std::map<const Graph*, int>;

class Lister {
 public:
  /// With `by_origin`, the nodes that one of the user's became share a row.
  Lister(const Graph& graph, bool by_origin, TimesListed& times_listed)
      : graph_(graph), by_origin_(by_origin), times_listed_(times_listed) {
    listing_.graph = &graph;
    listing_.row_of.assign(graph.size(), Listing::kNoRow);
  }

  Listing run(const std::vector<ImportedNode>& user_nodes, const FileGraph* index) && {
    std::vector<NodeId> ids(graph_.size());
    std::iota(ids.begin(), ids.end(), 0);
    if (!index) ids = graph_.order();
    rows().reserve(std::max(user_nodes.size(), index ? 0 : ids.size()));
    for (const ImportedNode& node : user_nodes) add_user_row(node);
    for (const NodeId id : ids) place_node(id);
    needs_.resize(rows().size());
    for (auto row = uint32_t(user_nodes.size()); row < rows().size(); ++row) find_outputs(row);
    for (uint32_t row = 0; row < rows().size(); ++row) {
      if (row >= user_nodes.size() || !link_as_in_file(row, *user_nodes[row].entry, *index)) link_by_nodes(row);
    }
    for (const NamedOutlet& output : graph_.outputs()) mark_output(output);
    mark_varying();
    reorder();
    for (Row& row : rows()) classify(row);
    return std::move(listing_);
  }

 private:
  std::vector<Row>& rows() { return listing_.rows; }

  void add_user_row(const ImportedNode& node) {
    by_name_.emplace(node.entry->name, uint32_t(rows().size()));
    Row& row = rows().emplace_back(Row{std::string(node.entry->name), std::string(node.entry->op)});
    row.outputs = node.outputs;
    row.results = node.results;
    row.definition = node.entry;
    for (size_t port = row.results; port < row.outputs.size(); ++port) {
      if (port < node.entry->ports_read || graph_.output(row.outputs[port]).fetches > 0) row.results = port + 1;
    }
  }

  void place_node(NodeId id) {
    const Node& node = graph_.node(id);
    if (!node.op) return;
    const Origin* origin = by_origin_ && !node.origins.empty() ? node.origins[0].get() : nullptr;
    auto row = uint32_t(rows().size());
    if (origin) {
      row = by_name_.emplace(origin->name, row).first->second;
    } else if (!node.outputs.empty() && !node.outputs[0].labels.empty()) {
      const auto fed = by_name_.find(node.outputs[0].labels[0]);
      if (fed != by_name_.end() && rows()[fed->second].outputs == Outlets{{id, 0}}) row = fed->second;
    }
    if (row == rows().size())
      rows().push_back({origin ? origin->name : node.name, origin ? origin->op : node.op->name()});
    rows()[row].nodes.push_back(id);
    listing_.row_of[id] = row;
  }

  void find_outputs(uint32_t at) {
    Row& row = rows()[at];
    const auto is_outside = [&](NodeId reader) { return listing_.row_of[reader] != at; };
    for (const NodeId id : row.nodes) {
      const std::vector<Output>& outputs = graph_.node(id).outputs;
      for (uint32_t port = 0; port < outputs.size(); ++port) {
        const Output& output = outputs[port];
        if (row.nodes.size() == 1 || output.fetches > 0 || std::ranges::any_of(output.readers, is_outside))
          row.outputs.push_back({id, port});
      }
    }
    row.results = row.outputs.size();
  }

  void add_edge(uint32_t at, Listing::Edge edge) {
    if (edge.row != Listing::kNoRow) needs_[at].push_back(edge.row);
    rows()[at].inputs.push_back(std::move(edge));
  }

  void link_by_nodes(uint32_t at) {
    for (const NodeId id : rows()[at].nodes) {
      for (const Outlet input : graph_.node(id).inputs) {
        const uint32_t from = listing_.row_of[input.node];
        if (from != at) add_edge(at, {listing_.name_of(input), input, from});
      }
    }
  }

  // False where the file's edges are gone: for a cut, and where several nodes became one.
  bool link_as_in_file(uint32_t at, const FileNode& entry, const FileGraph& index) {
    const std::vector<NodeId>& nodes = rows()[at].nodes;
    if (nodes.size() == 1 && (graph_.node(nodes[0]).as<Source>() || graph_.node(nodes[0]).origins.empty()))
      return false;
    std::vector<Listing::Edge> edges;
    for (const TensorId input : entry.inputs) {
      const auto from = by_name_.find(index[input.node].name);
      if (from == by_name_.end() || input.port >= rows()[from->second].outputs.size()) return false;
      const Outlet outlet = rows()[from->second].outputs[input.port];
      const uint32_t maker = listing_.row_of[outlet.node];
      const bool is_foreign = maker != Listing::kNoRow && !rows()[maker].definition;
      edges.push_back({index.name_of(input), outlet, is_foreign ? maker : from->second});
    }
    for (Listing::Edge& edge : edges) add_edge(at, std::move(edge));
    for (const uint32_t input : entry.control_inputs) {
      rows()[at].control_inputs.emplace_back(index[input].name);
      if (const auto from = by_name_.find(index[input].name); from != by_name_.end())
        needs_[at].push_back(from->second);
    }
    // An inlined call comes after the rows that it became.
    for (const Outlet output : rows()[at].outputs) {
      const uint32_t maker = listing_.row_of[output.node];
      if (maker != at && maker != Listing::kNoRow) needs_[at].push_back(maker);
    }
    return true;
  }

  void mark_output(const NamedOutlet& output) {
    const auto named = by_name_.find(output.name);
    const bool is_named = named != by_name_.end() && std::ranges::count(rows()[named->second].outputs, output.outlet);
    rows()[is_named ? named->second : listing_.row_of[output.outlet.node]].is_output = true;
  }

  void mark_varying() {
    std::vector<bool> varies(graph_.size());
    for (const NodeId id : graph_.order()) {
      const Node& node = graph_.node(id);
      varies[id] = node.as<Source>() || node.op->purity() != Purity::Pure ||
                   std::ranges::any_of(node.inputs, [&](Outlet input) { return varies[input.node]; });
    }
    for (Row& row : rows()) {
      row.varies = std::ranges::any_of(row.outputs, [&](Outlet output) { return varies[output.node]; }) ||
                   std::ranges::any_of(row.nodes, [&](NodeId id) { return varies[id]; });
    }
  }

  void reorder() {
    const std::vector<uint32_t> order = reading_order(rows(), std::move(needs_));
    std::vector<uint32_t> place(order.size());
    std::vector<Row> sorted;
    sorted.reserve(order.size());
    for (const uint32_t row : order) {
      place[row] = uint32_t(sorted.size());
      sorted.push_back(std::move(rows()[row]));
    }
    rows() = std::move(sorted);
    const auto renumber = [&](uint32_t& row) { row = row == Listing::kNoRow ? row : place[row]; };
    std::ranges::for_each(listing_.row_of, renumber);
    for (Row& row : rows()) {
      for (Listing::Edge& edge : row.inputs) renumber(edge.row);
    }
  }

  void classify(Row& row) {
    bool only_passes_on = row.outputs.size() == 1;
    for (const NodeId id : row.nodes) {
      const Node& node = graph_.node(id);
      if (node.as<Source>()) row.role = Role::Input;
      if (const auto* opaque = node.as<Opaque>()) row.unsupported = opaque->reason;
      only_passes_on &= node.as<Const>() || node.as<SymbolicConst>() || node.as<ops::Identity>();
      list_bodies(row, id);
    }
    const auto is_constant = [&](const Listing::Edge& edge) { return listing_.is_constant(edge); };
    const bool is_optional_input = row.file_role() == NodeRole::OptionalInput;
    if (only_passes_on && !row.varies && !is_optional_input && std::ranges::all_of(row.inputs, is_constant))
      row.role = Role::Constant;
  }

  // The loop that a recurrent layer becomes holds no nodes of the file, only parts of that layer.
  static bool is_own_step(const ops::RegionOp& region, const Row& row) {
    if (!row.definition || region.layout.scanned == 0) return false;
    const Graph& step = region.body(0);
    return std::ranges::all_of(step.order(), [&](NodeId id) {
      return std::ranges::all_of(step.node(id).origins, [&](const auto& origin) { return origin->name == row.name; });
    });
  }

  void list_bodies(Row& row, NodeId id) {
    const ops::RegionOp* region = ops::as_region_op(*graph_.node(id).op);
    if (region && is_own_step(*region, row)) return;
    for (size_t i = 0; region && i < region->bodies().size(); ++i) {
      const Facts inputs = graph_.input_facts(id);
      // Shared bodies within shared bodies would double the listing at each level.
      constexpr int kMaxRepeats = 4;
      const bool is_left_out = has_bodies(region->body(i)) && ++times_listed_[&region->body(i)] > kMaxRepeats;
      const auto solved = std::make_shared<const Graph>(is_left_out ? Graph() : region->solved_body(i, inputs));
      Listing& body = row.bodies.emplace_back(Lister(*solved, by_origin_, times_listed_).run({}, nullptr));
      body.owner = solved;
      mark_arguments(body);
      body.title = region->label(i) + (is_left_out ? ", as above" : "");
      body.iterations = region->iterations(i, inputs);
    }
  }

  const Graph& graph_;
  const bool by_origin_;
  TimesListed& times_listed_;
  Listing listing_;
  std::unordered_map<std::string_view, uint32_t> by_name_;
  /// For each row, those that must come before it.
  std::vector<std::vector<uint32_t>> needs_;
};

void share_legend(Listing& listing, const std::shared_ptr<const Legend>& legend) {
  listing.legend = legend;
  for (Row& row : listing.rows) {
    for (Listing& body : row.bodies) share_legend(body, legend);
  }
}

Listing with_legend(Listing listing) {
  share_legend(listing, std::make_shared<const Legend>(listing));
  return listing;
}

}  // namespace

std::string Listing::heading() const {
  if (!iterations.is_known() || iterations == 1) return title;
  return title + (iterations == 0 ? ", never run" : ", " + legend->shown(iterations).to_string() + " times");
}

std::vector<ShownAttribute> Listing::attributes(const Row& row) const {
  if (row.role == Role::Input && !(row.definition && row.definition->is_input())) return {};
  if (row.definition) return file->attributes(*row.definition);
  std::vector<ShownAttribute> shown;
  for (const NodeId id : row.nodes) {
    if (graph->node(id).as<Const>()) continue;  // its value is a fact
    for (auto& [name, value] : visible(graph->node(id).op->attributes())) {
      std::string text = value.text();  // the JSON listing gives the attributes of core ops as text
      if (const auto* sizes = graph->node(id).as<SymbolicConst>(); sizes && name == "value")
        text = to_string(legend->abbreviated(Fact(sizes->type, sizes->elements)).shape.value());
      const bool is_routine = text.empty() || text == "false" || text == "[]";
      shown.push_back({std::move(name), std::move(text), is_routine});
    }
  }
  return shown;
}

std::string Listing::name_of(Outlet outlet) const {
  if (row_of[outlet.node] == kNoRow) return graph->node(outlet).name;
  const Row& row = rows[row_of[outlet.node]];
  const auto port = uint32_t(std::ranges::find(row.outputs, outlet) - row.outputs.begin());
  return tensor_name(row.name, port < row.outputs.size() ? port : 0);
}

Listing list_user_nodes(const Model& model) {
  TimesListed times_listed;
  Listing listing = Lister(model.graph, true, times_listed).run(model.nodes, &model.file->nodes());
  listing.file = model.file;
  return with_legend(std::move(listing));
}

Listing list_core_nodes(const Graph& graph) {
  TimesListed times_listed;
  return with_legend(Lister(graph, false, times_listed).run({}, nullptr));
}

void for_each_row(const Listing& listing, const std::function<void(const Listing&, const Row&)>& visit) {
  for (const Row& row : listing.rows) {
    visit(listing, row);
    for (const Listing& body : row.bodies) for_each_row(body, visit);
  }
}

std::string short_value(const Fact& fact, int64_t limit) {
  constexpr size_t kLongest = 48;
  if ((!fact.value && !fact.elements) || fact.type == Type::Variant || !fact.size().is_at_most(limit)) return {};
  std::vector<std::string> elements;
  for (int64_t i = 0; i < *fact.size().integer(); ++i)
    elements.push_back(fact.value ? element_text(fact.value, i) : (*fact.elements)[i].to_string());
  // Brackets close from the last axis outwards.
  for (int axis = *fact.rank() - 1; axis >= 0 && !elements.empty(); --axis) {
    const auto length = size_t(*fact.dim(axis).integer());
    std::vector<std::string> groups;
    for (size_t at = 0; at < elements.size(); at += length)
      groups.push_back("[" + join(std::span(elements).subspan(at, length), ",") + "]");
    elements = std::move(groups);
  }
  return elements.empty() ? "[]" : elements[0].size() > kLongest ? "" : elements[0];
}

}  // namespace tract
