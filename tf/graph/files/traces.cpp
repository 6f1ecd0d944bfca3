#include "tf/graph/files/traces.h"

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/base/parse.h"
#include "core/base/text.h"
#include "core/model/likely_inputs.h"
#include "core/model/model_file.h"
#include "tf/graph/files/tensor_proto.h"

namespace tract::tf {
namespace {

using Value = pb::StructuredValue;
using Arguments = std::map<std::string, const Value*>;

constexpr size_t kMaxListedFunctions = 1000, kMaxObjectDepth = 200;

std::vector<std::string> trace_names(const pb::SavedObject& object) {
  if (object.has_bare_concrete_function()) return {object.bare_concrete_function().concrete_function_name()};
  return {object.function().concrete_functions().begin(), object.function().concrete_functions().end()};
}

// TensorFlow's and Keras's own, for saving and restoring.
bool is_internal_function(std::string_view name) {
  return name.starts_with("trace_") || name == "call_and_return_all_conditional_losses" ||
         (name.starts_with('_') && name != "__call__");
}

const auto& items_of(const Value& value) {
  return (value.has_list_value() ? value.list_value() : value.tuple_value()).values();
}

const Value& spec_field(const pb::SavedObject& function, std::string_view key) {
  const auto& fields = function.function().function_spec().fullargspec().named_tuple_value().values();
  const auto found = std::ranges::find(fields, key, &Value::Field::key);
  return found == fields.end() ? Value::default_instance() : found->value();
}

Arguments default_arguments(const pb::SavedObject& function) {
  const auto &names = items_of(spec_field(function, "args")), &values = items_of(spec_field(function, "defaults"));
  Arguments defaults;
  for (int i = 1; i <= std::min(names.size(), values.size()); ++i)
    defaults[names[names.size() - i].string_value()] = &values[values.size() - i];
  for (const Value::Field& field : spec_field(function, "kwonlydefaults").dict_value().fields())
    defaults[field.key()] = &field.value();
  return defaults;
}

Arguments traced_arguments(const pb::SavedObject& function, const Trace& trace) {
  const auto& both = items_of(trace.stored->canonicalized_input_signature());
  if (both.size() != 2) return {};
  const auto& names = items_of(spec_field(function, "args"));
  Arguments arguments;
  int position = function.function().function_spec().is_method();
  for (const Value& value : items_of(both[0])) {
    if (position < names.size()) arguments[names[position++].string_value()] = &value;
  }
  for (const Value::Field& field : both[1].dict_value().fields()) arguments[field.key()] = &field.value();
  return arguments;
}

// The least is the best: for inference, then with the fewest arguments off their defaults, then with the fewest inputs.
Ints rank_of(const pb::SavedObject& function, const Trace& trace) {
  const Arguments defaults = default_arguments(function);
  int64_t training = 0, unusual = 0;
  for (const auto& [name, value] : traced_arguments(function, trace)) {
    if (name == "training" || name == "is_training") {
      training += value->bool_value();
    } else if (const auto usual = defaults.find(name); usual != defaults.end()) {
      unusual += usual->second->SerializeAsString() != value->SerializeAsString();
    }
  }
  return {training, unusual, std::ssize(trace.inputs)};
}

// Whether `a` takes all that `b` does.
bool covers(const Trace& a, const Trace& b) {
  return std::ranges::equal(a.inputs, b.inputs, [](const Trace::Input& x, const Trace::Input& y) {
    const auto takes = [](const auto& wide, const auto& narrow) {
      return wide.size() < 0 || wide.size() == narrow.size();
    };
    return x.type == y.type && (x.shape.unknown_rank() ||
                                (!y.shape.unknown_rank() && std::ranges::equal(x.shape.dim(), y.shape.dim(), takes)));
  });
}

std::string describe_trace(const pb::SavedObject& function, const Trace& trace) {
  std::vector<std::string> parts;
  for (const auto& [key, type, shape] : trace.inputs) {
    try {
      parts.push_back(key + " " + Fact(decode_type(type), decode_shape(shape)).to_string());
    } catch (const Error&) {
      parts.push_back(key);
    }
  }
  for (const auto& [name, value] : traced_arguments(function, trace)) {
    if (value->kind_case() == Value::kBoolValue) parts.push_back(name + (value->bool_value() ? "=True" : "=False"));
    if (value->kind_case() == Value::kInt64Value) parts.push_back(fmt::format("{}={}", name, value->int64_value()));
    if (value->kind_case() == Value::kFloat64Value) parts.push_back(fmt::format("{}={}", name, value->float64_value()));
    if (value->kind_case() == Value::kStringValue) parts.push_back(fmt::format("{}='{}'", name, value->string_value()));
  }
  return join(parts, ", ");
}

}  // namespace

SavedFunctions::SavedFunctions(const pb::SavedObjects::Meta& meta)
    : meta_(meta), links_(meta.object_graph_def().nodes_size()) {
  std::vector<int> found(std::min<size_t>(links_.size(), 1));
  for (size_t next = 0; next < found.size(); ++next) {
    for (const pb::SavedObject::Reference& reference : object(found[next]).children()) {
      const int id = reference.node_id();
      const bool is_function = !trace_names(object(id)).empty() && !is_internal_function(reference.local_name());
      if (is_function && names_.size() < kMaxListedFunctions) {
        std::vector<std::string> path = path_of(found[next]);
        path.push_back(reference.local_name());
        if (path[0] != "signatures") names_.push_back(join(path, "."));
      }
      if (id == 0 || links_[id].name) continue;
      links_[id] = {found[next], &reference.local_name()};
      found.push_back(id);
    }
  }
}

const pb::SavedObject& SavedFunctions::object(int id) const {
  if (id < 0 || id >= std::ssize(links_)) fail("its objects are corrupt: there is no object {}", id);
  return meta_.object_graph_def().nodes(id);
}

const pb::SavedObject* SavedFunctions::child(const pb::SavedObject& parent, std::string_view name) const {
  const auto found = std::ranges::find(parent.children(), name, &pb::SavedObject::Reference::local_name);
  return found == parent.children().end() ? nullptr : &object(found->node_id());
}

std::vector<std::string> SavedFunctions::path_of(int id) const {
  std::vector<std::string> path;
  for (; links_[id].name; id = links_[id].parent) {
    if (path.size() == kMaxObjectDepth) fail("its objects are nested past the limit of {}", kMaxObjectDepth);
    path.push_back(*links_[id].name);
  }
  std::ranges::reverse(path);
  return path;
}

std::string SavedFunctions::checkpoint_key(int id) const {
  std::string key;
  for (const std::string& step : path_of(id)) {
    for (const char letter : step) key += letter == '.' ? ".." : letter == '/' ? ".S" : std::string(1, letter);
    key += '/';
  }
  return key + ".ATTRIBUTES/VARIABLE_VALUE";
}

const pb::SavedObject* SavedFunctions::find(const std::string& name) const {
  const pb::SavedObject* found = links_.empty() ? nullptr : &object(0);
  std::string step;  // a dictionary's key may have dots of its own
  for (const std::string& part : split(name, '.')) {
    step += (step.empty() ? "" : ".") + part;
    if (const pb::SavedObject* next = found ? child(*found, step) : nullptr) found = next, step.clear();
  }
  if (!found || !step.empty()) return nullptr;
  if (trace_names(*found).empty()) found = child(*found, "__call__");
  return found && !trace_names(*found).empty() ? found : nullptr;
}

Trace SavedFunctions::trace(const std::string& function) const {
  const auto& library = meta_.graph_def().library().function();
  const auto& traces = meta_.object_graph_def().concrete_functions();
  const auto definition =
      std::ranges::find_if(library, [&](const auto& each) { return each.signature().name() == function; });
  const auto stored = std::ranges::find(traces, function, &pb::SavedObjectGraph::TraceEntry::key);
  if (definition == library.end() || stored == traces.end()) fail("the function '{}' is not in the file", function);
  Trace trace{&definition->signature(), &stored->value()};
  for (int i = 0; i < trace.signature->input_arg_size() - trace.stored->bound_inputs_size(); ++i) {
    const pb::OpDef::ArgDef& argument = trace.signature->input_arg(i);
    trace.inputs.push_back({argument.name(), argument.type()});
    trace.inputs.back().shape.set_unknown_rank(true);
  }
  for (const pb::SavedObjects::ArgumentEntry& entry : definition->arg_attr()) {
    if (entry.key() >= trace.inputs.size()) continue;
    for (const pb::AttrEntry& attr : entry.value().attr()) {
      if (attr.key() == "_user_specified_name") trace.inputs[entry.key()].key = attr.value().s();
      if (attr.key() == "_output_shapes" && attr.value().list().shape_size() == 1)
        trace.inputs[entry.key()].shape = attr.value().list().shape(0);
    }
  }
  std::map<std::string, int> uses;
  for (Trace::Input& input : trace.inputs) {
    const std::string stem = input.key;
    while (uses.contains(input.key)) input.key = fmt::format("{}_{}", stem, ++uses[stem]);
    uses[input.key] = 0;
  }
  return trace;
}

Trace SavedFunctions::choose(const std::string& name, bool takes_any) const {
  const size_t colon = find(name) ? std::string::npos : name.rfind(':');
  const std::string stem = name.substr(0, colon);
  const pb::SavedObject* function = find(stem);
  if (!function) fail_with_hint<UsageError>(fmt::format("it has no function '{}'", stem), describe_functions(names_));
  std::vector<Trace> traces;
  for (const std::string& each : trace_names(*function)) {
    if (traces.size() < kMaxListedFunctions) traces.push_back(trace(each));
  }
  const auto refuse = [&](const std::string& cause) {
    UsageError error(cause);
    for (size_t i = 0; i < traces.size(); ++i) {
      error.details.push_back(fmt::format("{} takes {}", option_text("--function", fmt::format("{}:{}", stem, i)),
                                          describe_trace(*function, traces[i])));
    }
    error.hint = "choose one of those";
    return error;
  };
  if (colon != std::string::npos) {
    for (size_t i = 0; i < traces.size(); ++i) {
      if (name.substr(colon + 1) == std::to_string(i)) return traces[i];
    }
    throw refuse(fmt::format("its function '{}' has no trace '{}'", stem, name.substr(colon + 1)));
  }
  std::map<Ints, std::vector<const Trace*>> by_rank;
  for (const Trace& each : traces) by_rank[rank_of(*function, each)].push_back(&each);
  const std::vector<const Trace*>& best = by_rank.begin()->second;
  for (const Trace* each : best) {
    if (std::ranges::all_of(best, [&](const Trace* other) { return covers(*each, *other); })) return *each;
  }
  if (takes_any) return *best[0];
  throw refuse(fmt::format("its function '{}' was traced for different inputs", stem));
}

}  // namespace tract::tf
