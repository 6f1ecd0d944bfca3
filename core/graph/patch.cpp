#include "core/graph/patch.h"

#include <algorithm>
#include <cctype>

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

/// Passes the names and origins of the nodes that a patch replaces or removes on to the nodes that it adds.
class OriginTransfer {
 public:
  /// Most patches only add constants, which take no origins. Nothing is recorded for those.
  explicit OriginTransfer(bool is_needed) : is_needed_(is_needed) {}

  void take_from(NodeId id, const Node& node) {
    if (!is_needed_ || node.inputs.empty() || old_nodes_.size() == kMaxOrigins) return;
    if (!std::ranges::count(old_nodes_, id, &OldNode::id)) old_nodes_.push_back({id, node.op, node.name, node.origins});
  }

  /// A node whose op was only moved keeps its name and origins. The other new nodes share the remaining origins.
  void give_to(const std::vector<Node*>& new_nodes) {
    std::vector<Node*> others;
    for (Node* node : new_nodes) {
      const auto same = std::ranges::find(old_nodes_, node->op, &OldNode::op);
      if (same == old_nodes_.end()) {
        others.push_back(node);
        continue;
      }
      node->name = same->name;
      node->origins = same->origins;
      same->op = nullptr;
    }
    Origins all, remaining;
    for (const OldNode& old : old_nodes_) {
      merge_origins(all, old.origins);
      if (old.op) merge_origins(remaining, old.origins);
    }
    for (Node* node : others) node->origins = remaining.empty() ? all : remaining;
    if (others.empty() && !new_nodes.empty()) merge_origins(new_nodes.back()->origins, remaining);
  }

 private:
  struct OldNode {
    NodeId id;
    /// Null once a new node has taken its name.
    OpPtr op;
    std::string name;
    Origins origins;
  };
  bool is_needed_;
  std::vector<OldNode> old_nodes_;
};

// Without the ".Op" that an earlier patch added. Other dots, as in "layers.0/dense", are the model's own.
std::string stem_of(const std::string& name) {
  size_t dot = name.find('.', name.rfind('/') + 1);
  while (dot != std::string::npos && !std::isupper(uint8_t(name[dot + 1]))) dot = name.find('.', dot + 1);
  return name.substr(0, dot);
}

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

/// The steps of `Patch::apply`, and what they share.
class Patch::Application {
 public:
  Application(Patch& patch, Graph& graph)
      : patch_(patch),
        graph_(graph),
        first_new_(NodeId(graph.size())),
        origins_(std::ranges::any_of(patch.nodes_, [](const Node& node) { return !node.inputs.empty(); })) {
    touched_.reserve(kUsualReach);
  }

  std::vector<NodeId> run() && {
    const size_t old_sequence_size = graph_.sequence_.size();
    append_nodes();
    if (patch_.removals_.empty() && patch_.replacements_.empty()) return std::move(touched_);
    // The new nodes take their place in the sequence, and the stem of their names, from this one.
    const NodeId root = patch_.removals_.empty() ? patch_.replacements_[0].first.node : patch_.removals_[0];
    const std::string& root_name = graph_.node(root).name;
    const std::string stem = patch_.nodes_.empty() ? "" : stem_of(root_name);
    move_new_impure_nodes_before(root, old_sequence_size);
    for (const auto& [old, by] : patch_.replacements_) replace(old, by);
    remove_dead_nodes();
    name_new_nodes(stem);
    return std::move(touched_);
  }

 private:
  static constexpr size_t kUsualReach = 16;

  void append_nodes() {
    graph_.is_compact_ = false;
    for (Node& node : patch_.nodes_) touched_.push_back(graph_.append(std::move(node)));
  }

  void move_new_impure_nodes_before(NodeId root, size_t old_sequence_size) {
    std::vector<NodeId>& sequence = graph_.sequence_;
    const auto added = sequence.begin() + ptrdiff_t(old_sequence_size);
    if (added != sequence.end()) std::rotate(std::find(sequence.begin(), added, root), added, sequence.end());
  }

  void replace(Outlet old, Outlet by) {
    redirect_readers(old, by);
    redirect_graph_outputs(old, by);
    Output &from = graph_.mutable_output(old), &to = graph_.mutable_output(by);
    move_all(from.labels, to.labels);
    // Analysis may have learnt more of the old outlet from its readers.
    if (!to.fact.value || !from.fact.value) Solver().equals(Port(&to.fact), from.fact);
    if (graph_.node(by).name.empty()) graph_.nodes_[by.node].name = graph_.node(old).name;
    origins_.take_from(old.node, graph_.node(old));
    touched_.push_back(by.node);
  }

  void redirect_readers(Outlet old, Outlet by) {
    Output &from = graph_.mutable_output(old), &to = graph_.mutable_output(by);
    std::vector<NodeId> staying;
    for (const NodeId reader : from.readers) {
      if (reader >= first_new_ || reader == by.node) {
        staying.push_back(reader);
        continue;
      }
      find_near_last(graph_.nodes_[reader].inputs, old) = by;
      to.readers.push_back(reader);
      touched_.push_back(reader);
    }
    from.readers = std::move(staying);
  }

  void redirect_graph_outputs(Outlet old, Outlet by) {
    Output &from = graph_.mutable_output(old), &to = graph_.mutable_output(by);
    for (size_t i = 0; from.fetches > 0; ++i) {
      if (graph_.outputs_[i].outlet != old) continue;
      graph_.outputs_[i].outlet = by;
      --from.fetches;
      ++to.fetches;
    }
  }

  bool is_dead(NodeId id) const {
    const Node& node = graph_.node(id);
    const auto is_used = [](const Output& output) { return !output.readers.empty() || output.fetches > 0; };
    if (!node.op || node.as<Source>() || std::ranges::any_of(node.outputs, is_used)) return false;
    return node.op->purity() != Purity::Effect || std::ranges::count(patch_.removals_, id) > 0;
  }

  // Starts from the nodes that the patch names or adds, and goes upstream.
  void remove_dead_nodes() {
    std::vector<NodeId> candidates;
    candidates.reserve(kUsualReach);
    candidates = patch_.removals_;
    for (const auto& [old, by] : patch_.replacements_) candidates.push_back(old.node);
    for (NodeId id = first_new_; id < graph_.size(); ++id) candidates.push_back(id);
    while (!candidates.empty()) {
      const NodeId id = candidates.back();
      candidates.pop_back();
      if (!is_dead(id)) continue;
      Node& node = graph_.nodes_[id];
      origins_.take_from(id, node);
      for (const Outlet input : node.inputs) {
        graph_.drop_reader(input, id);
        candidates.push_back(input.node);
        touched_.push_back(input.node);
        const std::vector<NodeId>& siblings = graph_.output(input).readers;
        if (siblings.size() <= kMaxWoken) touched_.insert(touched_.end(), siblings.begin(), siblings.end());
      }
      node = Node();
    }
  }

  void name_new_nodes(const std::string& stem) {
    std::vector<Node*> without_origins;
    for (NodeId id = first_new_; id < graph_.size(); ++id) {
      Node& node = graph_.nodes_[id];
      if (!node.op) continue;
      if (node.name.empty()) node.name = stem + '.' + node.op->name();
      if (node.origins.empty() && !node.inputs.empty()) without_origins.push_back(&node);
    }
    origins_.give_to(without_origins);
  }

  Patch& patch_;
  Graph& graph_;
  const NodeId first_new_;
  OriginTransfer origins_;
  std::vector<NodeId> touched_;
};

std::vector<NodeId> Patch::apply(Graph& graph) && { return Application(*this, graph).run(); }

}  // namespace tract
