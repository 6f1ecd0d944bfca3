// Attention is spelt out in products and a softmax, which the passes fuse as they do any exporter's.
#include <cmath>

#include "core/ops/nn/normalise.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"

namespace tract::onnx {
namespace {

using enum BinaryFn;
using enum UnaryFn;

// [batch, length, heads * depth] as [batch, heads, length, depth].
Term split_heads(const Term& x, int64_t heads) {
  if (heads < 1) fail("it has {} heads", heads);
  return x.reshape({x.size(0), x.size(1), heads, x.size(2) / heads}).transpose({0, 2, 1, 3});
}

Term join_heads(const Term& x) {
  return x.transpose({0, 2, 1, 3}).reshape({x.size(0), x.size(2), x.size(1) * x.size(3)});
}

// Keys or values, with a head for each of the query's.
Term for_each_head(const Term& x, const Term& query) {
  if (same_size(x.fact().dim(1), query.fact().dim(1))) return x;
  const Term groups = query.size(1) / x.size(1);
  const Term spread =
      x.unsqueeze(2).broadcast_to(vector_of(x.builder(), {x.size(0), x.size(1), groups, x.size(2), x.size(3)}));
  return spread.reshape({x.size(0), query.size(1), x.size(2), x.size(3)});
}

// A scale of 0 stands for the usual one.
Term scaled_scores(const Term& query, const Term& key, float scale) {
  const Term product = query.matmul(for_each_head(key, query), true);
  return scale != 0 ? product * scale : product * query.size(-1).cast(query.type()).apply(Rsqrt);
}

Term weights_of(const Term& scores) { return scores.then(make_op<ops::Softmax>()); }

// How far each key lies after each query, where the first query has the position `offset`.
Term key_distances(const Term& scores, const Operand& offset) {
  return count_up_to(scores.size(-1)) - (count_up_to(scores.size(-2)).unsqueeze(1) + offset);
}

Term after_past(const std::optional<Term>& past, const Term& x) { return past ? concat({*past, x}, 2) : x; }

// All that the standard's Attention adds to its scores.
std::optional<Term> attention_bias(const Import& node, const Term& scores) {
  std::optional<Term> bias;
  const auto add = [&](const Term& term) { bias = bias ? *bias + term : term; };
  const auto hide_unless = [&](const Term& is_shown) { add(is_shown.select(scores.constant(0), -INFINITY)); };
  if (const std::optional<Term> mask = node.optional_input(3)) {
    mask->type() == Type::Bool ? hide_unless(*mask) : add(mask->cast(scores.type()));
    std::vector<Operand> margins(2 * size_t(mask->rank()), 0);
    if (!margins.empty() && !same_size(mask->fact().dim(-1), scores.fact().dim(-1))) {
      margins.back() = scores.size(-1) - mask->size(-1);
      bias = padded(bias.value(), margins, -INFINITY);
    }
  }
  const std::optional<Term> past = node.optional_input(4), lengths = node.optional_input(6);
  const Operand offset = past      ? Operand(past->size(2))
                         : lengths ? Operand(lengths->append_axes(3) - scores.size(-2))
                                   : 0;
  const int64_t left = node.attrs.integer("left_window_size", -1), right = node.attrs.integer("right_window_size", -1);
  if (node.attrs.flag("is_causal")) hide_unless(key_distances(scores, offset).apply(LessEqual, 0));
  if (left >= 0) hide_unless(key_distances(scores, offset).apply(GreaterEqual, -left));
  if (right >= 0) hide_unless(key_distances(scores, offset).apply(LessEqual, right));
  if (lengths) hide_unless(count_up_to(scores.size(-1)).apply(Less, lengths->append_axes(3)));
  return bias;
}

Terms import_attention(Import& node) {
  node.await_shapes();
  node.attrs.ignore({"softmax_precision", "q_num_heads", "kv_num_heads"});  // a softmax is never narrower than f32
  const bool is_flat = node.input(0).rank() == 3;
  const auto heads = [&](size_t slot, std::string_view count) {
    const Term x = node.input(slot).cast(node.input(0).type());
    return is_flat ? split_heads(x, node.attrs.integer(count)) : x;
  };
  const Term query = heads(0, "q_num_heads"), key = after_past(node.optional_input(4), heads(1, "kv_num_heads"));
  const Term value = after_past(node.optional_input(5), heads(2, "kv_num_heads"));
  const Term scores = node.attrs.has("scale") ? query.matmul(for_each_head(key, query), true) * node.attrs.real("scale")
                                              : scaled_scores(query, key, 0);
  const float cap = node.attrs.real("softcap", 0);
  const Term capped = cap > 0 ? (scores / cap).apply(Tanh) * cap : scores;
  const std::optional<Term> bias = attention_bias(node, scores);
  const Term masked = bias ? capped + *bias : capped;
  Term weights = weights_of(masked);
  if (bias) weights = bias->reduce(ReduceFn::Max, {-1}).apply(Equal, -INFINITY).select(0, weights);  // no key at all
  const Term y = weights.matmul(for_each_head(value, query));
  const Terms stages = {scores, capped, masked, weights};
  const int64_t shown = node.attrs.integer("qk_matmul_output_mode", 0);
  if (shown < 0 || shown >= std::ssize(stages)) node.attrs.require("qk_matmul_output_mode", 0);
  return {is_flat ? join_heads(y) : y, key, value, stages[shown]};
}

// ONNX Runtime's masks are lengths [batch], or zeros and ones [batch, keys] or [batch, queries, keys].
Term runtime_attention(const Import& node, const Term& query, const Term& key, const Term& value,
                       const std::optional<Term>& mask, const std::optional<Term>& bias) {
  Term scores = scaled_scores(query, key, node.attrs.real("scale", 0));
  const float hidden = node.attrs.real("mask_filter_value", -10000);
  if (bias) scores = scores + *bias;
  if (mask) {
    if (mask->rank() > 3 || (mask->rank() == 1 && always_differ(mask->fact().dim(0), query.fact().dim(0))))
      fail("tract does not support the mask {}", mask->fact().to_string());
    const Term is_shown = mask->rank() == 1 ? count_up_to(key.size(2)).apply(Less, mask->cast(Type::I64).append_axes(3))
                          : mask->rank() == 2 ? mask->apply(Greater, 0).unsqueeze(1).unsqueeze(1)
                                              : mask->apply(Greater, 0).unsqueeze(1);
    scores = scores + is_shown.select(scores.constant(0), hidden);
  }
  if (node.attrs.flag("unidirectional"))
    scores = key_distances(scores, key.size(2) - query.size(2)).apply(LessEqual, 0).select(scores, -INFINITY);
  return join_heads(weights_of(scores).matmul(value));
}

// (x, weights, bias, mask, past, attention bias) → (y, present)
Terms import_packed_attention(Import& node) {
  node.await_shapes();
  node.attrs.require("do_rotary", 0);
  node.attrs.require("past_present_share_buffer", 0);
  const Term weights = node.input(1);
  Ints widths = node.attrs.ints("qkv_hidden_sizes");
  if (widths.size() != 3) widths.assign(3, weights.dim(1) / 3);
  const std::optional<Term> bias = node.optional_input(2), past = node.optional_input(4);
  Terms parts;
  Dim first = 0;
  for (const int64_t width : widths) {
    const int64_t begin = first.integer().value(), end = (first = first + width).integer().value();
    const Term product = node.input(0).matmul(weights.slice(1, begin, end));
    parts.push_back(
        split_heads(bias ? product + bias->slice(0, begin, end) : product, node.attrs.integer("num_heads")));
    if (past && parts.size() > 1) parts.back() = after_past(past->at(0, std::ssize(parts) - 2), parts.back());
  }
  const Term y = runtime_attention(node, parts[0], parts[1], parts[2], node.optional_input(3), node.optional_input(5));
  return node.wants(1) ? Terms{y, stack({parts[1], parts[2]}, 0)} : Terms{y};
}

// (query, key, value, their biases, mask, attention bias, past key, past value) → (y, key, value)
Terms import_multi_head_attention(Import& node) {
  node.await_shapes();
  const std::optional<Term> bias = node.optional_input(3);
  const auto heads = [&](int64_t slot) {
    const Term x = node.input(slot);
    if (slot > 0 && x.rank() == 4) return x;
    if (x.rank() != 3) fail("tract does not support packed queries, keys and values");
    const Term begin = node.input(0).size(2) * slot;
    return split_heads(bias ? x + bias->slice(0, begin, begin + x.size(2)) : x, node.attrs.integer("num_heads"));
  };
  const Term query = heads(0), key = after_past(node.optional_input(6), heads(1));
  const Term value = after_past(node.optional_input(7), heads(2));
  return {runtime_attention(node, query, key, value, node.optional_input(4), node.optional_input(5)), key, value};
}

// The cosines and sines are [batch, length, half of the rotated depth].
Term rotated(const Import& node, const Term& cosines, const Term& sines) {
  const Term given = node.input(0), half = cosines.size(-1);
  const int64_t heads = node.attrs.integer("num_heads", 0);
  const Term depth = heads > 0 ? given.size(-1) / heads : half * 2;
  const Term x = given.rank() == 4 ? given.transpose({0, 2, 1, 3})
                                   : given.reshape({given.size(0), given.size(1), given.size(2) / depth, depth});
  const bool is_interleaved = node.attrs.flag("interleaved");
  const Term a = is_interleaved ? x.slice(3, 0, half * 2, 2) : x.slice(3, 0, half);
  const Term b = is_interleaved ? x.slice(3, 1, half * 2, 2) : x.slice(3, half, half * 2);
  const Term c = cosines.unsqueeze(2), s = sines.unsqueeze(2);
  const Term pairs = stack({a * c - b * s, a * s + b * c}, is_interleaved ? 4 : 3);
  const Term y =
      concat({pairs.reshape({x.size(0), x.size(1), x.size(2), half * 2}), x.slice(3, half * 2, kToTheEnd)}, 3);
  return given.rank() == 4 ? y.transpose({0, 2, 1, 3}) : y.reshape_to(given.shape());
}

Terms import_rotary_embedding(const Import& node, size_t first_table, const std::optional<Term>& positions) {
  const int64_t depth = node.attrs.integer("rotary_embedding_dim", 0);
  const auto table = [&](size_t slot) {
    const Term rows = positions ? node.input(slot).gather(*positions) : node.input(slot);
    return depth > 0 ? rows.slice(2, 0, depth / 2) : rows;
  };
  return {rotated(node, table(first_table), table(first_table + 1))};
}

// One position stands for that of the first token.
Terms import_runtime_rotary_embedding(Import& node) {
  node.attrs.require("is_packed_batching", 0);
  if (node.attrs.real("scale", 1) != 1) fail("tract does not support its attribute 'scale'");
  const Term given = node.input(1);
  return import_rotary_embedding(
      node, 2, given.rank() == 2 ? given : (count_up_to(node.input(0).size(-2)) + given.scalar()).unsqueeze(0));
}

// (tokens, segments, their tables with that of positions between, scale, offset, mask, positions) → (y, lengths, sum)
Terms import_embed_layer_norm(Import& node) {
  node.attrs.ignore({"mask_index_type"});
  const Term tokens = node.input(0);
  const std::optional<Term> segments = node.optional_input(1), by_segment = node.optional_input(4),
                            mask = node.optional_input(7);
  Term sum =
      node.input(2).gather(tokens) + node.input(3).gather(node.optional_input(8).value_or(count_up_to(tokens.size(1))));
  if (segments && by_segment) sum = sum + by_segment->gather(*segments);
  const Term lengths = mask ? mask->apply(Equal, 1).cast(Type::I32).reduce(ReduceFn::Sum, {1}, false)
                            : filled(node.vector({tokens.size(0)}), node.constant(Type::I32, 0));
  return {layer_norm(sum, node.input(5), node.input(6), node.attrs.real("epsilon", 1e-12F), true), lengths, sum};
}

}  // namespace

void register_attention(Registry& r) {
  r.add("Attention", import_attention).keeps_type_in_all();
  r.add("RotaryEmbedding", [](Import& node) { return import_rotary_embedding(node, 1, node.optional_input(3)); });
  r.add(kMicrosoftDomain, "Attention", import_packed_attention)
      .keeps_type_in_all()
      .limited_to("no `do_rotary`, and no shared buffer");
  r.add(kMicrosoftDomain, "MultiHeadAttention", import_multi_head_attention)
      .keeps_type_in_all()
      .limited_to("separate queries, keys and values");
  r.add(kMicrosoftDomain, "RotaryEmbedding", import_runtime_rotary_embedding);
  r.add(kMicrosoftDomain, "EmbedLayerNormalization", import_embed_layer_norm).changes_type();
}

}  // namespace tract::onnx
