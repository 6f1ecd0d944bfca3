#pragma once

#include <functional>

#include "core/model/format.h"

namespace tract::lite {

class Operator;

/// Gives an outlet for each of the operator's outputs.
using Importer = std::function<Outlets(Operator&)>;

class Registry {
 public:
  /// `name` and `limits`, which says what tract leaves out of the operator, must be literals.
  void add(std::string_view name, Importer import, std::string_view limits = {});
  const Importer* find(std::string_view name) const;
  std::vector<SupportedOp> supported() const;

 private:
  struct Entry {
    Importer import;
    std::string_view limits;
  };
  std::unordered_map<std::string_view, Entry> entries_{256};
};

/// Every operator that tract imports, builtin and custom, but for the Flex ones.
const Registry& registry();

/// For an operator that is one op on its first `count` inputs. Quantised tensors pass as their integers.
Importer as_is(size_t count, OpPtr op);
/// Makes an importer of floats take and give quantised tensors too.
Importer in_floats(Importer import);

}  // namespace tract::lite
