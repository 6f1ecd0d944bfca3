#include "tf/keras/layers/vocabulary.h"

#include <algorithm>
#include <numeric>

#include "core/base/parse.h"
#include "core/control/assertion.h"
#include "core/ops/array/rows.h"
#include "core/ops/state/table.h"
#include "core/ops/text/strings.h"
#include "tf/graph/arithmetic/feature_hashing.h"

namespace tract::keras {
namespace {

using enum ops::BinaryFn;

Ints counting_from(int64_t first, int64_t count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Outlet look_up(Builder& b, const Tensor& keys, const Tensor& values, Outlet wanted, const Tensor& otherwise) {
  return b.add(make_op<ops::LookUp>(true), {b.constant(ops::Table::make(keys, values)), wanted, b.constant(otherwise)});
}

Tensor lines_of(std::string_view text) {
  std::vector<std::string> lines = split(text, '\n');
  for (std::string& line : lines) {
    if (line.ends_with('\r')) line.pop_back();  // as Python writes on Windows
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return Tensor::of({std::ssize(lines)}, lines);
}

}  // namespace

Vocabulary::Vocabulary(LayerCall& call, Type type, Tensor mask, Tensor unknown)
    : call_(call),
      type_(type),
      mask_(std::move(mask)),
      unknown_(std::move(unknown)),
      unknown_count_(call.option("num_oov_indices").integer(1)),
      first_unknown_(mask_ && call.option("output_mode").text("int") == "int"),
      first_known_(first_unknown_ + std::clamp<int64_t>(unknown_count_, 0, INT32_MAX)),
      tokens_(read_tokens()) {
  call.ignore({"vocabulary_size", "vocabulary_dtype", "has_input_vocabulary", "oov_method", "salt"});
  if (first_known_ != first_unknown_ + unknown_count_) fail("its num_oov_indices is out of range");
}

Tensor Vocabulary::read_tokens() const {
  const Config listed = call_.option("vocabulary");
  if (listed.is_text()) {
    fail(
        "its vocabulary is in the file '{}', and a model may not make tract read another file; give Keras the words "
        "themselves",
        listed.describe());
  }
  if (!listed && !call_.layer.vocabulary) fail("the file lacks its vocabulary; save the model as .keras");
  Tensor tokens = listed ? listed.tensor() : lines_of(*call_.layer.vocabulary);
  if (!listed && type_ != Type::String) tokens = ops::parsed_numbers(tokens, type_);
  if (tokens.type() != type_ || tokens.rank() != 1) fail("its vocabulary is not a list of {}", name_of(type_));
  // A vocabulary may start with the special tokens.
  bool has_special = tokens.size() >= first_known_;
  for (int64_t i = 0; has_special && i < first_known_; ++i) {
    const Tensor& special = i < first_unknown_ ? mask_ : unknown_;
    has_special = special && element_text(tokens, i) == element_text(special, 0);
  }
  return has_special ? ops::taken(tokens, counting_from(first_known_, tokens.size() - first_known_)) : tokens;
}

Outlet Vocabulary::index_of_unknown(Outlet tokens) const {
  const Math m = {call_, Type::I64};
  const bool hashes = type_ == Type::String || call_.option("oov_method") == "farmhash";
  const Outlet bucket = hashes ? hash_tokens(call_, tokens, unknown_count_, call_.option("salt"))
                               : m(FloorMod, tokens, double(unknown_count_));
  return m(Add, bucket, double(first_unknown_));
}

Outlet Vocabulary::indices_of(Outlet given) const {
  const Math m = {call_, Type::I64};
  const Outlet tokens = ops::cast(call_, given, type_);
  constexpr int64_t kAbsent = -2;
  Outlet indices = look_up(call_, tokens_, Tensor::of({tokens_.size()}, counting_from(first_known_, tokens_.size())),
                           tokens, Tensor::scalar(unknown_count_ == 1 ? first_unknown_ : kAbsent));
  if (mask_) indices = m.select(m(Equal, tokens, call_.constant(mask_)), double(first_unknown_ - 1), indices);
  if (unknown_count_ == 1) return indices;
  const Outlet is_known = m(NotEqual, indices, double(kAbsent));
  if (unknown_count_ > 1) return m.select(is_known, indices, index_of_unknown(tokens));
  const Outlet all_known = ops::reduce(call_, ops::ReduceFn::All, ops::reshape(call_, is_known, {-1}), {0}, false);
  const Outlet message =
      call_.constant(Tensor::scalar<std::string>("with num_oov_indices=0, each token has to be in the vocabulary"));
  call_.add_all(make_op<ops::Assert>(8), {all_known, message, tokens});
  return indices;
}

Outlet Vocabulary::tokens_at(Outlet given) const {
  if (!unknown_) fail("it has no oov_token");
  const Math m = {call_, Type::I64};
  const Outlet indices = ops::cast(call_, given, Type::I64);
  const Outlet tokens = look_up(call_, Tensor::of({tokens_.size()}, counting_from(first_known_, tokens_.size())),
                                tokens_, indices, unknown_);
  return mask_ ? m.select(m(Equal, indices, 0.), call_.constant(mask_), tokens) : tokens;
}

Outlet hash_tokens(LayerCall& call, Outlet tokens, int64_t buckets, const Config& salt) {
  if (call.fact(tokens).type != Type::String)
    tokens = call.add(ops::format_numbers({}), {ops::cast(call, tokens, Type::I64)});
  Ints key = salt.ints();
  if (key.size() == 1) key.push_back(key[0]);
  return call.add(ops::hash_to_buckets(key.empty() ? ops::StringHash::Fingerprint : ops::StringHash::Sip, buckets, key),
                  {tokens});
}

}  // namespace tract::keras
