#include "core/base/op_seed.h"

#include <mutex>
#include <random>

namespace tract {
namespace {

// Of 52 bits, which any reader of JSON keeps exact.
int64_t random_seed() {
  std::random_device device;
  return std::uniform_int_distribution<int64_t>(0, (int64_t{1} << 52) - 1)(device);
}

}  // namespace

struct OpSeed::State {
  std::mutex mutex;
  std::optional<int64_t> value;
  bool is_used = false;
};

OpSeed::OpSeed(int64_t seed) : OpSeed(fresh()) { state_->value = seed; }

OpSeed OpSeed::fresh() {
  OpSeed seed;
  seed.state_ = std::make_shared<State>();
  return seed;
}

int64_t OpSeed::take() const {
  if (!state_) return random_seed();
  const std::lock_guard lock(state_->mutex);
  const int64_t value = state_->value ? *state_->value : random_seed();
  state_->value = value;
  state_->is_used = true;
  return value;
}

std::optional<int64_t> OpSeed::used() const {
  if (!state_) return std::nullopt;
  const std::lock_guard lock(state_->mutex);
  return state_->is_used ? state_->value : std::nullopt;
}

}  // namespace tract
