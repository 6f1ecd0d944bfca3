#pragma once

#include "tf/keras/layers/layer_call.h"

namespace tract::keras {

/// The table of a lookup layer. Its indices are those of the mask token, of unknown tokens, and of the known ones.
class Vocabulary {
 public:
  /// `type` is that of the tokens: string or i64. `mask` is empty if there is none.
  Vocabulary(LayerCall& call, Type type, Tensor mask, Tensor unknown);

  int64_t size() const { return first_known_ + tokens_.size(); }
  /// As i64. Unless the layer gives indices, the mask token has -1.
  Outlet indices_of(Outlet tokens) const;
  Outlet tokens_at(Outlet indices) const;

 private:
  Tensor read_tokens() const;
  Outlet index_of_unknown(Outlet tokens) const;

  LayerCall& call_;
  Type type_;
  Tensor mask_, unknown_;
  int64_t unknown_count_, first_unknown_, first_known_;
  Tensor tokens_;
};

/// Strings, or integers by their digits, as i64. `salt` is null for FarmHash, or the key of SipHash.
Outlet hash_tokens(LayerCall& call, Outlet tokens, int64_t buckets, const Config& salt);

}  // namespace tract::keras
