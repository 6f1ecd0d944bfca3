#pragma once

#include <cstdint>
#include <string_view>

// The hashes that decide which bucket a feature falls in. Trained weights depend on every bit of them.
namespace tract::ops {

/// FarmHash's Fingerprint64.
uint64_t fingerprint(std::string_view text);
/// The fingerprint of two things in sequence.
uint64_t join_fingerprints(uint64_t first, uint64_t second);
/// MurmurHash64A, with TensorFlow's seed.
uint64_t murmur_hash(std::string_view text);
/// SipHash-2-4.
uint64_t sip_hash(std::string_view text, uint64_t key0, uint64_t key1);

}  // namespace tract::ops
