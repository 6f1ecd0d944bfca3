#include "core/graph/patch.h"

#include <algorithm>

#include "core/graph/find_near.h"
#include "core/graph/infer.h"
#include "core/graph/leaves.h"

namespace tract {
namespace {

// Keeps a long chain of merges linear in time. No fusion does the work of this many nodes.
constexpr size_t kMaxOrigins = 64;
// A change to a tensor that many nodes read, such as a shared constant, seldom helps them all.
constexpr size_t kMaxWoken = 16;

void merge_origins(Origins& into, const Origins& more) {
  for (const auto& origin : more) {
    if (into.size() < kMaxOrigins && !std::ranges::count(into, origin)) into.push_back(origin);
  }
}

/// The nodes that a patch replaces or leaves unread. Their names and origins pass to the nodes that it adds.
class Legacy {
 public:
  explicit Legacy(bool has_heirs) : has_heirs_(has_heirs) {}

  void add(NodeId id, const Node& node) {
    if (!has_heirs_ || node.inputs.empty() || gone_.size() == kMaxOrigins || std::ranges::count(gone_, id, &Gone::id))
      return;
    gone_.push_back({id, node.op, node.name, node.origins});
  }

  /// An op that was only moved keeps its own. The other heirs share what is left.
  void bequeath(const std::vector<Node*>& heirs) {
    std::vector<Node*> others;
    Origins all, rest;
    for (Node* heir : heirs) {
      const auto same = std::ranges::find(gone_, heir->op, &Gone::op);
      if (same == gone_.end()) {
        others.push_back(heir);
        continue;
      }
      heir->name = same->name;
      heir->origins = same->origins;
      same->op = nullptr;
    }
    for (const Gone& gone : gone_) {
      merge_origins(all, gone.origins);
      if (gone.op) merge_origins(rest, gone.origins);
    }
    for (Node* heir : others) heir->origins = rest.empty() ? all : rest;
    if (others.empty() && !heirs.empty()) merge_origins(heirs.back()->origins, rest);
  }

