// Common subexpressions.
#include <algorithm>
#include <unordered_map>

#include "core/graph/leaves.h"
#include "core/passes/declutter/rewrites.h"
#include "core/passes/declutter/value.h"

namespace tract::declutter {
namespace {

// Weights are told apart by their ends, so that their pages stay unread.
constexpr size_t kSampledBytes = 128;
// Keeps the work linear where many constants differ only in the middle.
constexpr size_t kMaxCandidates = 8;

template <class T>
void append(std::string& key, const T& value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void append_text(std::string& key, std::string_view text) {
  append(key, text.size());
  key.append(text);
}

std::string_view bytes_of(const Tensor& value) {
  return {reinterpret_cast<const char*>(value.unaligned_data()), value.byte_size()};
}

std::string constant_key(const Tensor& value) {
  std::string key = "constant";
  append(key, value.type());
  append(key, value.rank());
  for (const int64_t dim : value.shape()) append(key, dim);
  if (value.type() == Type::String && value.size() > 0) key.append(value.values<std::string>()[0]);
  if (!is_plain(value.type())) return key;
  const std::string_view bytes = bytes_of(value);
  key.append(bytes.substr(0, kSampledBytes));
  if (bytes.size() > kSampledBytes) key.append(bytes.substr(bytes.size() - kSampledBytes));
  return key;
}

// For nodes with one key.
bool are_twins(const Node& a, const Node& b) {
  if (a.op == b.op) return true;
  if (!a.as<Const>()) return a.op->bodies() == b.op->bodies();
  const Tensor &x = a.as<Const>()->value, &y = b.as<Const>()->value;
  return is_plain(x.type()) ? bytes_of(x) == bytes_of(y) : x == y;
}

class Twins {
 public:
  explicit Twins(const Graph& graph) : graph_(graph), first_(graph.size()) {}

  /// The first node seen that computes the same.
  NodeId first_like(NodeId id) {
    const Node& node = graph_.node(id);
    if (node.as<Source>() || node.op->purity() != Purity::Pure || node.outputs.empty()) return first_[id] = id;
    // A lowered op holds constants that its attributes do not show.
    if (!node.op->has_eval() && node.op->bodies().empty()) return first_[id] = id;
    std::vector<NodeId>& candidates = seen_[key_of(id)];
    const auto twin =
        std::ranges::find_if(candidates, [&](NodeId other) { return are_twins(node, graph_.node(other)); });
    if (twin != candidates.end()) return first_[id] = *twin;
    if (candidates.size() < kMaxCandidates) candidates.push_back(id);
    return first_[id] = id;
  }

 private:
  std::string key_of(NodeId id) const {
    const Node& node = graph_.node(id);
    if (const auto* constant = node.as<Const>()) return constant_key(constant->value);
    const Op& op = *node.op;
    std::string key;
    append_text(key, typeid(op).name());
    append_text(key, op.name());
    append(key, node.outputs.size());
    append(key, node.inputs.size());
    Outlets inputs = node.inputs;
    for (Outlet& input : inputs) input.node = first_[input.node];
    if (is_commutative(Value(graph_, {id}))) std::ranges::sort(inputs);
    for (const Outlet input : inputs) append(key, input);
    for (const auto& [name, value] : op.attributes()) {
      append_text(key, name);
      append_text(key, value);
    }
    return key;
  }

  const Graph& graph_;
  std::vector<NodeId> first_;
  std::unordered_map<std::string, std::vector<NodeId>> seen_;
};

}  // namespace

// Equal constants count as one input but stay apart, so that none gathers thousands of readers.
size_t merge_twins(Graph& graph) {
  std::vector<std::pair<NodeId, NodeId>> merges;
  Twins twins(graph);
  for (const NodeId id : graph.order()) {
    const NodeId first = twins.first_like(id);
    if (first != id && !graph.node(id).inputs.empty()) merges.emplace_back(id, first);
  }
  for (const auto& [id, first] : merges) {
    Patch patch(graph);
    for (uint32_t port = 0; port < graph.node(id).outputs.size(); ++port) patch.replace({id, port}, {first, port});
    std::move(patch).apply(graph);
  }
  return merges.size();
}

}  // namespace tract::declutter
