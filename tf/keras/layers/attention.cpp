#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/ops/math/einsum.h"
#include "core/ops/math/matmul.h"
#include "tf/keras/layers/parts.h"
#include "tf/keras/layers/registry.h"

namespace tract::keras {
namespace {

using enum ops::BinaryFn;
using enum ops::UnaryFn;

/// Which keys each query may see, as [batch, queries, keys] or whatever broadcasts to that.
class Visibility {
 public:
  explicit Visibility(LayerCall& call) : call_(call) {}

  void restrict_to(std::optional<Outlet> allowed) {
    if (allowed) mask = mask ? ops::binary(call_, LogicalAnd, *mask, *allowed) : allowed;
  }
  void restrict_queries(std::optional<Outlet> kept) { restrict_along(kept, -1); }
  void restrict_keys(std::optional<Outlet> kept) { restrict_along(kept, -2); }

  void restrict_positions(Outlet query, Outlet key, bool is_causal, const Config& window = {}) {
    if (!is_causal && !window) return;
    const Math m = {call_, Type::I32};
    const Outlet rows = ops::reshape(call_, count_up_to(call_, ops::size_along(call_, query, 1)), {1, -1, 1});
    const Outlet columns = ops::reshape(call_, count_up_to(call_, ops::size_along(call_, key, 1)), {1, 1, -1});
    if (is_causal) restrict_to(m(GreaterEqual, rows, columns));
    if (window) restrict_to(m(Less, m(Abs, m(Sub, rows, columns)), window.real()));
  }

  std::optional<Outlet> mask;

 private:
  void restrict_along(std::optional<Outlet> kept, int64_t new_axis) {
    if (kept) restrict_to(ops::expand_dims(call_, *kept, new_axis));
  }

  LayerCall& call_;
};

Outlet einsum(Builder& b, const std::string& equation, Outlet x, Outlet y) {
  return b.add(make_op<ops::Einsum>(equation), {x, y});
}

std::string letters(char first, int count) {
  std::string text(size_t(std::max(count, 0)), first);
  std::iota(text.begin(), text.end(), first);
  return text;
}

// Sums the last `summed` axes of x against the first of the next kernel.
Outlet project(LayerCall& call, Outlet x, int summed) {
  const Outlet kernel = call.weight();
  const std::string kept = letters('a', call.rank(x) - summed), inner = letters('q', summed);
  const std::string made = letters('A', call.rank(kernel) - summed);
  const Outlet y = einsum(call, fmt::format("{0}{1},{1}{2}->{0}{2}", kept, inner, made), x, kernel);
  return call.option("use_bias").flag(true) ? call.math()(Add, y, call.weight()) : y;
}

/// The axes of projected queries and keys, [batch, ..., head, width], and of their scores.
struct HeadTerms {
  HeadTerms(int rank, const Config& attention_axes) : query(letters('a', rank)), key(query) {
    std::vector<bool> attends(rank - 1);
    for (int axis = 1; !attention_axes && axis < rank - 2; ++axis) attends[axis] = true;
    for (const int64_t axis : attention_axes.ints()) attends[resolve_axis(axis, rank - 1)] = true;
    std::string rows, columns;
    for (int axis = 0; axis < rank - 1; ++axis) {
      (attends[axis] ? rows : scores) += query[axis];
      if (attends[axis]) columns += key[axis] = char('A' + axis);
    }
    scores += rows + columns;
    for (auto axis = -std::ssize(columns); axis < 0; ++axis) key_axes.push_back(axis);
  }

