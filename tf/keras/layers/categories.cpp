// The preprocessing layers that turn numbers, tokens and text into indices or counts.
#include <algorithm>
#include <numeric>

#include "core/ops/array/join.h"
#include "core/ops/array/ragged.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/scatter.h"
#include "core/ops/array/search.h"
#include "core/ops/text/strings.h"
#include "tf/keras/layers/parts.h"
#include "tf/keras/layers/registry.h"
#include "tf/keras/layers/vocabulary.h"

namespace tract::keras {
namespace {

using enum ops::BinaryFn;

std::string output_mode(LayerCall& call, std::string_view otherwise = "int") {
  const std::string mode = call.option("output_mode").text(otherwise);
  return mode == "binary" ? "multi_hot" : mode == "tf-idf" ? "tf_idf" : mode;
}

// Along the last axis of [batch, indices] or [indices]. Indices out of range count for nothing.
Outlet count_indices(LayerCall& call, Outlet given, int64_t depth, Type type) {
  if (call.rank(given) > 2) fail("it counts indices along one axis, and its input has {} axes", call.rank(given));
  const Math m = {call, Type::I64};
  const bool is_batch = call.rank(given) == 2;
  const Outlet indices = ops::cast(call, is_batch ? given : ops::reshape(call, given, {1, -1}), Type::I64);
  const Outlet columns = m.clip(indices, 0., double(depth - 1));
  const Outlet samples = ops::cast(call, count_up_to(call, ops::size_along(call, indices, 0)), Type::I64);
  const Outlet rows =
      call.add(make_op<ops::BroadcastTo>(), {ops::expand_dims(call, samples, 1), ops::shape_of(call, indices)});
  const Outlet shape =
      ops::cast(call, ops::concat(call, {sizes_of(call, indices, 0, 1), call.ints({depth})}, 0), Type::I64);
  const Outlet counts = call.add(ops::scatter_nd(), {call.add(make_op<ops::Pack>(2), {rows, columns}),
                                                     ops::cast(call, m(Equal, indices, columns), type), shape});
  return is_batch ? counts : squeeze(call, counts, {0});
}

Outlet encode_indices(LayerCall& call, Outlet indices, const std::string& mode, int64_t depth, Type type) {
  if (mode == "int") return ops::cast(call, indices, type);
  if (depth < 1 || depth > INT32_MAX) fail("it has {} categories", depth);
  const Math m = {call, type};
  if (mode == "one_hot") {
    const bool drops_axis = call.rank(indices) > (call.generation >= 3) && call.fact(indices).dim(-1) == 1;
    const Outlet places = ops::cast(call, drops_axis ? squeeze(call, indices, {-1}) : indices, Type::I64);
    return call.add(ops::one_hot(-1), {places, call.constant(Type::I32, double(depth)), m(1.), m(0.)});
  }
  if (mode != "multi_hot" && mode != "count") fail("its output_mode '{}' is not known", mode);
  const Outlet counts = count_indices(call, indices, depth, type);
  return mode == "count" ? counts : m(Minimum, counts, 1.);
}

Type index_type_option(LayerCall& call) {
  const Type named = call.option("dtype").type(Type::I64);
  return is_integer(named) ? named : Type::I64;
}

Outlet discretisation(LayerCall& call, Outlet x) {
  call.ignore({"num_bins", "epsilon"});
  if (!call.option("bin_boundaries")) fail("it has no bin_boundaries; call adapt before the model is saved");
  if (call.layer.weights.size() == 1) call.stored_weight();  // the summary that `adapt` keeps
  std::vector<float> boundaries;
  for (const Config& boundary : call.option("bin_boundaries").items()) boundaries.push_back(float(boundary.real()));
  const std::string mode = output_mode(call);
  const Type type = mode != "int" ? call.type : call.generation >= 3 ? Type::I32 : index_type_option(call);
  return encode_indices(call, call.add(ops::bucketize(boundaries), {x}), mode, std::ssize(boundaries) + 1, type);
}

Outlet category_encoding(LayerCall& call, Outlet x) {
  const int64_t depth = call.option(call.layer.config.has("num_tokens") ? "num_tokens" : "max_tokens").integer();
  return encode_indices(call, x, output_mode(call, "multi_hot"), depth, call.option("dtype").type(Type::F32));
}

Outlet hashing(LayerCall& call, Outlet x) {
  const int64_t bins = call.option("num_bins").integer();
  const Config mask = call.option("mask_value");
  const bool has_mask = mask && bins > 1;
  const Math m = {call, Type::I64};
  Outlet indices = hash_tokens(call, x, bins - has_mask, call.option("salt"));
  if (has_mask) {
    const Outlet token = ops::cast(call, call.constant(mask.tensor()), call.fact(x).type.value_or(Type::String));
    const Outlet shifted = m(Add, indices, 1.);
    indices = m.select(m(Equal, x, token), 0., shifted);
  }
  const std::string mode = output_mode(call);
  return encode_indices(call, indices, mode, bins, mode == "int" ? index_type_option(call) : call.type);
}

// Weights that lack those of the unknown tokens give them the mean. Those of unused indices are zero.
Outlet idf_weights(LayerCall& call, const Vocabulary& vocabulary, int64_t depth) {
  const Config listed = call.option("idf_weights");
  const Tensor stored = call.layer.weights.empty() ? listed.tensor() : call.stored_weight();
  std::vector<double> weights = stored.doubles();
  const double mean = std::accumulate(weights.begin(), weights.end(), 0.) / double(weights.size());
  require_memory(size_t(depth) * sizeof(double), "its weights");
  weights.insert(weights.begin(), std::max<int64_t>(vocabulary.size() - std::ssize(weights), 0), mean);
  weights.resize(depth);
  return call.constant(Tensor::of({depth}, weights).cast(Type::F32));
}

Outlet encode_tokens(LayerCall& call, Outlet indices, const Vocabulary& vocabulary) {
  const std::string mode = output_mode(call);
  const int64_t most = call.option("max_tokens").integer(0);
  const int64_t depth = call.option("pad_to_max_tokens").flag() ? most : vocabulary.size();
  if (mode == "tf_idf") {
    const Outlet counts = encode_indices(call, indices, "count", depth, Type::F32);
    return ops::binary(call, Mul, counts, idf_weights(call, vocabulary, depth));
  }
  const Type type = mode == "int" ? index_type_option(call) : call.generation >= 3 ? Type::I64 : call.type;
  return encode_indices(call, indices, mode, depth, type);
}

template <Type kType>
Outlet lookup(LayerCall& call, Outlet x) {
  if (call.option("encoding").text("utf-8") != "utf-8") fail("tract supports only the encoding utf-8");
  const auto token = [&](std::string_view key) {
    const Config value = call.option(key);
    return !value ? Tensor() : kType == Type::String ? Tensor::scalar(value.text()) : Tensor::scalar(value.integer());
  };
  const Vocabulary vocabulary(call, kType, token("mask_token"), token("oov_token"));
  call.ignore({"max_tokens", "output_mode"});
  return call.option("invert").flag() ? vocabulary.tokens_at(x)
                                      : encode_tokens(call, vocabulary.indices_of(x), vocabulary);
}

Outlet standardise_text(LayerCall& call, Outlet text) {
  const Config how = call.option("standardize");
  const bool does_both = how == "lower_and_strip_punctuation";
  const bool lowers = does_both || how == "lower", strips = does_both || how == "strip_punctuation";
  if (how && !lowers && !strips) fail("its standardize is a custom function, whose code is not in the file");
  if (lowers) text = call.add(ops::map_strings(ops::StringFn::Lower), {text});
  return strips ? call.add(ops::replace_matches(ops::Substitution{"[[:punct:]]", ""}, true), {text}) : text;
}

/// The words of all texts, and where each text's begin.
struct Words {
  Outlet words, splits;
};

Words split_words(LayerCall& call, Outlet texts) {
  const Outlets sparse =
      call.add_all(ops::split_at_separator(-1), {texts, call.constant(Tensor::scalar<std::string>(""))});
  const Outlet rows = ops::transpose(call, ops::slice(call, sparse[0], 1, 0, 1), {1, 0});
  const Outlet bounds = count_up_to(call, Math{call, Type::I32}(Add, ops::size_along(call, texts, 0), 1.));
  const Outlet splits = call.add(ops::search_sorted(false, Type::I64),
                                 {rows, ops::expand_dims(call, ops::cast(call, bounds, Type::I64), 0)});
  Words split = {sparse[1], squeeze(call, splits, {0})};
  const Config grams = call.option("ngrams");
  if (!grams) return split;
  Ints widths = grams.ints();
  if (!grams.is_list()) {
    widths.resize(size_t(std::clamp<int64_t>(grams.integer(), 0, kMaxPorts)));
    std::iota(widths.begin(), widths.end(), 1);
  }
  const Outlets joined = call.add_all(ops::word_grams({widths, " "}), {split.words, split.splits});
  return {joined[0], joined[1]};
}

Outlet text_vectorisation(LayerCall& call, Outlet given) {
  if (call.option("encoding").text("utf-8") != "utf-8") fail("tract supports only the encoding utf-8");
  if (!(call.option("split") == "whitespace")) fail("tract supports only its split='whitespace'");
  const Vocabulary vocabulary(call, Type::String, Tensor::scalar<std::string>(""),
                              Tensor::scalar<std::string>("[UNK]"));
  const Outlet texts = call.rank(given) > 1 ? squeeze(call, given, {-1}) : given;
  const auto [words, splits] = split_words(call, standardise_text(call, texts));
  const bool gives_indices = output_mode(call) == "int";
  const int64_t length = call.option("output_sequence_length").integer(-1);
  const Outlet shape = call.constant(Tensor::of<int64_t>({2}, {-1, length}));
  const Outlet padding = call.constant(Type::I64, gives_indices ? 0 : -1);
  const Outlet dense = call.add(ops::ragged_to_dense({ops::Partition::RowSplits}),
                                {shape, vocabulary.indices_of(words), padding, splits});
  // The analysis cannot see that the splits have a row for each text.
  return encode_tokens(call,
                       length < 0 ? dense : reshape_to(call, dense, {sizes_of(call, texts, 0, 1), call.ints({length})}),
                       vocabulary);
}

// These take their inputs in the types that they have.
Importer without_autocast(Outlet (*importer)(LayerCall&, Outlet)) {
  return [=](LayerCall& call) { return Values{{importer(call, call.only_input().tensor)}}; };
}

}  // namespace

void register_categories(Registry& r) {
  r.add("Discretization", without_autocast(discretisation));
  r.add("CategoryEncoding", without_autocast(category_encoding));
  r.add("Hashing", without_autocast(hashing));
  r.add("IntegerLookup", without_autocast(lookup<Type::I64>));
  r.add("StringLookup", without_autocast(lookup<Type::String>));
  r.add("TextVectorization", without_autocast(text_vectorisation));
}

}  // namespace tract::keras
