#pragma once

#include "tf/graph/export/exporter.h"

// How an op of the long tail becomes one TensorFlow op with the same inputs and outputs. Attributes that hold types or
// count inputs are filled in from TensorFlow's signature of the op. An op that has the name and the attributes
// of an op that tract imports needs no mapping.
namespace tract::tf {

/// What becomes of one attribute of the core op. One that has no rule is written as it is, unless it is hidden.
struct AttributeRule {
  std::string_view name;
  /// Empty if TensorFlow's op has no such attribute.
  std::string_view written_as;
  /// For a flag or an enum: TensorFlow's word for each value.
  std::vector<const char*> words;
  /// If set, the mapping is only for ops in which the attribute has this value.
  std::optional<AttributeValue> required;
};

struct OpMapping {
  std::string name, written_as;
  std::vector<AttributeRule> rules;
  /// Attributes that the core op has in its name, or always has.
  AttrList fixed;
};

/// The first that has the op's name, required values and numbers of inputs and outputs is used.
const std::vector<OpMapping>& op_mappings();

/// Nothing if the op that is being written has no attribute of that name.
std::optional<AttributeValue> find_attribute(const Export& e, std::string_view name);

/// The attribute of the op that is being written, which it must have.
template <class T>
T attribute(const Export& e, std::string_view name) {
  return std::get<T>(find_attribute(e, name).value().elements().at(0));
}
/// Likewise, or `fallback` if it has none.
Ints ints_attribute(const Export& e, std::string_view name, Ints fallback = {});

/// As `Export::emit`, and also fills in the attributes that hold the outputs' types.
Wires emit_typed(const Export& e, std::string_view op, AttrList attrs = {});

/// Nothing if no mapping fits.
std::optional<Wires> export_by_mapping(const Export& e);

}  // namespace tract::tf
