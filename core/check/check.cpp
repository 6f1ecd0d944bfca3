#include "core/check/check.h"

#include "core/base/error.h"
#include "core/base/text.h"

namespace tract {

std::string Check::describe_iterations() const {
  std::vector<std::string> parts;
  for (const auto& [loop, iteration] : iterations)
    parts.push_back(fmt::format("iteration {} of '{}'", iteration, loop));
  return join(parts, ", ");
}

}  // namespace tract
