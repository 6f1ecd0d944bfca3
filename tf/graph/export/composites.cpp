#include "tf/graph/export/composites.h"

#include <algorithm>
#include <set>

#include "core/graph/leaves.h"
#include "core/graph/patch.h"
#include "tf/graph/attrs.h"
#include "tf/graph/control/overwrites.h"
#include "tf/graph/export/op_signature.h"

namespace tract::tf {
namespace {

// By-products, such as batch statistics, may be fetched without being read.
constexpr uint32_t kUnreadPorts = 6;

/// By label, before folding took them away.
using Constants = std::unordered_map<std::string, Tensor>;

class Restorer {
 public:
  Restorer(Graph& graph, const GraphFile& file, const Constants& constants, VerbatimNodes& verbatim)
      : graph_(graph), file_(file), index_(*file.index), constants_(constants), verbatim_(verbatim) {}

  void run() {
    std::map<uint32_t, int> parts;
    for (const NodeId id : graph_.order()) {
      note_labels(id);
      if (graph_.node(id).inputs.empty()) continue;
      for (const auto& origin : graph_.node(id).origins) {
        if (const std::optional<TensorId> user = index_.find(origin->name)) ++parts[user->node];
      }
    }
    for (const auto& [user, count] : parts) {
      if (count > 1 && runs_as_it_is(index_[user])) restore(index_[user]);
    }
  }

 private:
  void note_labels(NodeId id) {
    for (uint32_t port = 0; port < graph_.node(id).outputs.size(); ++port) {
      for (const std::string& label : graph_.output({id, port}).labels) by_label_[label] = {id, port};
    }
  }

  std::optional<Outlet> labelled(const std::string& name) const {
    const auto found = by_label_.find(name);
    return found != by_label_.end() && graph_.node(found->second).op ? std::optional(found->second) : std::nullopt;
  }

  // TensorFlow's CPU kernels lack the channels-first layouts. And rewrites may have shared what a node overwrites.
  bool runs_as_it_is(const GraphIndex::Entry& user) const {
    const Attrs attrs(*user.def, file_.bytes);
    const OpSignature* signature = find_signature(user.op);
    const auto is_mixed = [](const OpSignature::Argument& output) { return output.is_mixed_list; };
    return signature && std::ranges::none_of(signature->outputs, is_mixed) && user.op != "Merge" &&
           !writes_in_place(user) && !attrs.text("data_format", "").starts_with("NC");
  }

  bool works_for(NodeId id, const GraphIndex::Entry& user) const {
    const Node& node = graph_.node(id);
    const auto is_user = [&](const auto& origin) { return origin->name == user.name; };
    return !node.inputs.empty() && node.op->purity() == Purity::Pure && std::ranges::any_of(node.origins, is_user);
  }

  // The nodes between `inputs` and `outputs`, constants included, if they serve nothing else.
  std::optional<std::set<NodeId>> parts_between(const GraphIndex::Entry& user, const std::set<Outlet>& inputs,
                                                const std::set<Outlet>& outputs) const {
    std::set<NodeId> parts;
    std::set<Outlet> unreached = inputs;
    for (Outlets pending(outputs.begin(), outputs.end()); !pending.empty();) {
      const Outlet outlet = pending.back();
      pending.pop_back();
      unreached.erase(outlet);
      if (inputs.contains(outlet) || !parts.insert(outlet.node).second) continue;
      const Node& node = graph_.node(outlet);
      if (!node.as<Const>() && !node.as<SymbolicConst>() && !works_for(outlet.node, user)) return std::nullopt;
      pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
    }
    if (!std::ranges::all_of(unreached, [&](Outlet input) { return graph_.node(input).as<Const>(); }))
      return std::nullopt;
    for (const NodeId id : parts) {
      for (uint32_t port = 0; works_for(id, user) && port < graph_.node(id).outputs.size(); ++port) {
        const Output& output = graph_.output({id, port});
        const bool is_inner = output.fetches == 0 && std::ranges::all_of(output.readers, [&](NodeId reader) {
                                return parts.contains(reader);
                              });
        if (!is_inner && !outputs.contains({id, port})) return std::nullopt;
      }
    }
    return parts;
  }

  // A label says that an outlet equals the user's tensor, however it has come to be computed.
  void restore(const GraphIndex::Entry& user) {
    Patch patch(graph_);
    Outlets operands;
    std::set<Outlet> inputs, outputs;
    size_t cost = 1;
    for (const TensorId input : user.inputs) {
      if (const std::optional<Outlet> outlet = labelled(index_.name_of(input))) {
        inputs.insert(operands.emplace_back(*outlet));
      } else if (const auto value = constants_.find(index_.name_of(input)); value != constants_.end()) {
        operands.push_back(patch.constant(value->second));
        ++cost;
      } else {
        return;
      }
    }
    std::map<uint32_t, Outlet> results;
    for (uint32_t port = 0; port < std::max(user.ports_read, kUnreadPorts); ++port) {
      const std::optional<Outlet> outlet = labelled(tensor_name(user.name, port));
      if (outlet && works_for(outlet->node, user) && outputs.insert(*outlet).second) results[port] = *outlet;
    }
    const std::optional<std::set<NodeId>> parts = parts_between(user, inputs, outputs);
    if (!parts || parts->size() <= cost) return;

    const OpPtr op = make_op<Opaque>(std::string(user.op), "", results.rbegin()->first + 1, Purity::Pure);
    verbatim_.emplace(op.get(), Verbatim{op, user.def});
    const Outlets restored = patch.add_all(op, operands);
    for (const auto& [port, outlet] : results) patch.replace(outlet, restored[port]);
    std::move(patch).apply(graph_);
    note_labels(restored[0].node);
  }

  Graph& graph_;
  const GraphFile& file_;
  const GraphIndex& index_;
  const Constants& constants_;
  VerbatimNodes& verbatim_;
  std::unordered_map<std::string, Outlet> by_label_;
};

}  // namespace

void restore_composites(Graph& graph, const GraphFile& file, const Model& model, VerbatimNodes& verbatim) {
  Constants constants;
  for (NodeId id = 0; id < model.graph.size(); ++id) {
    for (const Output& output : model.graph.node(id).outputs) {
      if (!output.fact.value || output.fact.type == Type::Variant) continue;
      for (const std::string& label : output.labels) constants[label] = output.fact.value;
    }
  }
  Restorer(graph, file, constants, verbatim).run();
}

}  // namespace tract::tf
