#include "tf/graph_index.h"

#include <charconv>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "proto/graph.pb.h"

namespace tract::tf {
namespace {

[[noreturn]] void refuse(const GraphIndex::Entry& entry, const std::string& cause) {
  Error error(cause);
  error.node = entry.name;
  error.op = entry.op;
  error.hint = "the graph is malformed; export it from TensorFlow again";
  throw error;
}

}  // namespace

std::string tensor_name(std::string_view node, uint32_t port) {
  return port == 0 ? std::string(node) : fmt::format("{}:{}", node, port);
}

GraphIndex::GraphIndex(const pb::GraphDef& graph) {
  if (size_t(graph.node_size()) > kMaxNodes) fail("the graph has too many nodes: the limit is {}", kMaxNodes);
  entries_.reserve(graph.node_size());
  by_name_.reserve(graph.node_size());
  for (const pb::NodeDef& def : graph.node()) {
    const Entry& entry = entries_.emplace_back(Entry{&def, def.name(), def.op()});
    if (!by_name_.emplace(entry.name, size() - 1).second) refuse(entry, "two nodes have this same name");
  }
  for (Entry& entry : entries_) link(entry);
  sort();
}

void GraphIndex::link(Entry& entry) {
  for (const std::string_view input : entry.def->input()) {
    const bool is_control = input.starts_with('^');
    const std::optional<TensorId> tensor = find(input.substr(is_control));
    if (!tensor) refuse(entry, fmt::format("it reads '{}', which is not in the graph", input));
    Entry& producer = entries_[tensor->node];
    if (is_control) {
      entry.control_inputs.push_back(tensor->node);
      producer.is_awaited = true;
    } else {
      entry.inputs.push_back(*tensor);
      producer.ports_read = std::max(producer.ports_read, tensor->port + 1);
    }
  }
}

void GraphIndex::sort() {
  enum class Mark : uint8_t { New, Open, Done };
  std::vector<Mark> marks(size());
  std::vector<std::pair<uint32_t, size_t>> path;
  const auto open = [&](uint32_t node) {
    if (marks[node] == Mark::Open) refuse(entries_[node], "it depends on itself, in a cycle that is not a loop");
    if (marks[node] == Mark::Done) return;
    marks[node] = Mark::Open;
    path.emplace_back(node, 0);
  };
  for (uint32_t root = 0; root < size(); ++root) {
    for (open(root); !path.empty();) {
      const uint32_t node = path.back().first;
      const Entry& entry = entries_[node];
      const size_t edge = path.back().second++, data_edges = entry.inputs.size();
      if (edge == data_edges + entry.control_inputs.size()) {
        marks[node] = Mark::Done;
        order_.push_back(node);
        path.pop_back();
        continue;
      }
      const uint32_t producer = edge < data_edges ? entry.inputs[edge].node : entry.control_inputs[edge - data_edges];
      if (!entries_[producer].op.ends_with("NextIteration")) open(producer);
    }
  }
}

std::optional<TensorId> GraphIndex::find(std::string_view name) const {
  uint32_t port = 0;
  if (const size_t colon = name.rfind(':'); colon != std::string_view::npos) {
    const auto [end, error] = std::from_chars(name.data() + colon + 1, name.data() + name.size(), port);
    const bool has_port = error == std::errc{} && end == name.data() + name.size() && port < kMaxPorts;
    name = name.substr(0, has_port ? colon : name.size());
    port *= has_port;
  }
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::nullopt : std::optional(TensorId{found->second, port});
}

std::vector<std::string> GraphIndex::names() const {
  std::vector<std::string> names;
  for (const Entry& entry : entries_) names.emplace_back(entry.name);
  return names;
}

}  // namespace tract::tf
