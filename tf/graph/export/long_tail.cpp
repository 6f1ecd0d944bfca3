// The ops of the long tail whose attributes do not map one to one onto TensorFlow's.
#include <algorithm>

#include "core/base/parse.h"
#include "core/graph/infer.h"
#include "core/ops/image/pictures.h"
#include "core/ops/state/random.h"
#include "tf/graph/export/op_mapping.h"
#include "tf/graph/ops/random.h"

namespace tract::tf {
namespace {

Wires export_top_k(const Op& /*op*/, const Export& e) {
  Wires inputs = e.inputs;
  if (inputs.size() == 1) inputs.push_back(e.writer.scalar(Type::I32, double(attribute<int64_t>(e, "k"))));
  return emit_typed({e.writer, e.graph, e.node, inputs}, "TopKV2");
}

// The form without a choice of diagonals has no alignment either.
Exporters::Exporter diagonals(const std::string& op, size_t plain_inputs) {
  return [=](const Op&, const Export& e) {
    if (e.inputs.size() == plain_inputs) return e.emit(op);
    const auto side = [&](const char* name) { return attribute<bool>(e, name) ? "RIGHT" : "LEFT"; };
    return e.emit(op + "V3", {{"align", fmt::format("{}_{}", side("upper_to_right"), side("lower_to_right"))}});
  };
}

Wires export_ragged_to_dense(const Op& /*op*/, const Export& e) {
  std::vector<std::string> kinds = split(attribute<std::string>(e, "partitions"), ' ');
  for (std::string& kind : kinds)
    kind = kind == "count" ? "FIRST_DIM_SIZE" : kind == "ids" ? "VALUE_ROWIDS" : "ROW_SPLITS";
  return e.emit("RaggedTensorToTensor", {{"row_partition_types", kinds}});
}

AttrList hashing_of_cross(const Export& e) {
  const bool hashes = find_attribute(e, "key").has_value();
  return {{"hashed_output", hashes},
          {"hash_key", hashes ? attribute<int64_t>(e, "key") : 0},
          {"num_buckets", hashes ? attribute<int64_t>(e, "buckets") : 0}};
}

// Lists the types of the inputs from `begin` to `end`. If one is unknown, they come from the original node.
void list_input_types(const Export& e, const char* key, int64_t begin, int64_t end, AttrList& attrs) {
  const DataTypes types = e.writer.data_types({e.inputs.begin() + begin, e.inputs.begin() + end});
  if (std::ranges::count(types, 0) == 0) attrs.push_back(Attr::data_types(key, types));
}

Wires export_cross(const Op& op, const Export& e) {
  const bool has_separator = op.name() == "CrossWithSeparator";
  const auto count = attribute<int64_t>(e, "sparse_inputs");
  AttrList attrs = has_separator ? AttrList() : hashing_of_cross(e);
  attrs.emplace_back("N", count);
  if (!has_separator) attrs.emplace_back("internal_type", find_attribute(e, "key") ? Type::I64 : Type::String);
  list_input_types(e, "sparse_types", count, 2 * count, attrs);
  list_input_types(e, "dense_types", 3 * count, std::ssize(e.inputs) - has_separator, attrs);
  return emit_typed(e, has_separator ? "SparseCrossV2" : "SparseCross", std::move(attrs));
}

Wires export_ragged_cross(const Op& /*op*/, const Export& e) {
  const auto order = attribute<std::string>(e, "order");
  const int64_t ragged = std::ranges::count(order, 'R'), sparse = std::ranges::count(order, 'S');
  AttrList attrs = hashing_of_cross(e);
  attrs.insert(attrs.end(), {{"input_order", order}, {"Nsparse", sparse}});
  list_input_types(e, "ragged_values_types", 0, ragged, attrs);
  list_input_types(e, "ragged_splits_types", ragged, 2 * ragged, attrs);
  list_input_types(e, "sparse_values_types", 2 * ragged + sparse, 2 * ragged + 2 * sparse, attrs);
  list_input_types(e, "dense_types", 2 * ragged + 3 * sparse, std::ssize(e.inputs), attrs);
  return emit_typed(e, "RaggedCross", std::move(attrs));
}

// The types of its results are attributes even where they have their default, or where no split shows them.
Wires export_unpack_ragged(const Op& /*op*/, const Export& e) {
  return e.emit("RaggedTensorFromVariant", {{"input_ragged_rank", attribute<int64_t>(e, "input_ragged_rank")},
                                            {"output_ragged_rank", attribute<int64_t>(e, "output_ragged_rank")},
                                            {"Tvalues", attribute<Type>(e, "type")},
                                            {"Tsplits", attribute<Type>(e, "split_type")}});
}

// A frozen graph has no assets, so it holds the file's contents.
Wires export_asset(const Op& op, const Export& e) {
  if (!e.fact(0).value) fail("the name of the asset that it reads is not a constant, and a frozen graph has no assets");
  return {e.writer.constant(evaluate(op, {e.fact(0).value})[0])};
}

Wires export_format_numbers(const Op& /*op*/, const Export& e) {
  const auto conversion = attribute<std::string>(e, "conversion");
  return e.emit("AsString", {{"shortest", conversion == "g"},
                             {"scientific", conversion == "e"},
                             {"width", attribute<int64_t>(e, "width")},
                             {"precision", attribute<int64_t>(e, "precision")},
                             {"fill", attribute<std::string>(e, "flag")}});
}

Wires export_decode_picture(const Op& /*op*/, const Export& e) {
  const auto frames = ops::Frames(attribute<int64_t>(e, "frames"));
  if (frames == ops::Frames::All) return e.emit("DecodeGif");
  const Attr channels("channels", attribute<int64_t>(e, "channels"));
  // DecodeImage reads every kind of file, but older versions of TensorFlow lack it, so a model keeps its decoder.
  const std::string original = e.node.origins.empty() ? "" : e.node.origins[0]->op;
  if (original == "DecodePng" || original == "DecodeBmp") return emit_typed(e, original, {channels});
  const auto shrink = attribute<int64_t>(e, "shrink");
  const bool smooths = attribute<bool>(e, "smooth_chroma"), is_accurate = attribute<bool>(e, "accurate_transform");
  if (original == "DecodeJpeg" || shrink != 1 || !smooths || is_accurate) {
    return e.emit("DecodeJpeg", {channels,
                                 {"ratio", shrink},
                                 {"fancy_upscaling", smooths},
                                 {"dct_method", is_accurate ? "INTEGER_ACCURATE" : ""}});
  }
  return emit_typed(e, "DecodeImage", {channels, {"expand_animations", frames == ops::Frames::AsStored}});
}

/// TensorFlow's ops for one distribution, by where the generator starts.
struct RandomOps {
  /// How many inputs are not the generator's.
  size_t operands;
  const char *stream, *with_seed, *with_key;
};

Exporters::Exporter drawing_with(RandomOps names) {
  return [=](const Op& op, const Export& e) {
    if (e.inputs.size() == names.operands + 1 && names.with_seed) return emit_typed(e, names.with_seed);
    if (e.inputs.size() > names.operands) {
      if (!names.with_key) fail("TensorFlow has no {} that takes its generator as an input", op.name());
      const bool is_any_integer = op.name() == "RandomUniform" && is_integer(attribute<Type>(e, "type"));
      return emit_typed(e, is_any_integer ? "StatelessRandomUniformFullIntV2" : names.with_key);
    }
    if (const std::string* stream = ops::unseeded_stream(op))
      return emit_typed(e, names.stream, {{kRandomStreamAttribute, *stream}});
    const Ints seeds = ints_attribute(e, "seeds");
    return emit_typed(e, names.stream, {{"seed", seeds.at(0)}, {"seed2", seeds.at(1)}});
  };
}

}  // namespace

void export_long_tail(Exporters& r) {
  r.add_named("TopK", export_top_k);
  r.add_named("MakeDiagonals", diagonals("MatrixDiag", 1));
  r.add_named("TakeDiagonals", diagonals("MatrixDiagPart", 1));
  r.add_named("SetDiagonals", diagonals("MatrixSetDiag", 2));
  r.add_named("RaggedToDense", export_ragged_to_dense);
  r.add_named("CrossFeatures", export_cross);
  r.add_named("CrossWithSeparator", export_cross);
  r.add_named("CrossRagged", export_ragged_cross);
  r.add_named("RaggedTensorFromVariant", export_unpack_ragged);
  r.add_named("ReadAsset", export_asset);
  r.add_named("FormatNumbers", export_format_numbers);
  r.add_named("DecodePicture", export_decode_picture);

  r.add_named("RandomUniform",
              drawing_with({1, "RandomUniform", "StatelessRandomUniform", "StatelessRandomUniformV2"}));
  r.add_named("RandomBetween",
              drawing_with({3, "RandomUniformInt", "StatelessRandomUniformInt", "StatelessRandomUniformIntV2"}));
  r.add_named("RandomNormal",
              drawing_with({1, "RandomStandardNormal", "StatelessRandomNormal", "StatelessRandomNormalV2"}));
  r.add_named("TruncatedNormal",
              drawing_with({1, "TruncatedNormal", "StatelessTruncatedNormal", "StatelessTruncatedNormalV2"}));
  r.add_named("Categorical", drawing_with({2, "Multinomial", "StatelessMultinomial", nullptr}));
  r.add_named("Shuffle", drawing_with({1, "RandomShuffle", nullptr, "StatelessShuffle"}));
  r.add_named("RandomGamma", drawing_with({2, nullptr, "StatelessRandomGammaV2", "StatelessRandomGammaV3"}));
}

}  // namespace tract::tf
