#include "onnx/import/attrs.h"

#include <algorithm>

#include "core/base/error.h"
#include "onnx/files/stored_model.h"
#include "proto/onnx.pb.h"

namespace tract::onnx {
namespace {

// The values of AttributeProto's `type`. The oldest files leave it unset.
enum AttributeKind { kUnset, kFloat, kInt, kString, kTensorKind, kGraphKind, kFloats, kInts, kStrings };

template <class T>
Tensor as_vector(const std::vector<T>& values) {
  return Tensor::of<T>({std::ssize(values)}, values);
}

}  // namespace

Attrs::Attrs(const StoredModel& model, const pb::NodeProto& node, const Attrs* caller) : model_(&model) {
  for (const pb::AttributeProto& attribute : node.attribute()) {
    const bool is_reference = !attribute.ref_attr_name().empty();
    const pb::AttributeProto* value = !is_reference ? &attribute
                                      : caller      ? caller->find(attribute.ref_attr_name())
                                                    : nullptr;
    if (value) entries_.push_back({attribute.name(), value});
  }
  ignore({"consumed_inputs"});
}

void Attrs::add_defaults(const pb::FunctionProto& function) {
  for (const pb::AttributeProto& attribute : function.attribute_proto())
    entries_.push_back({attribute.name(), &attribute});
}

const pb::AttributeProto* Attrs::find(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  if (found == entries_.end()) return nullptr;
  found->is_read = true;
  return found->value;
}

const pb::AttributeProto* Attrs::find(std::string_view name, int kind, bool is_optional) const {
  constexpr std::string_view kNames[] = {
      "",        "a float",          "an integer",         "a string",         "a tensor",
      "a graph", "a list of floats", "a list of integers", "a list of strings"};
  const pb::AttributeProto* found = find(name);
  if (!found && !is_optional) fail("it lacks the attribute '{}'", name);
  if (found && found->type() != kind && found->type() != kUnset)
    fail("its attribute '{}' should be {}", name, kNames[kind]);
  return found;
}

bool Attrs::has(std::string_view name) const { return std::ranges::count(entries_, name, &Entry::name) > 0; }

int64_t Attrs::integer(std::string_view name, std::optional<int64_t> otherwise) const {
  const pb::AttributeProto* found = find(name, kInt, otherwise.has_value());
  return found ? found->i() : *otherwise;
}

float Attrs::real(std::string_view name, std::optional<float> otherwise) const {
  const pb::AttributeProto* found = find(name, kFloat, otherwise.has_value());
  return found ? found->f() : *otherwise;
}

std::string Attrs::text(std::string_view name, std::optional<std::string_view> otherwise) const {
  const pb::AttributeProto* found = find(name, kString, otherwise.has_value());
  return found ? found->s() : std::string(*otherwise);
}

size_t Attrs::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  const std::string chosen = text(name, *choices.begin());
  const auto* found = std::ranges::find(choices, chosen);
  if (found == choices.end()) fail("tract does not support '{}' as its attribute '{}'", chosen, name);
  return found - choices.begin();
}

std::optional<Type> Attrs::type(std::string_view name) const {
  const int64_t number = integer(name, 0);
  return number == 0 ? std::nullopt : std::optional(decode_type(number));
}

Ints Attrs::ints(std::string_view name) const {
  const pb::AttributeProto* found = find(name, kInts, true);
  return found ? Ints(found->ints().begin(), found->ints().end()) : Ints();
}

std::vector<float> Attrs::reals(std::string_view name) const {
  const pb::AttributeProto* found = find(name, kFloats, true);
  return found ? std::vector<float>(found->floats().begin(), found->floats().end()) : std::vector<float>();
}

std::vector<std::string> Attrs::texts(std::string_view name) const {
  const pb::AttributeProto* found = find(name, kStrings, true);
  if (!found) return {};
  return {found->strings().begin(), found->strings().end()};
}

Tensor Attrs::tensor(std::string_view name) const {
  const pb::AttributeProto* found = find(name);
  if (!found) return {};
  if (found->has_t()) return model_->tensor(found->t());
  if (found->has_sparse_tensor()) return model_->tensor(found->sparse_tensor());
  switch (found->type()) {
    case kFloat: return Tensor::scalar(found->f());
    case kInt: return Tensor::scalar<int64_t>(found->i());
    case kString: return Tensor::scalar(found->s());
    case kFloats: return as_vector(reals(name));
    case kInts: return as_vector(ints(name));
    case kStrings: return as_vector(texts(name));
    default: fail("its attribute '{}' should hold values", name);
  }
}

Tensor Attrs::any_tensor(std::initializer_list<std::string_view> names) const {
  Tensor chosen;
  for (const std::string_view name : names) {
    // Some exporters write the alternatives too, as empty lists.
    if (Tensor value = tensor(name); value && chosen.size() <= 0) chosen = std::move(value);
  }
  if (!chosen) fail("it lacks the attribute '{}'", *names.begin());
  return chosen;
}

const pb::GraphProto& Attrs::graph(std::string_view name) const { return find(name, kGraphKind, false)->g(); }

void Attrs::ignore(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) find(name);
}

void Attrs::require(std::string_view name, int64_t value) const {
  if (const int64_t given = integer(name, value); given != value)
    fail("tract does not support {} as its attribute '{}'", given, name);
}

void Attrs::refuse_unread() const {
  for (const Entry& entry : entries_) {
    // The standard sets names that start so aside for tools.
    if (!entry.is_read && !entry.name.starts_with("__")) fail("tract does not support its attribute '{}'", entry.name);
  }
}

}  // namespace tract::onnx
