#pragma once

#include "core/graph/kernel.h"

// The seed of random ops that have none of their own. A session takes the `OpSeed` in force when it first draws, and
// keeps it among its variables, so that a frozen state goes on with the same numbers.
namespace tract::ops {

int64_t session_seed(Session& session);
/// Also takes the session's unseeded ops back to their first numbers.
void set_session_seed(Session& session, int64_t seed);
/// The variable that holds how far the unseeded ops of that stream have drawn.
std::string stream_position_key(const std::string& stream);

}  // namespace tract::ops
