#include "tf/control/output_names.h"

#include <unordered_map>

#include "proto/graph.pb.h"
#include "tf/attrs.h"

namespace tract::tf {
namespace {

// Ops, and their outputs in order. "name*attribute" is a list, whose length the attribute is or has. No outputs
// stand for one list.
constexpr std::pair<std::string_view, std::string_view> kOutputs[] = {
    {"ApproxTopK TopK TopKV2", "values indices"},
    {"BlockLSTM BlockLSTMV2 LSTMBlockCell", "i cs f o ci co h"},
    {"CTCBeamSearchDecoder",
     "decoded_indices*top_paths decoded_values*top_paths decoded_shape*top_paths log_probability"},
    {"CTCGreedyDecoder", "decoded_indices decoded_values decoded_shape log_probability"},
    {"Case CompositeTensorVariantToComponents ConcatOffset DecodeCSV DynamicPartition For GetElementAtIndex "
     "IdentityN If MapDefun RestoreV2 ShapeN Split SplitV StatelessCase StatelessIf StatelessWhile "
     "UncompressElement Unpack While",
     ""},
    {"CombinedNonMaxSuppression", "nmsed_boxes nmsed_scores nmsed_classes valid_detections"},
    {"DecodeProtoV2", "sizes values*output_types"},
    {"DecodeWav", "audio sample_rate"},
    {"DeserializeManySparse DeserializeSparse", "sparse_indices sparse_values sparse_shape"},
    {"Eig SelfAdjointEigV2", "e v"},
    {"FractionalAvgPool FractionalMaxPool", "output row_pooling_sequence col_pooling_sequence"},
    {"FusedBatchNorm FusedBatchNormV2", "y batch_mean batch_variance reserve_space_1 reserve_space_2"},
    {"FusedBatchNormV3", "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"},
    {"GRUBlockCell", "r u c h"},
    {"ListDiff", "out idx"},
    {"LogMatrixDeterminant", "sign log_abs_determinant"},
    {"LookupTableExport LookupTableExportV2", "keys values"},
    {"Lu", "lu p"},
    {"MaxPoolWithArgmax", "output argmax"},
    {"Merge RefMerge", "output value_index"},
    {"NonMaxSuppressionV4", "selected_indices valid_outputs"},
    {"NonMaxSuppressionV5", "selected_indices selected_scores valid_outputs"},
    {"ParseExample", "sparse_indices*Nsparse sparse_values*sparse_types sparse_shapes*Nsparse dense_values*Tdense"},
    {"ParseExampleV2",
     "sparse_indices*num_sparse sparse_values*sparse_types sparse_shapes*num_sparse dense_values*Tdense "
     "ragged_values*ragged_value_types ragged_row_splits*ragged_split_types"},
    {"ParseSingleExample",
     "sparse_indices*num_sparse sparse_values*sparse_types sparse_shapes*num_sparse dense_values*Tdense"},
    {"Qr", "q r"},
    {"QuantizeDownAndShrinkRange QuantizeV2 QuantizedConcat QuantizedReshape Requantize",
     "output output_min output_max"},
    {"QuantizedAdd QuantizedMul", "z min_z max_z"},
    {"QuantizedAvgPool QuantizedConv2D QuantizedDepthwiseConv2D QuantizedMaxPool", "output min_output max_output"},
    {"QuantizedBatchNormWithGlobalNormalization", "result result_min result_max"},
    {"QuantizedBiasAdd", "output min_out max_out"},
    {"QuantizedInstanceNorm", "y y_min y_max"},
    {"QuantizedMatMul", "out min_out max_out"},
    {"QuantizedRelu QuantizedRelu6 QuantizedReluX", "activations min_activations max_activations"},
    {"QuantizedResizeBilinear", "resized_images out_min out_max"},
    {"RaggedCross", "output_values output_row_splits"},
    {"RaggedFillEmptyRows", "output_value_rowids output_values empty_row_indicator reverse_index_map"},
    {"RaggedGather", "output_nested_splits*OUTPUT_RAGGED_RANK output_dense_values"},
    {"RaggedRange", "rt_nested_splits rt_dense_values"},
    {"RaggedTensorFromVariant", "output_nested_splits*output_ragged_rank output_dense_values"},
    {"RaggedTensorToSparse", "sparse_indices sparse_values sparse_dense_shape"},
    {"RefSwitch Switch", "output_false output_true"},
    {"RequantizationRange", "output_min output_max"},
    {"SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", "loss backprop"},
    {"SparseAdd", "sum_indices sum_values sum_shape"},
    {"SparseConcat SparseCross SparseCrossHashed SparseCrossV2 SparseReduceMaxSparse SparseReduceSumSparse "
     "SparseSlice",
     "output_indices output_values output_shape"},
    {"SparseFillEmptyRows", "output_indices output_values empty_row_indicator reverse_index_map"},
    {"SparseReorder SparseSparseMaximum SparseSparseMinimum", "output_indices output_values"},
    {"SparseReshape", "output_indices output_shape"},
    {"SparseSplit", "output_indices*num_split output_values*num_split output_shape*num_split"},
    {"StatelessRandomGetKeyCounter", "key counter"},
    {"StatelessRandomGetKeyCounterAlg", "key counter alg"},
    {"StringNGrams", "ngrams ngrams_splits"},
    {"StringSplit StringSplitV2", "indices values shape"},
    {"Svd", "s u v"},
    {"TensorArrayConcat TensorArrayConcatV2 TensorArrayConcatV3", "value lengths"},
    {"TensorArrayV3", "handle flow"},
    {"TensorListConcat TensorListConcatV2", "tensor lengths"},
    {"TensorListPopBack", "output_handle tensor"},
    {"UnicodeDecode", "row_splits char_values"},
    {"UnicodeDecodeWithOffsets", "row_splits char_values char_to_byte_starts"},
    {"Unique UniqueV2", "y idx"},
    {"UniqueWithCounts UniqueWithCountsV2", "y idx count"},
};

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

const std::unordered_map<std::string_view, std::string_view>& outputs_by_op() {
  static const auto table = [] {
    std::unordered_map<std::string_view, std::string_view> by_op;
    for (auto [ops, outputs] : kOutputs) {
      while (!ops.empty()) by_op.emplace(take_word(ops), outputs);
    }
    return by_op;
  }();
  return table;
}

size_t list_length(const pb::NodeDef& node, std::string_view attribute) {
  const FileBytes no_file;
  const Attrs attrs(node, no_file);
  const pb::AttrValue* value = attrs.find(attribute);
  return !value ? 0 : value->has_list() ? value->list().type_size() : attrs.count(attribute);
}

}  // namespace

bool has_named_outputs(std::string_view op) { return outputs_by_op().contains(op); }

std::optional<size_t> port_of_output(const pb::NodeDef& node, std::string_view output) {
  const auto found = outputs_by_op().find(node.op());
  if (found == outputs_by_op().end() || found->second.empty()) return 0;
  size_t port = 0;
  for (std::string_view outputs = found->second; !outputs.empty();) {
    const std::string_view word = take_word(outputs);
    const size_t star = word.find('*');
    if (word.substr(0, star) == output) return port;
    port += star == std::string_view::npos ? 1 : list_length(node, word.substr(star + 1));
  }
  return std::nullopt;
}

}  // namespace tract::tf
