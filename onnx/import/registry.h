#pragma once

#include <functional>
#include <map>

#include "core/model/format.h"
#include "onnx/import/term.h"

namespace tract::onnx {

class Import;

inline constexpr std::string_view kMlDomain = "ai.onnx.ml", kMicrosoftDomain = "com.microsoft";

/// The name of an op in lists and messages: "Conv", "com.microsoft.Gelu".
std::string qualified_name(std::string_view domain, std::string_view op);

/// The importer of each op.
class Registry {
 public:
  /// Gives the node's outputs in order, at least as far as the node names them.
  using Importer = std::function<Terms(Import&)>;

  /// Which outputs have the type of the first input. If any has, an op on f16 is computed in f32.
  enum class TypedOutputs { None, First, All };

  struct Entry {
    Entry& changes_type();
    Entry& keeps_type_in_all();
    /// What tract leaves out, for `list-ops`.
    Entry& limited_to(std::string_view text);

    Importer import;
    TypedOutputs typed_outputs = TypedOutputs::First;
    std::string_view limits;
  };

  static const Registry& all();

  Entry& add(std::string_view op, Importer import) { return add("", op, std::move(import)); }
  Entry& add(std::string_view domain, std::string_view op, Importer import);
  /// Null if tract lacks the op.
  const Entry* find(std::string_view domain, std::string_view op) const;
  std::vector<SupportedOp> listed() const;

 private:
  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace tract::onnx
