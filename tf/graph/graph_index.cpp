#include "tf/graph/graph_index.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "proto/graph.pb.h"
#include "tf/graph/control/body_nodes.h"
#include "tf/graph/control/function_library.h"

namespace tract::tf {
namespace {

[[noreturn]] void refuse(const GraphIndex::Entry& entry, const std::string& cause) {
  Error error(cause);
  error.node = entry.name;
  error.op = entry.op;
  error.hint = "the graph is malformed; export it from TensorFlow again";
  throw error;
}

NodeRole role_of(std::string_view op) {
  if (op == "Placeholder") return NodeRole::Input;
  if (op == "PlaceholderWithDefault") return NodeRole::OptionalInput;
  if (op.starts_with("Parse") && op.find("Example") != std::string_view::npos) return NodeRole::RecordParser;
  if (!op.starts_with("Decode")) return NodeRole::Operation;
  if (op == "DecodeJpeg" || op == "DecodePng" || op == "DecodeImage") return NodeRole::PictureDecoder;
  return op == "DecodeWav" ? NodeRole::SoundDecoder : NodeRole::BytesDecoder;
}

GraphIndex::Entry entry_of(const pb::NodeDef& def) { return {{def.name(), def.op(), role_of(def.op())}, &def}; }

}  // namespace

GraphIndex::GraphIndex(const pb::GraphDef& graph)
    : own_library_(std::make_unique<FunctionLibrary>(graph)), library_(*own_library_) {
  if (size_t(graph.node_size()) > kMaxNodes) fail("the graph has too many nodes: the limit is {}", kMaxNodes);
  entries_.reserve(graph.node_size());
  by_name_.reserve(graph.node_size());
  for (const pb::NodeDef& def : graph.node()) add_entry(entry_of(def));
  for (Entry& entry : entries_) link(entry);
  inline_calls();
  sort();
}

GraphIndex::GraphIndex(const pb::FunctionDef& function, const FunctionLibrary& library)
    : library_(library), argument_count_(function.signature().input_arg_size()) {
  for (const auto& argument : function.signature().input_arg()) {
    add_entry({{argument.name(), "_Arg"}, &pb::NodeDef::default_instance()});
  }
  for (const pb::NodeDef& def : function.node_def()) add_entry(entry_of(def));
  for (Entry& entry : entries_) entry.is_in_function = true;
  for (Entry& entry : entries_) link(entry);

  std::unordered_map<std::string_view, std::string_view> returned;
  for (const pb::NameEntry& entry : function.ret()) returned[entry.key()] = entry.value();
  for (const auto& result : function.signature().output_arg()) {
    const std::optional<TensorId> tensor = find_in_function(returned[result.name()]);
    if (!tensor) fail("its result '{}' is none of its tensors", result.name());
    results_.push_back(*tensor);
    entries_[tensor->node].ports_read = std::max(entries_[tensor->node].ports_read, tensor->port + 1);
  }
  for (const pb::NameEntry& entry : function.control_ret()) {
    const std::optional<TensorId> effect = find(entry.value());
    if (!effect) fail("it must run '{}', which is none of its nodes", entry.value());
    effects_.push_back(effect->node);
    entries_[effect->node].is_awaited = true;
  }
  inline_calls();
  sort();
}

GraphIndex::~GraphIndex() = default;

const BodyNodes& GraphIndex::body_nodes() const {
  std::call_once(has_body_nodes_, [&] { body_nodes_ = std::make_unique<BodyNodes>(*this); });
  return *body_nodes_;
}

size_t GraphIndex::size_with_bodies() const { return size() + body_nodes().size(); }

const GraphIndex::Entry& GraphIndex::body_entry(uint32_t node) const { return body_nodes()[node].entry; }

std::optional<uint32_t> GraphIndex::find_in_bodies(std::string_view node) const { return body_nodes().find(node); }

std::optional<TensorId> GraphIndex::enclosing_result(TensorId tensor) const { return result_around(*this, tensor); }

void GraphIndex::add_entry(Entry entry) {
  if (!by_name_.emplace(entry.name, size()).second) refuse(entry, "two nodes have this same name");
  entries_.push_back(std::move(entry));
}

std::optional<TensorId> GraphIndex::find_in_function(std::string_view name) const {
  const size_t first = name.find(':');
  const auto node = by_name_.find(name.substr(0, first));
  if (node == by_name_.end()) return std::nullopt;
  if (first == std::string_view::npos) return TensorId{node->second};
  const std::string_view rest = name.substr(first + 1);
  const size_t second = rest.find(':');
  uint32_t index = 0;
  if (second != std::string_view::npos) std::from_chars(rest.data() + second + 1, rest.data() + rest.size(), index);
  const std::optional<size_t> port = library_.first_port(*entries_[node->second].def, rest.substr(0, second));
  if (!port || *port + index >= kMaxPorts) return std::nullopt;
  return TensorId{node->second, uint32_t(*port + index)};
}

void GraphIndex::link(Entry& entry) {
  entry.inputs.reserve(entry.def->input_size());
  for (const std::string_view input : entry.def->input()) {
    const bool is_control = input.starts_with('^');
    const std::string_view name = input.substr(is_control);
    const std::optional<TensorId> tensor = entry.is_in_function ? find_in_function(name) : find(name);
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

void GraphIndex::inline_calls() {
  for (uint32_t node = 0, count = uint32_t(size()); node < count; ++node) {
    try {
      if (const GraphIndex* function = library_.callee(entries_[node])) inline_call(node, *function);
    } catch (const Error&) {
      // The error matters only if the call is needed, and then its import raises it again.
      if (!own_library_) throw;
    }
  }
}

void GraphIndex::inline_call(uint32_t call, const GraphIndex& function) {
  const Entry caller = entries_[call];
  library_.count_inlining(caller, function);
  const auto first = uint32_t(function.argument_count_), shift = uint32_t(size() - first);
  const auto outside = [&](TensorId id) {
    return id.node < first ? caller.inputs[id.node] : TensorId{id.node + shift, id.port};
  };
  for (uint32_t node = first; node < function.size(); ++node) {
    Entry entry = function[node];
    std::string& name = inlined_names_.emplace_back(fmt::format("{}/{}", caller.name, entry.name));
    if (by_name_.contains(name)) name += fmt::format("_{}", size());
    while (by_name_.contains(name)) name += '_';
    entry.name = name;
    const bool comes_first = std::ranges::all_of(entry.inputs, [&](TensorId id) { return id.node < first; });
    for (TensorId& input : entry.inputs) input = outside(input);
    for (TensorId& input : entry.arguments) input = outside(input);
    for (uint32_t& input : entry.control_inputs) input = outside({input}).node;
    if (comes_first) std::ranges::copy(caller.control_inputs, std::back_inserter(entry.control_inputs));
    add_entry(std::move(entry));
  }
  Entry& entry = entries_[call];
  entry.is_inlined_call = true;
  entry.arguments = std::exchange(entry.inputs, {});
  for (const TensorId result : function.results_) entry.inputs.push_back(outside(result));
  for (const uint32_t effect : function.effects_) entry.control_inputs.push_back(outside({effect}).node);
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

}  // namespace tract::tf
