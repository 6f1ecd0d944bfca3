#include "tf/control/region.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/base/text.h"
#include "core/graph/leaves.h"
#include "core/ops/variable.h"
#include "tf/control/function_library.h"
#include "tf/control/output_names.h"

namespace tract::tf {
namespace {

// A body is imported once for each op that holds it, so a few functions could otherwise take forever.
constexpr size_t kMaxNestedNodes = 500'000;

std::set<TensorId> ids_of(const std::vector<Feed>& feeds) {
  std::set<TensorId> ids;
  for (const Feed& feed : feeds) ids.insert(feed.id);
  return ids;
}

Outlets run_importer(const GraphIndex& index, uint32_t id, const Registry::Entry& importer, Import& node) {
  if (importer.inputs != Registry::kAnyInputs && size_t(importer.inputs) != node.inputs.size()) {
    fail("it has {} and takes {}", counted(int64_t(node.inputs.size()), "input"), importer.inputs);
  }
  const GraphIndex::Entry& entry = index[id];
  // A call that could not be inlined says why.
  if (!entry.is_inlined_call && index.library().callee(entry)) fail("its function is too large to inline");
  Outlets outputs = importer.import(node);
  if (entry.is_in_function && !entry.is_inlined_call && outputs.size() > 1 && !has_named_outputs(entry.op)) {
    fail("a function reads its outputs by names, which tract does not know for this op");
  }
  return outputs;
}

}  // namespace

Cut::Cut(const GraphIndex& index, const std::vector<Feed>& feeds, const std::vector<Fetch>& fetches, Scope& scope,
         std::string prefix)
    : index(index),
      scope(scope),
      prefix(std::move(prefix)),
      fed(ids_of(feeds)),
      needed(needed_nodes(index, feeds, fetches)),
      contexts(index, needed, fed) {
  for (const Fetch& fetch : fetches) {
    ports_fetched_[fetch.id.node] = std::max(ports_fetched_[fetch.id.node], fetch.id.port + 1);
  }
}

void Cut::for_each_producer(uint32_t node, FunctionRef<void(uint32_t)> visit) const {
  for (const TensorId input : index[node].inputs) {
    if (needed[input.node] && !fed.contains(input)) visit(input.node);
  }
  for (const uint32_t input : index[node].control_inputs) {
    if (needed[input]) visit(input);
  }
}

// TensorFlow often names a body's nodes after the op that holds it already, which is then not said twice.
std::string Cut::name_of(uint32_t node) const {
  const std::string_view name = index[node].name;
  for (size_t start = 0; start < prefix.size(); start = prefix.find('/', start) + 1) {
    if (name.starts_with(std::string_view(prefix).substr(start))) return prefix.substr(0, start) + std::string(name);
  }
  return prefix + std::string(name);
}

uint32_t Cut::ports_used(uint32_t node) const {
  const auto fetched = ports_fetched_.find(node);
  return std::max(index[node].ports_read, fetched == ports_fetched_.end() ? 0 : fetched->second);
}

/// The order in which a region imports its nodes. A Merge or an Exit is a join: it stands for nodes of inner regions.
/// Joins that share such nodes become one op, so they are imported together.
class Region::Schedule {
 public:
  Schedule(const Region& region, const std::vector<uint32_t>& roots) : region_(region), cut_(region.cut_) {
    for (const uint32_t root : roots) {
      const Place place = region.place_of(root);
      if (place == Place::Here) roots_.push_back(root);
      if (place == Place::Inside) look_through({root}, kNoJoin, roots_);
    }
    for (std::vector<uint32_t> pending = roots_; !pending.empty();) {
      const uint32_t node = pending.back();
      pending.pop_back();
      if (units_.contains(node)) continue;
      find_needs(node, units_[node] = {node, {node}});
      std::ranges::copy(units_[node].needs, std::back_inserter(pending));
    }
    for (const auto& [a, b] : sharing_) unite(leader(a), leader(b));
  }

  void for_each(FunctionRef<void(const std::vector<uint32_t>&)> visit) {
    std::vector<std::pair<Unit*, size_t>> path;
    const auto open = [&](uint32_t node) {
      Unit& unit = units_.at(leader(node));
      if (!std::exchange(unit.is_seen, true)) path.emplace_back(&unit, 0);
    };
    for (const uint32_t root : roots_) {
      for (open(root); !path.empty();) {
        Unit& unit = *path.back().first;
        if (const size_t next = path.back().second++; next < unit.needs.size()) {
          open(unit.needs[next]);
        } else {
          path.pop_back();
          std::ranges::sort(unit.members);
          visit(unit.members);
        }
      }
    }
  }

