#include "core/ops/state/random_seed.h"

#include "core/base/option_scope.h"

namespace tract::ops {
namespace {

// No TensorFlow name holds an @.
constexpr std::string_view kKeyPrefix = "@random/";
constexpr const char* kSeedKey = "@random/seed";

}  // namespace

int64_t session_seed(Session& session) {
  Tensor& seed = session.variables[kSeedKey];
  if (!seed || seed.size() != 1) seed = Tensor::scalar(op_seed_in_force().take());
  return seed.values<int64_t>()[0];
}

void set_session_seed(Session& session, int64_t seed) {
  std::erase_if(session.variables, [](const auto& variable) { return variable.first.starts_with(kKeyPrefix); });
  session.variables[kSeedKey] = Tensor::scalar(seed);
}

std::string stream_position_key(const std::string& stream) { return std::string(kKeyPrefix) + "position/" + stream; }

}  // namespace tract::ops
