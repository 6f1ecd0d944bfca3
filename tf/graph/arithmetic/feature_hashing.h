#pragma once

#include "core/graph/op.h"

// The hash buckets and crosses of feature columns.
namespace tract::ops {

enum class StringHash { Fingerprint, Murmur, Sip };
/// `key` is for `Sip`.
OpPtr hash_to_buckets(StringHash hash, int64_t buckets, Ints key = {});

struct CrossHashing {
  int64_t key;
  /// 0 for as many as there can be.
  int64_t buckets;
};
/// (indices..., values..., shapes..., dense matrices...) -> a sparse matrix that has in each row every way to take
/// one feature from each input: hashed, or joined by "_X_".
OpPtr cross_features(size_t sparse_count, std::optional<CrossHashing> hashing);

}  // namespace tract::ops
