#include "tf/graph/control/function_library.h"

#include "core/base/limits.h"
#include "core/base/text.h"
#include "proto/graph.pb.h"
#include "tf/graph/attrs.h"
#include "tf/graph/export/op_signature.h"

namespace tract::tf {
namespace {

constexpr int kMaxCopiedNodes = 2'000'000;
constexpr size_t kMaxInlinedBytes = size_t{512} << 20;

// An error that already names its function, so that the callers do not add theirs.
class FunctionError : public Error {
 public:
  using Error::Error;
};

// With one request at a time, BatchFunction has nothing to batch.
bool is_call(std::string_view op) {
  return op == "PartitionedCall" || op == "StatefulPartitionedCall" || op == "BatchFunction";
}

// The outputs of an unknown op cannot be told apart, which does no harm since it cannot run.
std::optional<size_t> port_of_output(const pb::NodeDef& node, std::string_view output) {
  const OpSignature* signature = find_signature(node.op());
  if (!signature || signature->outputs.size() == 1) return 0;
  const FileBytes no_file;
  const Attrs attrs(node, no_file);
  size_t port = 0;
  for (const OpSignature::Argument& argument : signature->outputs) {
    if (argument.name == output) return port;
    if (argument.is_mixed_list) {
      const pb::AttrValue* types = attrs.find(argument.type_attr);
      port += types ? types->list().type_size() : 0;
    } else {
      port += !argument.is_list() ? 1 : attrs.has(argument.count_attr) ? attrs.count(argument.count_attr) : 0;
    }
  }
  return std::nullopt;
}

}  // namespace

FunctionLibrary::FunctionLibrary(const pb::GraphDef& graph) {
  for (const pb::FunctionDef& function : graph.library().function()) {
    functions_[function.signature().name()].definition = &function;
  }
  for (const pb::NodeDef& node : graph.node()) count_copies(node, 0);
}

double FunctionLibrary::count_copies(const pb::NodeDef& user, int depth) const {
  const auto size_of = [&](std::string_view name) {
    const auto found = functions_.find(name);
    return found == functions_.end() ? 0 : expanded_size(found->second, depth);
  };
  double copies = size_of(user.op());
  for (const pb::AttrEntry& attribute : user.attr()) {
    // Branches and loops share their functions, so only the calls inside those count.
    const double size = attribute.value().has_func() ? size_of(attribute.value().func().name()) : 0;
    if (is_call(user.op())) copies += size;
    for (const pb::NameAttrList& branch : attribute.value().list().func()) size_of(branch.name());
  }
  copied_nodes_ += copies;
  return copies;
}

// Recursion and deep nesting only end the count here. They are refused where the function is used.
double FunctionLibrary::expanded_size(Function& function, int depth) const {
  if (function.expanded_size || depth > kMaxNesting) return function.expanded_size.value_or(0);
  function.expanded_size = 0;
  double size = 0;
  for (const pb::NodeDef& node : function.definition->node_def()) size += 1 + count_copies(node, depth + 1);
  function.expanded_size = size;
  return size;
}

FunctionLibrary::~FunctionLibrary() = default;

const pb::FunctionDef* FunctionLibrary::definition(std::string_view name) const {
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : found->second.definition;
}

const GraphIndex& FunctionLibrary::index(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = functions_.find(name);
  if (found == functions_.end()) fail("it calls the function '{}', which is not in the file", name);
  Function& function = found->second;
  if (function.is_open) fail<FunctionError>("the function '{}' is recursive, which tract does not support", name);
  if (!function.index && !function.fault) {
    if (depth_ == kMaxNesting) fail<FunctionError>("functions are nested past the limit of {}", kMaxNesting);
    expanded_size(function, 0);
    if (copied_nodes_ > kMaxCopiedNodes)
      fail<FunctionError>("the calls of its functions copy too many nodes: the limit is {}", kMaxCopiedNodes);
    function.is_open = true;
    ++depth_;
    try {
      function.index = std::make_unique<GraphIndex>(*function.definition, *this);
    } catch (const FunctionError& error) {
      function.fault = error;
    } catch (const Error& error) {
      function.fault.emplace(fmt::format("in the function '{}', {}", name, error.message()));
    }
    --depth_;
    function.is_open = false;
  }
  if (function.fault) throw FunctionError(function.fault->what());
  return *function.index;
}

const GraphIndex* FunctionLibrary::callee(const GraphIndex::Entry& node) const {
  const bool is_direct = has(node.op);
  if (!is_direct && !is_call(node.op)) return nullptr;
  const GraphIndex& function = index(is_direct ? std::string(node.op) : Attrs(*node.def, {}).function("f"));
  if (function.argument_count() != node.inputs.size()) {
    fail("a call has {}, and its function takes {}", counted(int64_t(node.inputs.size()), "input"),
         function.argument_count());
  }
  return &function;
}

std::optional<size_t> FunctionLibrary::first_port(const pb::NodeDef& node, std::string_view output) const {
  const pb::FunctionDef* function = definition(node.op());
  if (!function) return port_of_output(node, output);
  for (int port = 0; port < function->signature().output_arg_size(); ++port) {
    if (function->signature().output_arg(port).name() == output) return port;
  }
  return std::nullopt;
}

void FunctionLibrary::count_inlining(const GraphIndex::Entry& call, const GraphIndex& function) const {
  const std::lock_guard lock(mutex_);
  for (uint32_t node = 0; node < function.size() && inlined_bytes_ <= kMaxInlinedBytes; ++node) {
    const GraphIndex::Entry& entry = function[node];
    const size_t edges = entry.inputs.size() + entry.control_inputs.size() + call.control_inputs.size();
    inlined_bytes_ += 2 * sizeof entry + call.name.size() + entry.name.size() + edges * sizeof(TensorId);
  }
  if (inlined_bytes_ > kMaxInlinedBytes) {
    fail<FunctionError>("its functions are too large to inline: the limit is {}", describe_bytes(kMaxInlinedBytes));
  }
}

}  // namespace tract::tf
