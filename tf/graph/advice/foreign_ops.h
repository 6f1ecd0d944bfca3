#pragma once

#include <string>
#include <string_view>

namespace tract::tf {

/// For an op that tract does not know: where it comes from and what to do, or nothing if that is not known either.
std::string explain_foreign_op(std::string_view op);

}  // namespace tract::tf
