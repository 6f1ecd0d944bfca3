#pragma once

#include "core/graph/kernel.h"

// The seed of random ops that have none of their own. A session takes a fresh one when it first draws, and keeps it
// among its variables, so that a frozen state goes on with the same numbers.
namespace tract::ops {

int64_t session_seed(Session& session);
/// Also takes the session's unseeded ops back to their first numbers.
void set_session_seed(Session& session, int64_t seed);
/// The variable that holds how far the unseeded ops of that stream have drawn.
std::string stream_position_key(const std::string& stream);

/// From now on every session of the process takes the same seed, so that two sides of a check draw alike: this one,
/// or else a fresh one.
void share_seed(std::optional<int64_t> seed = {});
/// Nothing until a session has drawn from it.
std::optional<int64_t> shared_seed_in_use();

}  // namespace tract::ops
