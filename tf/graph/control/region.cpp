#include "tf/graph/control/region.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/control/assertion.h"
#include "core/control/region_op.h"
#include "core/graph/leaves.h"
#include "core/ops/state/variable.h"
#include "tf/graph/advice/foreign_ops.h"
#include "tf/graph/control/body_nodes.h"
#include "tf/graph/control/function_library.h"
#include "tf/graph/control/overwrites.h"
#include "tf/graph/export/op_signature.h"

namespace tract::tf {
namespace {

// Bodies that are not shared are imported for each op that holds them, so a small file could otherwise take forever.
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
  if (entry.is_in_function && !entry.is_inlined_call && outputs.size() > 1 && !find_signature(entry.op)) {
    fail("a function reads its outputs by names, which tract does not know for this op");
  }
  return outputs;
}

// A node that only a control edge needs still has to run, since it may fail. Effects run anyway, and reads cannot fail.
void await_results(const Graph& graph, Import& node, const Outlets& results) {
  for (const Outlet result : results) {
    const Outlet computed = ops::skip_identities(graph, result);
    const Node& producer = graph.node(computed);
    const bool is_effect = producer.op->purity() == Purity::Effect;
    if (producer.inputs.empty() || is_effect || producer.as<ops::ReadVariable>() || producer.as<Opaque>()) continue;
    node.add_all(make_op<ops::Await>(), {computed});
  }
}

}  // namespace

Subgraph::Subgraph(const GraphIndex& index, const std::vector<Feed>& feeds, const std::vector<Fetch>& fetches,
                   Scope& scope, std::string prefix, std::optional<uint32_t> first_node)
    : index(index),
      scope(scope),
      prefix(std::move(prefix)),
      first_node(first_node),
      fed(ids_of(feeds)),
      needed(needed_nodes(index, feeds, fetches)),
      contexts(index, needed, fed),
      is_read_(index.size()) {
  for (uint32_t node = 0; node < index.size(); ++node) {
    if (!needed[node]) continue;
    for (const TensorId input : index[node].inputs) is_read_[input.node] = true;
  }
  for (const Fetch& fetch : fetches) {
    if (!fetch.name.empty()) is_read_[fetch.id.node] = true;
    ports_fetched_[fetch.id.node] = std::max(ports_fetched_[fetch.id.node], fetch.id.port + 1);
  }
  check_fetches_are_intact(*this, fetches);
}

void Subgraph::for_each_producer(uint32_t node, FunctionRef<void(uint32_t)> visit) const {
  for (const TensorId input : index[node].inputs) {
    if (needed[input.node] && !fed.contains(input)) visit(input.node);
  }
  for (const uint32_t input : index[node].control_inputs) {
    if (needed[input]) visit(input);
  }
}

std::string Subgraph::name_of(uint32_t node) const { return name_in_body(prefix, index[node].name); }

uint32_t Subgraph::ports_used(uint32_t node) const {
  const auto fetched = ports_fetched_.find(node);
  return std::max(index[node].ports_read, fetched == ports_fetched_.end() ? 0 : fetched->second);
}

RegionImporter::RegionImporter(const Subgraph& subgraph, const std::vector<Feed>& feeds) : subgraph_(subgraph) {
  for (const Feed& feed : feeds) {
    const Outlet source = result.graph.add_input(feed.name, feed.fact);
    fed_.emplace(feed.id, source);
    if (subgraph.prefix.empty()) result.graph.add_label(source, subgraph.index.name_of(feed.id));
    if (!subgraph.prefix.empty()) add_body_label(source, feed.id);
    if (!subgraph.needed[feed.id.node] && feed.id.port == 0)
      result.nodes.push_back({&subgraph.index[feed.id.node], {source}, 1});
  }
}

RegionImporter::RegionImporter(RegionImporter& outer, Context context, Captures& captures)
    : subgraph_(outer.subgraph_), outer_(&outer), context_(std::move(context)), captures_(&captures) {}

void RegionImporter::import(const std::vector<uint32_t>& roots) {
  if (outer_ || !subgraph_.prefix.empty()) {
    if (++subgraph_.scope.nested_nodes > kMaxNestedNodes) {
      fail("its branches and loops have too many nodes: the limit is {}", kMaxNestedNodes);
    }
  }
  if (!outer_ && subgraph_.contexts.is_straight()) {  // then the roots are all the nodes, in order
    if (!subgraph_.prefix.empty()) subgraph_.scope.nested_nodes += roots.size();
    result.graph.reserve(roots.size() * 9 / 8);
    result.nodes.reserve(result.nodes.size() + roots.size());
    outputs_.reserve(roots.size());
    for (const uint32_t root : roots) import_node(root);
    return;
  }
  for (const std::vector<uint32_t>& nodes : import_order(roots)) {
    subgraph_.scope.nested_nodes += outer_ || !subgraph_.prefix.empty();
    const FlowOp op = subgraph_.contexts.flow_op(nodes[0]);
    op == FlowOp::Merge || op == FlowOp::Exit ? import_joins(nodes) : import_node(nodes[0]);
  }
}

