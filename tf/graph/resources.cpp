#include "tf/graph/resources.h"

#include <algorithm>
#include <filesystem>

#include "core/graph/analysis.h"
#include "core/graph/leaves.h"
#include "core/ops/array/view.h"
#include "core/ops/state/variable.h"
#include "core/runtime/runner.h"
#include "tf/graph/files/checkpoint.h"
#include "tf/graph/ops/tables.h"

namespace tract::tf {
namespace {

std::vector<Fetch> as_targets(const std::vector<uint32_t>& nodes, const GraphIndex& index) {
  std::vector<Fetch> targets;
  for (const uint32_t node : nodes) targets.push_back({index.name_of({node}), {node}, true});
  return targets;
}

// What the init op waits for, behind any NoOps.
std::vector<uint32_t> parts_of(uint32_t init_node, const GraphIndex& index) {
  std::vector<uint32_t> parts, found = {init_node};
  std::set<uint32_t> seen;
  for (size_t next = 0; next < found.size(); ++next) {
    const GraphIndex::Entry& entry = index[found[next]];
    if (!seen.insert(found[next]).second) continue;
    if (entry.op != "NoOp") parts.push_back(found[next]);
    if (entry.op == "NoOp") found.insert(found.end(), entry.control_inputs.begin(), entry.control_inputs.end());
  }
  return parts;
}

// A graph that names no init op may still hold the nodes that fill its tables.
std::vector<uint32_t> initialisers(const GraphFile& file) {
  if (file.init_node) return parts_of(*file.init_node, *file.index);
  std::vector<uint32_t> nodes;
  for (uint32_t node = 0; node < file.index->size(); ++node) {
    const GraphIndex::Entry& entry = (*file.index)[node];
    if (entry.op.starts_with("InitializeTable") ||
        (entry.op.starts_with("LookupTableImport") && !entry.name.starts_with("save"))) {
      nodes.push_back(node);
    }
  }
  return nodes;
}

}  // namespace

Resources::Resources(const GraphFile& file, const std::vector<bool>& needed) : Resources(file, needed, true) {}

Resources::Resources(const GraphFile& file, const std::vector<bool>& needed, bool may_initialise)
    : file_(file), names_(file) {
  UsedResources used = used_resources(file, needed);
  if (used.all.empty()) return;
  assigned_ = std::move(used.assigned);
  restore(used.all);
  if (may_initialise) initialise();
}

void Resources::restore(const std::set<std::string>& names) {
  if (file_.checkpoint.empty()) {
    problem_ = "the graph is not frozen; give its checkpoint with --checkpoint PREFIX";
    return;
  }
  if (std::error_code ignored; !std::filesystem::exists(file_.checkpoint + ".index", ignored)) {
    problem_ =
        std::filesystem::is_regular_file(file_.checkpoint, ignored)
            ? fmt::format("'{}' is a checkpoint in the format from before TensorFlow 0.12; restore and save it again",
                          file_.checkpoint)
            : fmt::format("the checkpoint '{}.index' is missing; put it there, or give --checkpoint PREFIX",
                          file_.checkpoint);
    return;
  }
  problem_ = fmt::format("the checkpoint '{}' does not hold it", file_.checkpoint);
  Checkpoint checkpoint(file_.checkpoint);
  const std::map<std::string, SavedAs> saved = saved_variables(
      file_, file_.restore_node ? needed_nodes(*file_.index, {}, as_targets({*file_.restore_node}, *file_.index))
                                : std::vector<bool>(file_.index->size(), true));
  for (const std::string& name : names) {
    if (const auto found = saved.find(name); found != saved.end()) {
      const auto& [key, slice, table_values] = found->second;
      const Tensor value = checkpoint.read(key, slice);
      if (table_values.empty()) values_[name] = value;
      if (!table_values.empty()) saved_tables_[name] = {value, checkpoint.read(table_values)};
    } else if (saved.empty() && checkpoint.has(name)) {  // with no saver in the graph, TensorFlow goes by names too
      values_[name] = checkpoint.read(name);
    }
  }
}

// A table that cannot be filled matters only to the outputs that read it, so after a failure each is tried alone.
void Resources::initialise() {
  constexpr size_t kMaxRetriedNodes = 20'000'000;  // each try walks the whole graph
  const std::vector<uint32_t> nodes = initialisers(file_);
  const std::optional<std::string> fault = run_initialisers(nodes);
  if (!fault) return;
  if (nodes.size() * file_.index->size() > kMaxRetriedNodes) {
    problem_ = "the model's init op fails: " + *fault;
    return;
  }
  for (const uint32_t node : nodes) {
    const std::optional<std::string> own = run_initialisers({node});
    if (!own) continue;
    const std::vector<bool> needed = needed_nodes(*file_.index, {}, as_targets({node}, *file_.index));
    for (const std::string& name : used_resources(file_, needed).assigned)
      faults_[name] = "its initialiser fails: " + *own;
  }
}

std::optional<std::string> Resources::run_initialisers(const std::vector<uint32_t>& nodes) {
  const std::vector<Fetch> targets = as_targets(nodes, *file_.index);
  std::vector<Feed> feeds;
  Tensors paths;
  for (const auto& [name, id] : file_.assets) {
    feeds.push_back({name, id, Fact(Type::String, Dims{})});
    paths.push_back(Tensor::scalar(name));
  }
  const std::vector<bool> needed = needed_nodes(*file_.index, feeds, targets);
  try {
    Resources resources(file_, needed, false);
    if (!resources.has_assigned()) return std::nullopt;
    VerbatimNodes unused;
    Scope scope{file_, unused};
    scope.resources = &resources;
    Graph graph = import_graph(*file_.index, feeds, targets, scope).graph;
    graph.set_outputs({});
    analyse(graph);
    Session session;
    Runner(std::move(graph), {}, session).run(paths);
    for (auto& [name, value] : session.variables) values_[name] = std::move(value);
  } catch (const Error& error) {
    return error.message();
  }
  return std::nullopt;
}

Tensor Resources::handle(const Import& maker, const Fact& declared) {
  const std::string node = names_.of(maker.node, maker.origin->name);
  Tensor& handle = handles_[node];
  if (handle) return handle;
  makers_[node] = &maker.node;
  if (const auto saved = saved_tables_.find(node); saved != saved_tables_.end() && !values_.contains(node)) {
    values_[node] = table_made_by(maker, saved->second.first, saved->second.second);
  } else if (maker.origin->op.starts_with("Mutable") && assigned_.contains(node) && !file_.restore_node &&
             !values_.contains(node)) {
    values_[node] = table_made_by(maker);
  }
  auto variable = std::make_shared<ops::Variable>();
  variable->name = node;
  variable->fact = declared;
  variable->is_assigned = assigned_.contains(node);
  if (const auto found = values_.find(node); found != values_.end()) {
    variable->initial = found->second;
    Fact saved = Fact::like(found->second);
    try {
      Solver().equals(Port(&saved), declared);
    } catch (const Conflict&) {
      fail("it is {}, and the checkpoint '{}' holds {}", declared.to_string(), file_.checkpoint,
           Fact::like(found->second).to_string());
    }
  } else {
    const std::string& problem = faults_.contains(node) ? faults_[node] : problem_;
    variable->problem =
        fmt::format("'{}' has no value: {}", node, problem.empty() ? "nothing initialises it" : problem);
  }
  return handle = Tensor::scalar<Handle>(std::move(variable));
}

Outlet resource_handle(Import& node, const Fact& declared) {
  if (!node.scope.resources) fail("its value is not loaded here");
  return node.constant(node.scope.resources->handle(node, declared));
}

const ops::Variable* resource_behind(const Import& node, Outlet handle) {
  while (node.producer(handle).as<ops::Identity>()) handle = node.producer(handle).inputs[0];  // as out of a call
  return ops::Variable::behind(node.fact(handle));
}

Outlet read_resource(Import& node, Outlet handle, Type type, bool as_reference) {
  const ops::Variable* variable = resource_behind(node, handle);
  if (!variable || variable->is_assigned) {
    const bool may_change = !node.scope.resources || node.scope.resources->has_assigned();
    return node.add(make_op<ops::ReadVariable>(type, may_change ? Purity::Varying : Purity::Pure, as_reference),
                    {handle});
  }
  if (variable->initial) return node.constant(variable->initial);
  const Outlet missing = node.add(make_op<Opaque>(node.origin->op, variable->problem, 1, Purity::Varying), {});
  return node.add(make_op<ops::Ensure>(variable->fact), {missing});
}

void write_resource(Import& node, Outlet handle, Outlet value) {
  node.add_all(make_op<ops::WriteVariable>(), {handle, value});
}

}  // namespace tract::tf
