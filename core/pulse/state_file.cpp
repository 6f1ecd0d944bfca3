#include "core/pulse/state_file.h"

#include <algorithm>

#include "core/tensor/npy.h"

namespace tract {
namespace {

constexpr uint64_t kVersion = 1;
constexpr const char* kVersionKey = "tract/state_version";
constexpr const char* kFingerprintKey = "tract/fingerprint";

std::optional<uint64_t> take_number(FrozenState& state, const char* key) {
  const auto entry = state.extract(key);
  if (!entry || entry.mapped().size() != 1 || !is_integer(entry.mapped().type())) return std::nullopt;
  return entry.mapped().ints()[0];
}

}  // namespace

// 64-bit FNV-1a, with the length mixed in so that ("ab", "c") and ("a", "bc") differ.
void Fingerprint::add(std::string_view bytes) {
  constexpr uint64_t kPrime = 0x100000001b3;
  for (const unsigned char byte : bytes) value_ = (value_ ^ byte) * kPrime;
  value_ = (value_ ^ bytes.size()) * kPrime;
}

void write_state(const std::string& path, const FrozenState& state, Fingerprint model) {
  std::vector<NamedTensor> tensors = {{kVersionKey, Tensor::scalar(kVersion)},
                                      {kFingerprintKey, Tensor::scalar(model.value())}};
  for (const auto& [key, value] : state) tensors.push_back({key, value});
  write_npz(path, tensors);
}

FrozenState read_state(const std::string& path, Fingerprint model) {
  constexpr const char* kRemedy = "give a file that --save-state wrote for this model, or start afresh without one";
  FrozenState state;
  try {
    const Npz file(path);
    const bool is_state = std::ranges::count(file.keys(), kVersionKey) > 0;
    for (size_t i = 0; is_state && i < file.keys().size(); ++i) state[file.keys()[i]] = file.read(i);
  } catch (const Error& error) {
    fail_with_hint(fmt::format("cannot load the stream's state: {}", error.what()), kRemedy);
  }
  const std::optional<uint64_t> version = take_number(state, kVersionKey);
  if (!version) fail_with_hint(fmt::format("'{}' is not the state of a stream", path), kRemedy);
  if (version != kVersion) {
    fail_with_hint(fmt::format("the state '{}' has the format {}, and this tract reads {}", path, *version, kVersion),
                   "use the release that wrote it, or a later one");
  }
  if (take_number(state, kFingerprintKey) != model.value())
    fail_with_hint(fmt::format("the state '{}' belongs to another model, or to other inputs or outputs", path),
                   kRemedy);
  return state;
}

}  // namespace tract
