// Common subexpression elimination.
#include <algorithm>
#include <bit>
#include <unordered_map>

#include "core/graph/leaves.h"
#include "core/passes/declutter/rewrites.h"
#include "core/passes/declutter/value.h"

namespace tract::declutter {
namespace {

// Only the first and last bytes of a constant are hashed, so that mapped weights are not read from disk.
constexpr size_t kSampledBytes = 64;
// Keeps the work linear where many constants differ only in the middle.
constexpr size_t kMaxCandidates = 8;

size_t mixed(size_t hash, size_t more) { return (std::rotl(hash, 23) ^ more) * 0x9E3779B97F4A7C15; }

std::string_view bytes_of(const Tensor& value) {
  return {reinterpret_cast<const char*>(value.unaligned_data()), value.byte_size()};
}

size_t hash_of(const Tensor& value) {
  const std::hash<std::string_view> of_bytes;
  size_t hash = size_t(value.type());
  for (const int64_t dim : value.shape()) hash = mixed(hash, dim + 1);
  if (value.type() == Type::String && value.size() > 0) return mixed(hash, of_bytes(value.values<std::string>()[0]));
  if (!is_plain(value.type())) return hash;
  const std::string_view bytes = bytes_of(value);
  if (bytes.size() > kSampledBytes) hash = mixed(hash, of_bytes(bytes.substr(bytes.size() - kSampledBytes)));
  return mixed(hash, of_bytes(bytes.substr(0, kSampledBytes)));
}

class SubexpressionTable {
 public:
  explicit SubexpressionTable(const Graph& graph) : graph_(graph), first_(graph.size()) { seen_.reserve(graph.size()); }

  /// The first node seen that computes the same.
  NodeId first_like(NodeId id) {
    const Node& node = graph_.node(id);
    if (node.as<Source>() || node.op->purity() != Purity::Pure || node.outputs.empty()) return first_[id] = id;
    // The attributes of a lowered op do not show its constants, nor those of an opaque one its settings.
    if (node.as<Opaque>() || (!node.op->has_eval() && node.op->bodies().empty())) return first_[id] = id;
    const auto* constant = node.as<Const>();
    size_t hash = constant ? hash_of(constant->value) : 0;
    for (const Outlet input : inputs_of(id)) hash = mixed(hash, size_t{input.node + 1} << 32 | input.port);
    // Listing attributes is slow, so it is left to the few nodes that have the same inputs as another.
    const auto [first, is_new] = seen_.try_emplace(hash, id);
    if (is_new) return first_[id] = id;
    if (compute_the_same(id, first->second)) return first_[id] = first->second;
    if (!constant) {
      const std::hash<std::string> of_text;
      hash = mixed(hash, of_text(node.op->name()));
      for (const auto& [name, value] : node.op->attributes()) hash = mixed(hash, of_text(value.text()));
    }
    for (size_t tries = 0; tries < kMaxCandidates; ++tries) {
      const NodeId other = seen_.try_emplace(hash = mixed(hash, 1), id).first->second;
      if (other == id || compute_the_same(id, other)) return first_[id] = other;
    }
    return first_[id] = id;
  }

 private:
  Outlets inputs_of(NodeId id) const {
    Outlets inputs = graph_.node(id).inputs;
    for (Outlet& input : inputs) input.node = first_[input.node];
    const Value y(graph_, {id});
    // max(0, -0) depends on the order. Its present readers may not care, but merging would give it others.
    const bool picks = y.is(ops::BinaryFn::Maximum) || y.is(ops::BinaryFn::Minimum);
    if (inputs.size() == 2 && !picks && is_commutative(y)) std::ranges::sort(inputs);
    return inputs;
  }

  bool compute_the_same(NodeId first, NodeId second) const {
    const Node &a = graph_.node(first), &b = graph_.node(second);
    const Op &p = *a.op, &q = *b.op;
    if (typeid(p) != typeid(q) || inputs_of(first) != inputs_of(second)) return false;
    if (&p == &q) return true;
    if (a.as<Const>()) return a.as<Const>()->value == b.as<Const>()->value;
    return a.outputs.size() == b.outputs.size() && p.name() == q.name() && p.attributes() == q.attributes() &&
           p.bodies() == q.bodies();
  }

  const Graph& graph_;
  std::vector<NodeId> first_;
  std::unordered_map<size_t, NodeId> seen_;
};

}  // namespace

// Equal constants count as one input but stay apart, so that none gathers thousands of readers.
size_t merge_common_subexpressions(Graph& graph) {
  std::vector<std::pair<NodeId, NodeId>> merges;
  SubexpressionTable table(graph);
  for (const NodeId id : graph.order()) {
    const NodeId first = table.first_like(id);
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
