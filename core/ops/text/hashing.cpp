#include "core/ops/text/hashing.h"

#include <farmhash.h>
#include <highwayhash/sip_hash.h>

#include <cstring>

namespace tract::ops {
namespace {

constexpr uint64_t kMurmur = 0xc6a4a7935bd1e995;

uint64_t word(const char* at, size_t bytes = 8) {
  uint64_t value = 0;
  std::memcpy(&value, at, bytes);
  return value;
}

uint64_t fold(uint64_t x) { return x ^ x >> 47; }

}  // namespace

uint64_t fingerprint(std::string_view text) { return util::Fingerprint64(text.data(), text.size()); }

uint64_t sip_hash(std::string_view text, uint64_t key0, uint64_t key1) {
  return highwayhash::SipHash({key0, key1}, text.data(), text.size());
}

// The other two are TensorFlow's own variants, which neither library has.

uint64_t join_fingerprints(uint64_t first, uint64_t second) {
  return fold(fold((first ^ kMurmur ^ fold(second * kMurmur) * kMurmur) * kMurmur) * kMurmur);
}

uint64_t murmur_hash(std::string_view text) {
  uint64_t hash = 0xdecafcaffe ^ text.size() * kMurmur;
  for (; text.size() >= 8; text.remove_prefix(8)) hash = (hash ^ fold(word(text.data()) * kMurmur) * kMurmur) * kMurmur;
  if (!text.empty()) hash = (hash ^ word(text.data(), text.size())) * kMurmur;
  return fold(fold(hash) * kMurmur);
}

}  // namespace tract::ops
