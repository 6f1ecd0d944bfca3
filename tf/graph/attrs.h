#pragma once

#include <initializer_list>

#include "core/base/files.h"
#include "core/facts/fact.h"
#include "tf/graph/schema_fwd.h"

namespace tract::tf {

/// Typed access to a node's attributes. Files leave out those that have their default value, so pass TensorFlow's
/// default as `fallback` wherever it has one. A missing attribute with no fallback, or one of another kind, is an
/// Error.
class Attrs {
 public:
  using Name = std::string_view;

  Attrs(const pb::NodeDef& node, const FileBytes& file) : node_(node), file_(file) {}

  const pb::AttrValue* find(Name name) const;
  bool has(Name name) const { return find(name) != nullptr; }

  int64_t integer(Name name, std::optional<int64_t> fallback = {}) const;
  float real(Name name, std::optional<float> fallback = {}) const;
  bool flag(Name name, std::optional<bool> fallback = {}) const;
  std::string text(Name name, const char* fallback = nullptr) const;
  Type type(Name name, std::optional<Type> fallback = {}) const;
  /// Of unknown rank if the attribute is missing.
  std::optional<Dims> shape(Name name) const;
  Tensor tensor(Name name) const;
  /// The function's name.
  std::string function(Name name) const;

  /// A number of inputs or outputs, within the limits.
  size_t count(Name name) const;
  /// The position of a string among `options`; any other is an Error.
  size_t choice(Name name, std::initializer_list<Name> options, const char* fallback = nullptr) const;

  // A missing list is empty.
  Ints ints(Name name) const;
  std::vector<float> reals(Name name) const;
  std::vector<std::string> texts(Name name) const;
  std::vector<Type> types(Name name) const;
  std::vector<std::optional<Dims>> shapes(Name name) const;
  std::vector<std::string> functions(Name name) const;

 private:
  const pb::NodeDef& node_;
  const FileBytes& file_;
};

}  // namespace tract::tf
