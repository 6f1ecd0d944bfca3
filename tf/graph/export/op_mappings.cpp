// The ops of the long tail whose names or attributes differ from TensorFlow's.
#include <cmath>

#include "tf/graph/export/op_mapping.h"

namespace tract::tf {
namespace {

using Mappings = std::vector<OpMapping>;

/// For an attribute that the choice of TensorFlow's op settles, or that this form of the op does not use.
AttributeRule dropped(std::string_view name) { return {name}; }

AttributeRule only_if(std::string_view name, AttributeValue value) { return {name, {}, {}, std::move(value)}; }

Mappings indexing_mappings() {
  const AttributeRule presence = {"presence_only", "binary_output"};
  Mappings mappings = {
      {"InTopK", "InTopKV2"},
      {"NthElement", "NthElement", {{"descending", "reverse"}}},
      {"Unique", "UniqueV2"},
      {"UniqueWithCounts", "UniqueWithCountsV2"},
      {"SparseToDense", "SparseToDense", {{"ordered", "validate_indices"}}},
      {"Partition", "DynamicPartition", {{"groups", "num_partitions"}}},
      {"Stitch", "DynamicStitch"},
      {"ListZerosLike", "ZerosLike"},
      {"ListSum", "AddN"},
      {"ListItemShape", "TensorListElementShape"},
      {"ReverseSequence", "ReverseSequence", {{"time_axis", "seq_dim"}, {"batch_axis", "batch_dim"}}},
      {"BandPart", "MatrixBandPart"},
      {"Bincount", "Bincount", {dropped("presence_only")}},
      {"DenseBincount", "DenseBincount", {presence}},
      {"RaggedBincount", "RaggedBincount", {presence}},
      {"SparseBincount", "SparseBincount", {presence}},
      {"TableEntries", "LookupTableExportV2"},
      {"FillEmptyRows", "SparseFillEmptyRows"},
      {"SparseMatMul",
       "SparseTensorDenseMatMul",
       {{"transpose_sparse", "adjoint_a"}, {"transpose_dense", "adjoint_b"}}},
      {"RaggedToSparse", "RaggedTensorToSparse"},
      {"RaggedGather", "RaggedGather", {{"splits", "OUTPUT_RAGGED_RANK"}}},
  };
  for (const std::string fn : {"Update", "Add", "Sub", "Min", "Max"})
    mappings.push_back({"Scatter" + fn, "TensorScatter" + fn});
  for (const std::string name : {"SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"}) {
    mappings.push_back({name, name + "WithNumSegments"});
  }
  return mappings;
}

Mappings maths_mappings() {
  Mappings mappings = {
      {"LRN", "LRN", {{"radius", "depth_radius"}}},
      {"LRNGradient", "LRNGrad", {{"radius", "depth_radius"}}},
      {"BroadcastAxes", "BroadcastGradientArgs"},
      {"SparseCrossEntropy", "SparseSoftmaxCrossEntropyWithLogits"},
      {"Solve", "MatrixInverse"},
      {"Solve", "MatrixSolve"},
      {"SolveLower", "MatrixTriangularSolve"},
      {"SolveUpper", "MatrixTriangularSolve", {}, {{"lower", false}}},
      {"Determinant", "MatrixDeterminant"},
      {"RandomKey", "StatelessRandomGetKeyCounter", {dropped("with_algorithm")}},
      {"RandomKey", "StatelessRandomGetKeyCounterAlg", {dropped("with_algorithm")}},
  };
  for (const std::string name : {"FFT", "IFFT", "RFFT", "IRFFT"}) {
    for (const int rank : {1, 2, 3}) {
      mappings.push_back({name, rank == 1 ? name : fmt::format("{}{}D", name, rank), {only_if("rank", rank)}});
    }
  }
  return mappings;
}

Mappings media_mappings() {
  const AttributeRule results = dropped("results"), no_pads = dropped("pads"), no_overlap = dropped("default_overlap");
  const AttributeRule pads = {"pads", "pad_to_max_output_size"};
  const std::vector<AttributeRule> warping = {{"bilinear", "interpolation", {"NEAREST", "BILINEAR"}},
                                              {"fill", "fill_mode"}};
  const std::vector filters = {"box",           "triangle", "gaussian", "keyscubic",
                               "mitchellcubic", "lanczos1", "lanczos3", "lanczos5"};
  return {
      {"ScaleAndTranslate", "ScaleAndTranslate", {{"filter", "kernel_type", filters}}},
      {"ScaleAndTranslateGradient", "ScaleAndTranslateGrad", {{"filter", "kernel_type", filters}}},
      {"CropAndResize",
       "CropAndResize",
       {{"nearest", "method", {"bilinear", "nearest"}}, {"outside", "extrapolation_value"}}},
      {"NonMaxSuppression", "NonMaxSuppression", {results, no_pads, {"default_overlap", "iou_threshold"}}},
      {"NonMaxSuppression", "NonMaxSuppressionV2", {results, no_pads, no_overlap}},
      {"NonMaxSuppression", "NonMaxSuppressionV3", {results, no_pads, no_overlap}},
      {"NonMaxSuppression", "NonMaxSuppressionV4", {results, pads, no_overlap}},
      {"NonMaxSuppression", "NonMaxSuppressionV5", {results, pads, no_overlap}},
      {"CombinedNonMaxSuppression",
       "CombinedNonMaxSuppression",
       {{"pads_per_class", "pad_per_class"}, {"clips", "clip_boxes"}}},
      {"ResizeNearestGradient", "ResizeNearestNeighborGrad"},
      {"ResizeBilinearGradient", "ResizeBilinearGrad"},
      {"ResizeBicubicGradient", "ResizeBicubicGrad"},
      {"MaxPoolByInputs", "MaxPoolV2", {{"same", "padding", {"VALID", "SAME"}}}},
      {"WarpProjectively", "ImageProjectiveTransformV2", warping},
      {"WarpProjectively", "ImageProjectiveTransformV3", warping},
      {"RgbToHsv", "RGBToHSV"},
      {"HsvToRgb", "HSVToRGB"},
      {"TurnHue", "AdjustHue"},
      {"ScaleSaturation", "AdjustSaturation"},
      {"DecodeWav", "DecodeWav", {{"frames", "desired_samples"}, {"channels", "desired_channels"}}},
      {"Spectrogram", "AudioSpectrogram", {{"window", "window_size"}, {"squared", "magnitude_squared"}}},
      {"Mfcc",
       "Mfcc",
       {{"lowest_hz", "lower_frequency_limit"},
        {"highest_hz", "upper_frequency_limit"},
        {"filters", "filterbank_channel_count"},
        {"coefficients", "dct_coefficient_count"}}},
  };
}

Mappings text_mappings() {
  const AttributeRule unit = {"in_characters", "unit", {"BYTE", "UTF8_CHAR"}}, buckets = {"buckets", "num_buckets"};
  const AttributeRule everywhere = {"everywhere", "replace_global"}, replacement = {"replacement", "replacement_char"};
  const AttributeRule errors = {"on_error", "errors", {"strict", "replace", "ignore"}};
  const std::vector<AttributeRule> decoding = {
      errors, replacement, {"controls", "replace_control_characters"}, dropped("offsets")};
  return {
      {"Lower", "StringLower"},
      {"LowerUnicode", "StringLower", {}, {{"encoding", "utf-8"}}},
      {"Upper", "StringUpper"},
      {"Strip", "StringStrip"},
      {"EncodeBase64Padded", "EncodeBase64", {}, {{"pad", true}}},
      {"StringLength", "StringLength", {unit}},
      {"Substring", "Substr", {unit}},
      {"JoinStrings", "StringJoin"},
      {"ParseNumbers", "StringToNumber"},
      {"HashToBuckets", "StringToHashBucketFast", {only_if("hash", 0), buckets, dropped("key")}},
      {"HashToBuckets", "StringToHashBucket", {only_if("hash", 1), buckets, dropped("key")}},
      {"HashToBuckets", "StringToHashBucketStrong", {only_if("hash", 2), buckets}},
      {"ReplaceMatches", "RegexReplace", {everywhere}},
      {"ReplaceMatches", "StaticRegexReplace", {everywhere, {"replacement", "rewrite"}}},
      {"MatchesWholly", "RegexFullMatch"},
      {"MatchesWholly", "StaticRegexFullMatch"},
      {"SplitAtBytes", "StringSplit", {{"skips_empty", "skip_empty"}}},
      {"SplitAtSeparator", "StringSplitV2", {{"most_splits", "maxsplit"}}},
      {"JoinSegments", "UnsortedSegmentJoin"},
      {"WordGrams",
       "StringNGrams",
       {{"widths", "ngram_widths"}, {"padding", "pad_width"}, {"keeps_short", "preserve_short_sequences"}}},
      {"DecodeUtf8", "UnicodeDecode", decoding, {{"input_encoding", "UTF-8"}}},
      {"DecodeUtf8", "UnicodeDecodeWithOffsets", decoding, {{"input_encoding", "UTF-8"}}},
      {"EncodeUtf8", "UnicodeEncode", {errors, replacement, dropped("controls")}, {{"output_encoding", "UTF-8"}}},
  };
}

Mappings quantised_mappings() {
  const AttributeRule bits = {"bits", "num_bits"}, narrow = {"narrow", "narrow_range"},
                      is_signed = {"signed", "signed_input"};
  const AttributeRule no_low = dropped("low"), no_high = dropped("high"), no_ties = dropped("ties_to_even");
  Mappings mappings = {
      {"FakeQuantise",
       "FakeQuantWithMinMaxArgs",
       {only_if("per_channel", false), bits, narrow, {"low", "min"}, {"high", "max"}}},
      {"FakeQuantise", "FakeQuantWithMinMaxVars", {only_if("per_channel", false), bits, narrow}},
      {"FakeQuantise", "FakeQuantWithMinMaxVarsPerChannel", {only_if("per_channel", true), bits, narrow}},
      {"RoundSymmetrically",
       "QuantizeAndDequantize",
       {bits, is_signed, dropped("narrow"), no_ties, {"low", "input_min"}, {"high", "input_max"}}},
      {"RoundSymmetrically",
       "QuantizeAndDequantizeV2",
       {bits, is_signed, narrow, {"ties_to_even", "round_mode", {"HALF_UP", "HALF_TO_EVEN"}}, no_low, no_high}},
      {"RoundSymmetrically", "QuantizeAndDequantizeV3", {dropped("bits"), is_signed, narrow, no_ties, no_low, no_high}},
      {"QuantisedMatMul", "QuantizedMatMul"},
      {"QuantisedMul", "QuantizedMul"},
      {"QuantisedAdd", "QuantizedAdd"},
      {"QuantisedBiasAdd", "QuantizedBiasAdd"},
      {"QuantisedRelu", "QuantizedRelu", {only_if("cap", INFINITY)}},
      {"QuantisedRelu", "QuantizedRelu6", {only_if("cap", 6.0f)}},
      {"QuantisedConcat", "QuantizedConcat"},
      {"UsedRange", "RequantizationRange"},
      {"Requantise", "Requantize"},
      {"Requantise", "QuantizeDownAndShrinkRange"},
  };
  const AttributeRule ties = {"ties_to_even", "round_mode", {"HALF_AWAY_FROM_ZERO", "HALF_TO_EVEN"}};
  for (const auto& [mode, word] :
       {std::pair{"min_combined", "MIN_COMBINED"}, {"min_first", "MIN_FIRST"}, {"scaled", "SCALED"}}) {
    mappings.push_back({"Quantise",
                        "QuantizeV2",
                        {only_if("mode", mode), narrow, ties, {"least_width", "ensure_minimum_range"}},
                        {{"mode", word}}});
    mappings.push_back({"Dequantise", "Dequantize", {only_if("mode", mode), narrow}, {{"mode", word}}});
  }
  return mappings;
}

}  // namespace

const std::vector<OpMapping>& op_mappings() {
  static const Mappings all = [] {
    Mappings mappings;
    for (const auto family : {indexing_mappings, maths_mappings, media_mappings, text_mappings, quantised_mappings}) {
      for (OpMapping& mapping : family()) mappings.push_back(std::move(mapping));
    }
    return mappings;
  }();
  return all;
}

}  // namespace tract::tf