 private:
  struct Gone {
    NodeId id;
    OpPtr op;
    std::string name;
    Origins origins;
  };
  bool has_heirs_;
  std::vector<Gone> gone_;
};

template <class T>
void move_all(std::vector<T>& from, std::vector<T>& to) {
  if (from.size() > to.size()) std::swap(from, to);
  std::ranges::move(from, std::back_inserter(to));
  from.clear();
}

}  // namespace

Patch::Patch(const Graph& graph) : graph_(&graph) {}
Patch::Patch(Patch&&) noexcept = default;
Patch& Patch::operator=(Patch&&) noexcept = default;
Patch::~Patch() = default;

Outlets Patch::add_all(OpPtr op, Outlets inputs) {
  Facts facts = infer(*op, inputs.size(), [&](size_t slot) -> const Fact& { return fact(inputs[slot]); });
  const auto id = NodeId(graph_->size() + nodes_.size());
  constexpr size_t kUsualNodes = 4;
  nodes_.reserve(kUsualNodes);
  Node& node = nodes_.emplace_back();
  node.op = std::move(op);
  node.inputs = std::move(inputs);
  node.outputs.resize(facts.size());
  Outlets outlets(facts.size());
  for (uint32_t port = 0; port < facts.size(); ++port) {
    node.outputs[port].fact = std::move(facts[port]);
    outlets[port] = {id, port};
  }
  return outlets;
}

const Fact& Patch::fact(Outlet outlet) const {
  if (outlet.node < graph_->size()) return graph_->fact(outlet);
  return nodes_[outlet.node - graph_->size()].outputs[outlet.port].fact;
}

Outlets Patch::inline_graph(const Graph& body, const Outlets& inputs) {
  std::vector<Outlets> copies(body.size());
  for (size_t i = 0; i < body.inputs().size(); ++i) copies[body.inputs()[i].outlet.node] = {inputs.at(i)};
  for (const NodeId id : body.order()) {
    const Node& original = body.node(id);
    if (original.as<Source>()) continue;
    Outlets operands;
    for (const Outlet input : original.inputs) operands.push_back(copies[input.node][input.port]);
    try {
      copies[id] = add_all(original.op, std::move(operands));
    } catch (Error& error) {
      original.blame(error);
      throw;
    }
    Node& copy = nodes_.back();
    copy.name = original.name;
    copy.origins = original.origins;
    for (size_t port = 0; port < copy.outputs.size(); ++port) copy.outputs[port].labels = original.outputs[port].labels;
  }
  Outlets results;
  for (const NamedOutlet& end : body.outputs()) results.push_back(copies[end.outlet.node][end.outlet.port]);
  return results;
}

void Patch::replace(Outlet old, Outlet by) {
  if (old != by) replacements_.emplace_back(old, by);
}

void Patch::remove(NodeId id) { removals_.push_back(id); }

std::vector<NodeId> Patch::apply(Graph& graph) && {
  const auto first_new = NodeId(graph.size());
  const size_t old_sequence = graph.sequence_.size();
  const bool has_heirs = std::ranges::any_of(nodes_, [](const Node& node) { return !node.inputs.empty(); });
  constexpr size_t kUsualReach = 16;
  std::vector<NodeId> touched, dying;
  touched.reserve(kUsualReach);
  dying.reserve(kUsualReach);
  dying = removals_;
  graph.is_compact_ = false;
  for (Node& node : nodes_) touched.push_back(graph.append(std::move(node)));
  for (const auto& [old, by] : replacements_) dying.push_back(old.node);
  if (dying.empty()) return touched;
  const NodeId root = dying[0];
  const std::string& full_name = graph.node(root).name;
  const std::string root_name = !nodes_.empty() ? full_name.substr(0, full_name.find('.')) : "";

  if (graph.sequence_.size() > old_sequence) {
    const auto added = graph.sequence_.begin() + ptrdiff_t(old_sequence);
    std::rotate(std::find(graph.sequence_.begin(), added, root), added, graph.sequence_.end());
  }

  Legacy legacy(has_heirs);
  for (const auto& [old, by] : replacements_) {
    Output &from = graph.mutable_output(old), &to = graph.mutable_output(by);
    std::vector<NodeId> staying;
    for (const NodeId reader : from.readers) {
      if (reader >= first_new || reader == by.node) {
        staying.push_back(reader);
        continue;
      }
      find_near_last(graph.nodes_[reader].inputs, old) = by;
      to.readers.push_back(reader);
      touched.push_back(reader);
    }
    from.readers = std::move(staying);
    for (size_t i = 0; from.fetches > 0; ++i) {
      if (graph.outputs_[i].outlet != old) continue;
      graph.outputs_[i].outlet = by;
      --from.fetches;
      ++to.fetches;
    }
    move_all(from.labels, to.labels);
    if (!to.fact.value || !from.fact.value)
      Solver().equals(Port(&to.fact), from.fact);  // its readers may have taught it more
    if (graph.nodes_[by.node].name.empty()) graph.nodes_[by.node].name = graph.node(old).name;
    legacy.add(old.node, graph.node(old));
    touched.push_back(by.node);
  }

  for (NodeId id = first_new; id < graph.size(); ++id) dying.push_back(id);
  while (!dying.empty()) {
    const NodeId id = dying.back();
    dying.pop_back();
    Node& node = graph.nodes_[id];
    const auto is_used = [](const Output& output) { return !output.readers.empty() || output.fetches > 0; };
    if (!node.op || node.as<Source>() || std::ranges::any_of(node.outputs, is_used)) continue;
    if (node.op->purity() == Purity::Effect && !std::ranges::count(removals_, id)) continue;
    legacy.add(id, node);
    for (const Outlet input : node.inputs) {
      graph.drop_reader(input, id);
      dying.push_back(input.node);
      touched.push_back(input.node);
      const std::vector<NodeId>& siblings = graph.output(input).readers;
      if (siblings.size() <= kMaxWoken) touched.insert(touched.end(), siblings.begin(), siblings.end());
    }
    node = Node();
  }

  std::vector<Node*> heirs;
  for (NodeId id = first_new; id < graph.size(); ++id) {
    Node& node = graph.nodes_[id];
    if (!node.op) continue;
    if (node.name.empty()) node.name = root_name + '.' + node.op->name();
    if (node.origins.empty() && !node.inputs.empty()) heirs.push_back(&node);
  }
  legacy.bequeath(heirs);
  return touched;
}

}  // namespace tract
