#include "core/base/error.h"

namespace tract {

std::string Error::message() const {
  if (node.empty()) return what();
  return op.empty() ? fmt::format("at '{}': {}", node, what()) : fmt::format("at '{}' ({}): {}", node, op, what());
}

}  // namespace tract
