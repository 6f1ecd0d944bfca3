#include "core/ops/text/hashing.h"

#include <bit>
#include <cstring>
#include <utility>

namespace tract::ops {
namespace {

using std::rotl;
using std::rotr;

constexpr uint64_t kFarm0 = 0xc3a5c85c97cb3127, kFarm1 = 0xb492b66fbe98f273, kFarm2 = 0x9ae16a3b2f90404f;
constexpr uint64_t kMurmur = 0xc6a4a7935bd1e995;

uint64_t word(const char* at, size_t bytes = 8) {
  uint64_t value = 0;
  if (bytes > 0) std::memcpy(&value, at, bytes);
  return value;
}

uint64_t fold(uint64_t x) { return x ^ x >> 47; }

uint64_t mix(uint64_t u, uint64_t v, uint64_t factor) { return fold((v ^ fold((u ^ v) * factor)) * factor) * factor; }

uint64_t fingerprint_up_to_64(const char* s, uint64_t size) {
  const uint64_t factor = kFarm2 + 2 * size;
  const char* end = s + size;
  if (size == 0) return kFarm2;
  if (size < 4) {
    const uint64_t y = word(s, 1) + (word(s + size / 2, 1) << 8), z = size + (word(end - 1, 1) << 2);
    return fold(y * kFarm2 ^ z * kFarm0) * kFarm2;
  }
  if (size < 8) return mix(size + (word(s, 4) << 3), word(end - 4, 4), factor);
  if (size <= 16) {
    const uint64_t a = word(s) + kFarm2, b = word(end - 8);
    return mix(rotr(b, 37) * factor + a, (rotr(a, 25) + b) * factor, factor);
  }
  const uint64_t a = word(s) * (size <= 32 ? kFarm1 : kFarm2), b = word(s + 8), c = word(end - 8) * factor;
  const uint64_t y = rotr(a + b, 43) + rotr(c, 30) + word(end - 16) * kFarm2;
  const uint64_t z = mix(y, a + rotr(b + kFarm2, 18) + c, factor);
  if (size <= 32) return z;
  const uint64_t e = word(s + 16) * factor, f = word(s + 24), g = (y + word(end - 32)) * factor;
  return mix(rotr(e + f, 43) + rotr(g, 30) + (z + word(end - 24)) * factor, e + rotr(f + a, 18) + g, factor);
}

struct LongFingerprint {
  using Pair = std::pair<uint64_t, uint64_t>;

  static Pair weak_hash(const char* s, uint64_t a, uint64_t b) {
    const uint64_t first = a + word(s), sum = first + word(s + 8) + word(s + 16);
    return {sum + word(s + 24), rotr(b + first + word(s + 24), 21) + rotr(sum, 44) + first};
  }

  void absorb_64(const char* s, uint64_t factor, uint64_t weight) {
    x = (rotr(x + y + v.first + word(s + 8), 37) * factor) ^ (w.second * weight);
    y = rotr(y + v.second + word(s + 48), 42) * factor + v.first * weight + word(s + 40);
    z = rotr(z + w.first, 33) * factor;
    v = weak_hash(s, v.second * factor, x + w.first);
    w = weak_hash(s + 32, z + w.second, y + word(s + 16));
    std::swap(x, z);
  }

  uint64_t x, y, z;
  Pair v, w;
};

}  // namespace

uint64_t fingerprint(std::string_view text) {
  if (text.size() <= 64) return fingerprint_up_to_64(text.data(), text.size());
  constexpr uint64_t kSeed = 81, kY = kSeed * kFarm1 + 113;
  LongFingerprint h{kSeed * kFarm2 + word(text.data()), kY, fold(kY * kFarm2 + 113) * kFarm2};
  for (size_t at = 0; at + 64 < text.size(); at += 64) h.absorb_64(text.data() + at, kFarm1, 1);
  const uint64_t factor = kFarm1 + ((h.z & 0xff) << 1);
  h.w.first += (text.size() - 1) & 63;
  h.v.first += h.w.first;
  h.w.first += h.v.first;
  h.absorb_64(text.data() + text.size() - 64, factor, 9);
  return mix(mix(h.v.first, h.w.first, factor) + fold(h.y) * kFarm0 + h.z, mix(h.v.second, h.w.second, factor) + h.x,
             factor);
}

uint64_t join_fingerprints(uint64_t first, uint64_t second) {
  return fold(fold((first ^ kMurmur ^ fold(second * kMurmur) * kMurmur) * kMurmur) * kMurmur);
}

uint64_t murmur_hash(std::string_view text) {
  uint64_t hash = 0xdecafcaffe ^ text.size() * kMurmur;
  for (; text.size() >= 8; text.remove_prefix(8)) hash = (hash ^ fold(word(text.data()) * kMurmur) * kMurmur) * kMurmur;
  if (!text.empty()) hash = (hash ^ word(text.data(), text.size())) * kMurmur;
  return fold(fold(hash) * kMurmur);
}

uint64_t sip_hash(std::string_view text, uint64_t key0, uint64_t key1) {
  uint64_t a = key0 ^ 0x736f6d6570736575, b = key1 ^ 0x646f72616e646f6d, c = key0 ^ 0x6c7967656e657261,
           d = key1 ^ 0x7465646279746573;
  const auto rounds = [&](int count) {
    for (; count > 0; --count) {
      b = rotl(b, 13) ^ (a += b);
      d = rotl(d, 16) ^ (c += d);
      a = rotl(a, 32);
      b = rotl(b, 17) ^ (c += b);
      d = rotl(d, 21) ^ (a += d);
      c = rotl(c, 32);
    }
  };
  const auto absorb = [&](uint64_t block) {
    d ^= block;
    rounds(2);
    a ^= block;
  };
  const uint64_t size = text.size();
  for (; text.size() >= 8; text.remove_prefix(8)) absorb(word(text.data()));
  absorb(word(text.data(), text.size()) | size << 56);
  c ^= 0xff;
  rounds(4);
  return a ^ b ^ c ^ d;
}

}  // namespace tract::ops
