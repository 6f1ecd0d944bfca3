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
/// The same, joined by the string that is the last input.
OpPtr cross_with_separator(size_t sparse_count);
/// (ragged values..., splits..., indices..., values..., shapes..., dense matrices...) -> (values, splits). `order` has
/// 'R', 'S' or 'D' for each ragged, sparse or dense operand in turn.
OpPtr cross_ragged(std::string order, std::optional<CrossHashing> hashing, Type split_type);

}  // namespace tract::ops