 private:
  static constexpr uint32_t kNoJoin = -1;
  struct Unit {
    uint32_t leader;
    std::vector<uint32_t> members, needs;
    bool is_seen = false;
  };

  void find_needs(uint32_t node, Unit& unit) {
    std::vector<uint32_t> producers;
    cut_.for_each_producer(node, [&](uint32_t producer) { producers.push_back(producer); });
    if (region_.is_decided_switch(node)) {  // a loop's body must not compute the condition again
      const std::vector<TensorId>& inputs = cut_.index[node].inputs;
      if (inputs[0].node != inputs[1].node) std::erase(producers, inputs[1].node);
    }
    const FlowOp op = cut_.contexts.flow_op(node);
    if (const auto loop = op == FlowOp::Exit ? cut_.contexts.loop_of(node) : std::nullopt) {
      if (!owners_.contains(loop->variable)) producers = cut_.contexts.variables(loop->frame);
      producers.push_back(cut_.index[node].inputs[0].node);
    }
    look_through(std::move(producers), op == FlowOp::Merge || op == FlowOp::Exit ? node : kNoJoin, unit.needs);
  }

  // Several conditionals may share the constants of a branch and the Identity that they hang on.
  bool is_copied_freely(uint32_t node) const {
    const GraphIndex::Entry& entry = cut_.index[node];
    return entry.op == "Const" || (entry.op == "Identity" && entry.inputs.size() == 1 &&
                                   cut_.contexts.flow_op(entry.inputs[0].node) == FlowOp::Switch);
  }

  // Finds the region's own nodes among these and, behind inner nodes, among all that they need.
  void look_through(std::vector<uint32_t> pending, uint32_t join, std::vector<uint32_t>& found) {
    std::unordered_set<uint32_t> seen;
    for (size_t next = 0; next < pending.size(); ++next) {
      const uint32_t node = pending[next];
      const Place place = region_.place_of(node);
      if (place == Place::Here) found.push_back(node);
      if (place != Place::Inside || !seen.insert(node).second) continue;
      if (join != kNoJoin && !is_copied_freely(node)) {
        const auto [owner, is_first] = owners_.emplace(node, join);
        if (!is_first) {
          sharing_.emplace_back(owner->second, join);
          continue;
        }
      }
      cut_.for_each_producer(node, [&](uint32_t producer) { pending.push_back(producer); });
    }
  }

  uint32_t leader(uint32_t node) const {
    while (units_.at(node).leader != node) node = units_.at(node).leader;
    return node;
  }

  void unite(uint32_t a, uint32_t b) {
    if (a == b) return;
    Unit *large = &units_.at(a), *small = &units_.at(b);
    if (large->members.size() < small->members.size()) std::swap(large, small);
    small->leader = large->leader;
    std::ranges::copy(small->members, std::back_inserter(large->members));
    std::ranges::copy(small->needs, std::back_inserter(large->needs));
  }