const Outlets* RegionImporter::outputs_of(uint32_t node) const {
  const auto found = outputs_.find(node);
  return found == outputs_.end() ? nullptr : &found->second;
}

bool RegionImporter::holds(const Context& context) const { return std::ranges::includes(context_, context); }

RegionImporter::Place RegionImporter::place_of(uint32_t node) const {
  const Context& context = subgraph_.contexts.of_node(node);
  if (!subgraph_.needed[node] || outputs_.contains(node) || (outer_ && outer_->holds(context))) return Place::Outside;
  return holds(context) ? Place::Here : Place::Inside;
}

bool RegionImporter::is_decided_switch(uint32_t node) const {
  return subgraph_.contexts.flow_op(node) == FlowOp::Switch && holds({subgraph_.contexts.guard({node, 1})});
}

Outlet RegionImporter::outlet_of(TensorId tensor) {
  if (const auto source = fed_.find(tensor); source != fed_.end()) return source->second;
  const Outlets* outputs = outputs_of(tensor.node);
  if (!outputs && outer_) return capture(outer_->outlet_of(tensor));
  if (!outputs && subgraph_.needed[tensor.node]) {
    fail("it needs '{}', in control flow that is not nested as conditionals and while loops are",
         subgraph_.index.name_of(tensor));
  }
  if (const size_t count = outputs ? outputs->size() : 1; tensor.port >= count) {
    fail("there is no '{}': that node has {}", subgraph_.index.name_of(tensor), counted(int64_t(count), "output"));
  }
  return outputs->at(tensor.port);
}

Outlet RegionImporter::capture(Outlet outer) {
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

void RegionImporter::add_body_label(Outlet outlet, TensorId tensor) {
  if (!subgraph_.first_node) return;
  tensor.node += *subgraph_.first_node;
  result.graph.add_label(outlet, body_label(subgraph_.scope.file.index->name_of(tensor)));
}

void RegionImporter::import_node(uint32_t id) {
  const GraphIndex::Entry& entry = subgraph_.index[id];
  Outlets inputs;
  inputs.reserve(entry.inputs.size());
  try {
    for (const TensorId input : entry.inputs) {
      inputs.push_back(!inputs.empty() && is_decided_switch(id) ? inputs[0] : outlet_of(input));
    }
  } catch (Error& error) {
    error.node = subgraph_.name_of(id);
    error.op = entry.op;
    throw;
  }
  import_node(id, std::move(inputs));
}

void RegionImporter::import_node(uint32_t id, Outlets inputs, const std::string& fault) {
  const GraphIndex::Entry& entry = subgraph_.index[id];
  const auto origin = std::make_shared<const Origin>(Origin{subgraph_.name_of(id), std::string(entry.op)});
  Import node(subgraph_.scope, result.graph, *entry.def, origin, std::move(inputs));
  const Registry::Entry* importer = registry().find(entry.is_inlined_call ? "IdentityN" : entry.op);
  if (!importer && subgraph_.index.library().has(entry.op)) importer = registry().find("PartitionedCall");
  const auto opaque = [&](const std::string& reason) {
    const Purity purity = entry.is_awaited ? Purity::Effect : Purity::Varying;
    return node.emit(make_op<Opaque>(std::string(entry.op), reason, subgraph_.ports_used(id), purity));
  };
  subgraph_.scope.importing = subgraph_.first_node ? std::optional(*subgraph_.first_node + id) : std::nullopt;
  Outlets outputs;
  try {
    check_overwrite(subgraph_, id);
    if (subgraph_.contexts.passes_predicate(id))
      importer = registry().find("Enter");  // an If reads what lies behind it
    outputs = importer && fault.empty() ? run_importer(subgraph_.index, id, *importer, node)
                                        : opaque(fault.empty() ? explain_foreign_op(entry.op) : fault);
  } catch (const Error& error) {
    outputs = opaque(error.node.empty() ? error.what() : error.message());
  }

  // A tensor in a loop has many values, and a port of a Switch may have none, so neither gets a plain label.
  const FlowOp op = subgraph_.contexts.flow_op(id);
  const bool is_labelled = subgraph_.prefix.empty() && op != FlowOp::Switch && op != FlowOp::Enter &&
                           !std::ranges::count(context_, Guard::Kind::InFrame, &Guard::kind);
  for (uint32_t port = 0; port < outputs.size(); ++port) {
    if (subgraph_.fed.contains({id, port})) {
      outputs[port] = outlet_of({id, port});
    } else if (is_labelled) {
      result.graph.add_label(outputs[port], tensor_name(entry.name, port));
    } else if (op == FlowOp::Switch ? outer_ && holds({subgraph_.contexts.guard({id, port})}) : op != FlowOp::Enter) {
      add_body_label(outputs[port], {id, port});
    }
  }
  // A check has to run even if, after the passes, its readers need only its shape.
  if (!subgraph_.is_read(id) || entry.op.starts_with("CheckNumerics")) await_results(result.graph, node, outputs);
  if (!outer_)
    result.nodes.push_back({&entry, outputs, std::min(outputs.size(), importer ? importer->results : SIZE_MAX)});
  outputs_[id] = std::move(outputs);
}

}  // namespace tract::tf
