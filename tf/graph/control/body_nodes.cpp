#include "tf/graph/control/body_nodes.h"

#include <algorithm>

#include "core/model/cut.h"
#include "tf/graph/attrs.h"
#include "tf/graph/control/contexts.h"
#include "tf/graph/control/function_library.h"

namespace tract::tf {
namespace {

// Room for about 100,000 nodes.
constexpr size_t kMaxBodyBytes = size_t{48} << 20;
// Functions that share functions multiply at each level, so only so many uses of one inside others are numbered.
constexpr int kMaxNestedUses = 16;

struct HeldFunction {
  /// Tells its nodes from those of the holder's other functions.
  std::string scope;
  const GraphIndex* index;
};

std::vector<HeldFunction> functions_held_by(const GraphIndex::Entry& entry, const FunctionLibrary& library) {
  std::string_view op = entry.op;
  if (op.starts_with("Stateless")) op.remove_prefix(std::string_view("Stateless").size());
  const FileBytes no_file;
  const Attrs attrs(*entry.def, no_file);
  const auto index = [&](const char* attribute) { return &library.index(attrs.function(attribute)); };
  std::vector<HeldFunction> held;
  try {
    if (op == "If") return {{"then", index("then_branch")}, {"else", index("else_branch")}};
    if (op == "While") return {{"condition", index("cond")}, {"body", index("body")}};
    if (op != "Case") return {};
    for (const std::string& name : attrs.functions("branches"))
      held.push_back({fmt::format("case_{}", held.size()), &library.index(name)});
  } catch (const Error&) {
    return {};  // its import says what is wrong
  }
  return held;
}

bool is_in_frame(const Context& context) { return std::ranges::count(context, Guard::Kind::InFrame, &Guard::kind) > 0; }

// Nearest first.
std::vector<Fetch> exits_after(const GraphIndex& graph, uint32_t start) {
  std::vector<std::vector<uint32_t>> readers(graph.size());
  for (uint32_t node = 0; node < graph.size(); ++node) {
    for (const TensorId input : graph[node].inputs) readers[input.node].push_back(node);
    for (const uint32_t input : graph[node].control_inputs) readers[input].push_back(node);
  }
  std::vector<Fetch> exits;
  std::vector<bool> is_seen(graph.size());
  std::vector<uint32_t> reached = {start};
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const uint32_t reader : readers[reached[next]]) {
      if (is_seen[reader]) continue;
      is_seen[reader] = true;
      reached.push_back(reader);
      if (flow_op_named(graph[reader].op) == FlowOp::Exit) exits.push_back({{}, {reader}});
    }
  }
  return exits;
}

}  // namespace

std::string name_in_body(std::string_view prefix, std::string_view name) {
  for (size_t start = 0; start < prefix.size(); start = prefix.find('/', start) + 1) {
    if (name.starts_with(prefix.substr(start))) return std::string(prefix.substr(0, start)).append(name);
  }
  return std::string(prefix).append(name);
}

BodyNodes::BodyNodes(const GraphIndex& graph) : graph_(graph) {
  const auto own = uint32_t(graph.size());
  for (uint32_t node = 0; node < own + size() && bytes_ <= kMaxBodyBytes; ++node)
    add_functions(node, node < own ? graph[node] : (*this)[node].entry);
}

void BodyNodes::add_functions(uint32_t holder, const GraphIndex::Entry& entry) {
  const std::vector<HeldFunction> functions = functions_held_by(entry, graph_.library());
  if (functions.empty() || (entry.holder && ++nested_uses_[functions[0].index] > kMaxNestedUses)) return;
  const std::string prefix = std::string(entry.holder ? entry.listed_name : entry.name) + "/";
  std::vector<std::string_view> listed;
  std::unordered_map<std::string_view, int> uses;
  for (const auto& [scope, index] : functions) {
    for (uint32_t node = 0; node < index->size(); ++node) {
      const GraphIndex::Entry& inner = (*index)[node];
      bytes_ += sizeof(Node) + 2 * (entry.name.size() + inner.name.size()) +
                (inner.inputs.size() + inner.arguments.size() + inner.control_inputs.size()) * sizeof(TensorId);
      if (bytes_ > kMaxBodyBytes) return;
      ++uses[listed.emplace_back(names_.emplace_back(name_in_body(prefix, inner.name)))];
    }
  }
  auto listed_name = listed.begin();
  for (size_t body = 0; body < functions.size(); ++body) {
    const auto& [scope, index] = functions[body];
    const uint32_t first = firsts_[{holder, body}] = uint32_t(graph_.size() + size());
    for (uint32_t node = 0; node < index->size(); ++node, ++listed_name) {
      const std::string_view rest = listed_name->substr(prefix.size());
      std::string& name = names_.emplace_back(fmt::format("{}/{}", entry.name, rest));
      if (uses[*listed_name] > 1 || graph_.find(name) || find(name))
        name = fmt::format("{}/{}/{}", entry.name, scope, rest);
      if (graph_.find(name) || find(name)) name += fmt::format("_{}", first + node);
      by_name_.emplace(name, first + node);

      GraphIndex::Entry& inner = nodes_.emplace_back(Node{(*index)[node], body, (*index)[node].name}).entry;
      inner.name = name;
      inner.listed_name = *listed_name;
      inner.holder = holder;
      inner.role = NodeRole::Operation;
      for (TensorId& input : inner.inputs) input.node += first;
      for (TensorId& input : inner.arguments) input.node += first;
      for (uint32_t& input : inner.control_inputs) input += first;
    }
  }
}

std::optional<uint32_t> BodyNodes::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<uint32_t> BodyNodes::first_of(uint32_t holder, size_t body) const {
  const auto found = firsts_.find({holder, body});
  return found == firsts_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<TensorId> result_around(const GraphIndex& graph, TensorId tensor) {
  const uint32_t node = graph.outermost_holder(tensor.node);
  const std::optional<TensorId> holder = node == tensor.node ? std::nullopt : std::optional(TensorId{node});
  const auto is_enter = [&](uint32_t other) { return flow_op_named(graph[other].op) == FlowOp::Enter; };
  if (std::ranges::none_of(graph.order(), is_enter)) return holder;
  const std::set<TensorId> none_fed;
  if (!is_in_frame(Contexts(graph, needed_nodes(graph, {}, {{{}, {node}}}), none_fed).of_node(node))) return holder;

  const std::vector<Fetch> exits = exits_after(graph, node);
  const Contexts contexts(graph, needed_nodes(graph, {}, exits), none_fed);
  for (const Fetch& exit : exits) {
    if (!is_in_frame(contexts.of_node(exit.id.node))) return exit.id;
  }
  fail<UsageError>("'{}' is inside a loop, and no result of that loop needs it", graph.name_of(tensor));
}

}  // namespace tract::tf
