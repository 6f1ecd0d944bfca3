#include "core/ops/state/random_seed.h"

#include <mutex>
#include <random>

namespace tract::ops {
namespace {

// No TensorFlow name holds an @.
constexpr std::string_view kKeyPrefix = "@random/";
constexpr const char* kSeedKey = "@random/seed";

struct SharedSeed {
  std::mutex mutex;
  bool is_shared = false, is_used = false;
  std::optional<int64_t> value;
};
constinit SharedSeed shared;

// Of 52 bits, which any reader of JSON keeps exact.
int64_t fresh_seed() {
  std::random_device device;
  return std::uniform_int_distribution<int64_t>(0, (int64_t{1} << 52) - 1)(device);
}

int64_t seed_for_new_session() {
  const std::lock_guard lock(shared.mutex);
  if (!shared.is_shared) return fresh_seed();
  if (!shared.value) shared.value = fresh_seed();
  shared.is_used = true;
  return *shared.value;
}

}  // namespace

int64_t session_seed(Session& session) {
  Tensor& seed = session.variables[kSeedKey];
  if (!seed || seed.size() != 1) seed = Tensor::scalar(seed_for_new_session());
  return seed.values<int64_t>()[0];
}

void set_session_seed(Session& session, int64_t seed) {
  std::erase_if(session.variables, [](const auto& variable) { return variable.first.starts_with(kKeyPrefix); });
  session.variables[kSeedKey] = Tensor::scalar(seed);
}

std::string stream_position_key(const std::string& stream) { return std::string(kKeyPrefix) + "position/" + stream; }

void share_seed(std::optional<int64_t> seed) {
  const std::lock_guard lock(shared.mutex);
  shared.is_shared = true;
  shared.value = seed;
}

std::optional<int64_t> shared_seed_in_use() {
  const std::lock_guard lock(shared.mutex);
  return shared.is_used ? shared.value : std::nullopt;
}

}  // namespace tract::ops
