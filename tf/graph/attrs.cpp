#include "tf/graph/attrs.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "proto/graph.pb.h"
#include "tf/graph/files/tensor_proto.h"

namespace tract::tf {
namespace {

using StoredValue = pb::AttrValue;

// Null if the attribute is missing and has a fallback.
const StoredValue* of_kind(const Attrs& attrs, Attrs::Name name, StoredValue::ValueCase kind, const char* what,
                           bool is_optional) {
  const StoredValue* value = attrs.find(name);
  if (!value && !is_optional) fail("its attribute '{}' is missing", name);
  if (value && value->value_case() != kind) fail("its attribute '{}' should be {}", name, what);
  return value;
}

const StoredValue::ListValue& list_of(const Attrs& attrs, Attrs::Name name, int (StoredValue::ListValue::*size)() const,
                                      const char* what) {
  const StoredValue* value = attrs.find(name);
  if (!value || value->value_case() == StoredValue::VALUE_NOT_SET) return StoredValue::ListValue::default_instance();
  const StoredValue::ListValue& list = of_kind(attrs, name, StoredValue::kList, what, false)->list();
  if ((list.*size)() == 0 && list.ByteSizeLong() > 0) fail("its attribute '{}' should be {}", name, what);
  return list;
}

}  // namespace

const StoredValue* Attrs::find(Name name) const {
  const auto& all = node_.attr();
  const auto found = std::find_if(all.rbegin(), all.rend(), [&](const auto& entry) { return entry.key() == name; });
  return found == all.rend() ? nullptr : &found->value();
}

int64_t Attrs::integer(Name name, std::optional<int64_t> fallback) const {
  const StoredValue* value = of_kind(*this, name, StoredValue::kI, "an integer", fallback.has_value());
  return value ? value->i() : *fallback;
}

float Attrs::real(Name name, std::optional<float> fallback) const {
  const StoredValue* value = of_kind(*this, name, StoredValue::kF, "a float", fallback.has_value());
  return value ? value->f() : *fallback;
}

bool Attrs::flag(Name name, std::optional<bool> fallback) const {
  const StoredValue* value = of_kind(*this, name, StoredValue::kB, "a boolean", fallback.has_value());
  return value ? value->b() : *fallback;
}

std::string Attrs::text(Name name, const char* fallback) const {
  const StoredValue* value = of_kind(*this, name, StoredValue::kS, "a string", fallback != nullptr);
  return value ? value->s() : fallback;
}

Type Attrs::type(Name name, std::optional<Type> fallback) const {
  const StoredValue* value = of_kind(*this, name, StoredValue::kType, "a type", fallback.has_value());
  return value ? decode_type(value->type()) : *fallback;
}

std::optional<Dims> Attrs::shape(Name name) const {
  const StoredValue* value = of_kind(*this, name, StoredValue::kShape, "a shape", true);
  return value ? decode_shape(value->shape()) : std::nullopt;
}

Tensor Attrs::tensor(Name name) const {
  return decode_tensor(of_kind(*this, name, StoredValue::kTensor, "a tensor", false)->tensor(), file_);
}

std::string Attrs::function(Name name) const {
  return of_kind(*this, name, StoredValue::kFunc, "a function", false)->func().name();
}

size_t Attrs::count(Name name) const {
  const int64_t value = integer(name);
  if (value < 0 || value > int64_t(kMaxPorts))
    fail("its attribute '{}' is {}, past the limits of 0 and {}", name, value, kMaxPorts);
  return value;
}

size_t Attrs::choice(Name name, std::initializer_list<Name> options, const char* fallback) const {
  const std::string value = text(name, fallback);
  const auto* found = std::ranges::find(options, value);
  if (found != options.end()) return found - options.begin();
  const std::vector<std::string> supported(options.begin(), options.end());
  fail("its attribute '{}' is '{}', and tract supports {}", name, value, join(supported, ", "));
}

Ints Attrs::ints(Name name) const {
  const auto& values = list_of(*this, name, &StoredValue::ListValue::i_size, "a list of integers").i();
  return {values.begin(), values.end()};
}

std::vector<float> Attrs::reals(Name name) const {
  const auto& values = list_of(*this, name, &StoredValue::ListValue::f_size, "a list of floats").f();
  return {values.begin(), values.end()};
}

std::vector<std::string> Attrs::texts(Name name) const {
  const auto& values = list_of(*this, name, &StoredValue::ListValue::s_size, "a list of strings").s();
  return {values.begin(), values.end()};
}

std::vector<Type> Attrs::types(Name name) const {
  std::vector<Type> types;
  for (const int type : list_of(*this, name, &StoredValue::ListValue::type_size, "a list of types").type()) {
    types.push_back(decode_type(type));
  }
  return types;
}

std::vector<std::optional<Dims>> Attrs::shapes(Name name) const {
  std::vector<std::optional<Dims>> shapes;
  for (const auto& shape : list_of(*this, name, &StoredValue::ListValue::shape_size, "a list of shapes").shape()) {
    shapes.push_back(decode_shape(shape));
  }
  return shapes;
}

std::vector<std::string> Attrs::functions(Name name) const {
  std::vector<std::string> names;
  for (const auto& function : list_of(*this, name, &StoredValue::ListValue::func_size, "a list of functions").func()) {
    names.push_back(function.name());
  }
  return names;
}

}  // namespace tract::tf
