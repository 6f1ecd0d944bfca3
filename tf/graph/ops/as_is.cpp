#include "tf/graph/ops/as_is.h"

namespace tract::tf {

Importer as_is(OpPtr (*make)(const Attrs&)) {
  return [make](Import& node) { return node.add_as_is(make(node.attrs)); };
}

Importer as_is(OpPtr (*make)()) {
  return [make](Import& node) { return node.add_as_is(make()); };
}

Type index_type(const Attrs& attrs, Attrs::Name name, Type fallback) {
  const Type type = attrs.type(name, fallback);
  if (!is_integer(type)) fail("its attribute '{}' is {}, and should be an integer type", name, name_of(type));
  return type;
}

}  // namespace tract::tf