  const Region& region_;
  const Cut& cut_;
  std::vector<uint32_t> roots_;
  std::unordered_map<uint32_t, Unit> units_;
  /// The first join that each inner node was found from.
  std::unordered_map<uint32_t, uint32_t> owners_;
  std::vector<std::pair<uint32_t, uint32_t>> sharing_;
};

Region::Region(const Cut& cut, const std::vector<Feed>& feeds) : cut_(cut) {
  for (const Feed& feed : feeds) {
    const Outlet source = result.graph.add_input(feed.name, feed.fact);
    fed_.emplace(feed.id, source);
    if (cut.prefix.empty()) result.graph.add_label(source, cut.index.name_of(feed.id));
    if (!cut.needed[feed.id.node] && feed.id.port == 0) result.nodes.push_back({&cut.index[feed.id.node], {source}, 1});
  }
}

Region::Region(Region& outer, Context context, Captures& captures)
    : cut_(outer.cut_), outer_(&outer), context_(std::move(context)), captures_(&captures) {}

void Region::import(const std::vector<uint32_t>& roots) {
  if (outer_ || !cut_.prefix.empty()) {
    if (++cut_.scope.nested_nodes > kMaxNestedNodes) {
      fail("its branches and loops have too many nodes: the limit is {}", kMaxNestedNodes);
    }
  }
  Schedule(*this, roots).for_each([&](const std::vector<uint32_t>& nodes) {
    cut_.scope.nested_nodes += outer_ || !cut_.prefix.empty();
    const FlowOp op = cut_.contexts.flow_op(nodes[0]);
    op == FlowOp::Merge || op == FlowOp::Exit ? import_joins(nodes) : import_node(nodes[0]);
  });
}

const Outlets* Region::outputs_of(uint32_t node) const {
  const auto found = outputs_.find(node);
  return found == outputs_.end() ? nullptr : &found->second;
}

bool Region::holds(const Context& context) const { return std::ranges::includes(context_, context); }

Region::Place Region::place_of(uint32_t node) const {
  const Context& context = cut_.contexts.of_node(node);
  if (!cut_.needed[node] || outputs_.contains(node) || (outer_ && outer_->holds(context))) return Place::Outside;
  return holds(context) ? Place::Here : Place::Inside;
}

bool Region::is_decided_switch(uint32_t node) const {
  return cut_.contexts.flow_op(node) == FlowOp::Switch && holds({cut_.contexts.guard({node, 1})});
}

Outlet Region::outlet_of(TensorId tensor) {
  if (const auto source = fed_.find(tensor); source != fed_.end()) return source->second;
  const Outlets* outputs = outputs_of(tensor.node);
  if (!outputs && outer_) return capture(outer_->outlet_of(tensor));
  if (!outputs && cut_.needed[tensor.node]) {
    fail("it needs '{}', in control flow that is not nested as conditionals and while loops are",
         cut_.index.name_of(tensor));
  }
  if (const size_t count = outputs ? outputs->size() : 1; tensor.port >= count) {
    fail("there is no '{}': that node has {}", cut_.index.name_of(tensor), counted(int64_t(count), "output"));
  }
  return outputs->at(tensor.port);
}

Outlet Region::capture(Outlet outer) {
  const auto [inner, is_new] = captured_.try_emplace(outer);
  if (!is_new) return inner->second;
  const Node& node = outer_->result.graph.node(outer);
  // Importers look at constants, such as the handles of variables.
  if (node.as<Const>()) return inner->second = {result.graph.add_node(node.name, node.op, {}, node.origins)};
  if (const auto* read = node.as<ops::ReadVariable>(); read && read->is_reference) {
    return inner->second = {result.graph.add_node(node.name, node.op, {capture(node.inputs[0])}, node.origins)};
  }
  return inner->second = {result.graph.add_node(tensor_name(node.name, outer.port), make_op<Source>(), {})};
}

void Region::import_node(uint32_t id) {
  const GraphIndex::Entry& entry = cut_.index[id];
  Outlets inputs;
  try {
    for (const TensorId input : entry.inputs) {
      inputs.push_back(!inputs.empty() && is_decided_switch(id) ? inputs[0] : outlet_of(input));
    }
  } catch (Error& error) {
    error.node = cut_.name_of(id);
    error.op = entry.op;
    throw;
  }
  import_node(id, std::move(inputs));
}

void Region::import_node(uint32_t id, Outlets inputs, const std::string& fault) {
  const GraphIndex::Entry& entry = cut_.index[id];
  const auto origin = std::make_shared<const Origin>(Origin{cut_.name_of(id), std::string(entry.op)});
  Import node(cut_.scope, result.graph, *entry.def, origin, std::move(inputs));
  const Registry::Entry* importer = registry().find(entry.is_inlined_call ? "IdentityN" : entry.op);
  if (!importer && cut_.index.library().has(entry.op)) importer = registry().find("PartitionedCall");
  const auto opaque = [&](const std::string& reason) {
    const Purity purity = entry.is_awaited ? Purity::Effect : Purity::Varying;
    return node.emit(make_op<Opaque>(std::string(entry.op), reason, cut_.ports_used(id), purity));
  };
  Outlets outputs;
  try {
    if (cut_.contexts.passes_predicate(id)) importer = registry().find("Enter");  // an If reads what lies behind it
    outputs = importer && fault.empty() ? run_importer(cut_.index, id, *importer, node) : opaque(fault);
  } catch (const Error& error) {
    outputs = opaque(error.node.empty() ? error.what() : error.message());
  }

  // A tensor in a loop has many values, and a port of a Switch may have none, so neither gets a label.
  const FlowOp op = cut_.contexts.flow_op(id);
  const bool is_labelled = cut_.prefix.empty() && op != FlowOp::Switch && op != FlowOp::Enter &&
                           !std::ranges::count(context_, Guard::Kind::InFrame, &Guard::kind);
  for (uint32_t port = 0; port < outputs.size(); ++port) {
    if (cut_.fed.contains({id, port})) {
      outputs[port] = outlet_of({id, port});
    } else if (is_labelled) {
      result.graph.add_label(outputs[port], tensor_name(entry.name, port));
    }
  }
  if (!outer_)
    result.nodes.push_back({&entry, outputs, std::min(outputs.size(), importer ? importer->results : SIZE_MAX)});
  outputs_[id] = std::move(outputs);
}

}  // namespace tract::tf