  std::string query, key, scores;
  /// Of the scores.
  Ints key_axes;
};

Value attention_argument(LayerCall& call, size_t position, std::string_view name, std::string_view mask_name) {
  const Values given = call.values(call.argument(position, {name}));
  if (given.size() != 1) fail("its {} should be one tensor", name);
  const std::optional<Outlet> mask = call.as_mask(call.keyword(mask_name));
  return {call.autocast(given[0].tensor), mask ? mask : given[0].mask};
}

// Also with fewer heads for keys and values than for queries.
Values multi_head_attention(LayerCall& call) {
  call.ignore({"num_heads", "key_dim", "value_dim", "output_shape", "query_shape", "key_shape", "value_shape",
               "head_dim", "num_query_heads", "num_key_value_heads", "flash_attention"});
  const Math m = call.math();
  const Value query = attention_argument(call, 0, "query", "query_mask");
  const Value value = attention_argument(call, 1, "value", "value_mask");
  const Value key = call.argument(2, {"key"}) ? attention_argument(call, 2, "key", "key_mask") : value;
  const bool gives_scores = call.keyword("return_attention_scores").flag();

  // Keras 3 deletes them from the tensors themselves, and so from a residual connection too.
  if (call.generation >= 3 && call.layer.class_name == "MultiHeadAttention")
    call.site.state.unmasked.insert({query.tensor, value.tensor, key.tensor});

  Visibility visible(call);
  visible.restrict_queries(query.mask);
  visible.restrict_keys(value.mask);
  if (key.mask != value.mask) visible.restrict_keys(key.mask);
  visible.restrict_positions(query.tensor, value.tensor, call.keyword("use_causal_mask").flag(),
                             call.option("sliding_window"));
  visible.restrict_to(call.as_mask(call.keyword("attention_mask")));

  const Outlet queries = project(call, query.tensor, 1);
  Outlet keys = project(call, key.tensor, 1);
  std::optional<Outlet> gate;
  if (call.option("use_gate").flag()) gate = m(Sigmoid, project(call, query.tensor, 1));
  Outlet values = project(call, value.tensor, 1);
  const int rank = call.rank(queries);
  const int64_t width = call.fact(queries).dim(-1).integer().value_or(0),
                shared = call.fact(keys).dim(-2).integer().value_or(0);
  if (rank < 3 || width == 0 || shared == 0) fail("its projections have no heads");
  const int64_t repeats = call.fact(queries).dim(-2).integer().value_or(0) / shared;
  keys = repeat_along(call, keys, -2, repeats);
  values = repeat_along(call, values, -2, repeats);

  const HeadTerms terms(rank, call.option("attention_axes"));
  const Outlet scaled = m(Mul, queries, 1 / std::sqrt(double(width)));
  const Outlet scores = einsum(call, fmt::format("{},{}->{}", terms.query, terms.key, terms.scores), scaled, keys);
  while (visible.mask && call.rank(*visible.mask) < call.rank(scores))
    visible.mask = ops::expand_dims(call, *visible.mask, -2 * std::ssize(terms.key_axes) - 1);
  // Keras 3 has a shorter way for the usual case, which does not go through its Softmax layer.
  const bool uses_softmax_layer = call.option("dropout").real(0) > 0 || gives_scores || rank != 4;
  const bool replaces = call.generation >= 3 || call.option("softmax_robust_masking").flag();
  const MaskStyle style = call.generation >= 3 && uses_softmax_layer ? MaskStyle::Zeroed
                          : replaces                                 ? MaskStyle::Replaced
                                                                     : MaskStyle::Added;
  const Outlet weights = masked_softmax(call, scores, terms.key_axes, visible.mask, style);
  const Outlet mixed = einsum(call, fmt::format("{},{}->{}", terms.scores, terms.key, terms.query), weights, values);

  Values results = {{project(call, gate ? m(Mul, mixed, *gate) : mixed, 2), query.mask}};
  if (gives_scores) results.push_back({weights});
  return results;
}

// The sum over the last axis of tanh(query + key), with `inner` applied before tanh and `outer` after it.
Outlet additive_scores(LayerCall& call, Outlet query, Outlet key, std::optional<Outlet> inner,
                       std::optional<Outlet> outer) {
  const Math m = call.math();
  const Outlet rows = ops::expand_dims(call, query, -2), sums = m(Add, rows, ops::expand_dims(call, key, -3));
  const Outlet terms = m(Tanh, inner ? m(Mul, sums, *inner) : sums);
  return ops::reduce(call, ops::ReduceFn::Sum, outer ? m(Mul, terms, *outer) : terms, {-1}, false);
}

Outlet plain_scores(LayerCall& call, Outlet query, Outlet key) {
  const bool is_additive = call.layer.class_name == "AdditiveAttention";
  const std::optional<Outlet> scale = call.weight_if(call.option("use_scale").flag(is_additive));
  const std::string mode = call.option("score_mode").text("dot");
  if (is_additive) return additive_scores(call, query, key, {}, scale);
  if (mode == "concat") return additive_scores(call, query, key, scale, call.weight());
  if (mode != "dot") fail("its score_mode '{}' is not known", mode);
  const Outlet products = call.add(make_op<ops::MatMul>(false, true), {query, key});
  return scale ? call.math()(Mul, products, *scale) : products;
}

// Of (query, value) or (query, value, key), without projections.
Values plain_attention(LayerCall& call) {
  const Values given = call.first_argument();
  if (given.size() < 2 || given.size() > 3)
    fail("Keras's own {} takes a query, a value and perhaps a key; is it a custom layer of that name?",
         call.layer.class_name);
  const Math m = call.math();
  const Outlet query = call.autocast(given[0].tensor), value = call.autocast(given[1].tensor);
  const Outlet key = call.autocast(given.back().tensor);
  Visibility visible(call);
  visible.restrict_keys(given[1].mask);
  const bool was_built_causal = call.option("causal").flag();
  visible.restrict_positions(query, key, call.keyword("use_causal_mask").flag() || was_built_causal);
  const MaskStyle style = call.generation >= 3 ? MaskStyle::Zeroed : MaskStyle::Added;
  const Outlet weights = masked_softmax(call, plain_scores(call, query, key), {-1}, visible.mask, style);
  Values results = {{call.add(make_op<ops::MatMul>(), {weights, value}), given[0].mask}};
  if (given[0].mask) results[0].tensor = m.select(ops::expand_dims(call, *given[0].mask, -1), results[0].tensor, 0.);
  if (call.keyword("return_attention_scores").flag()) results.push_back({weights});
  return results;
}

}  // namespace

void register_attention(Registry& r) {
  for (const char* name : {"MultiHeadAttention", "GroupedQueryAttention", "GroupQueryAttention"})
    r.add(name, multi_head_attention);
  r.add("Attention", plain_attention);
  r.add("AdditiveAttention", plain_attention);
}

}  // namespace tract::keras
