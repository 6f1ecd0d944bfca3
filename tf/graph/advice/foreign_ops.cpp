#include "tf/graph/advice/foreign_ops.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/parse.h"

namespace tract::tf {
namespace {

struct OpSource {
  /// How the names of its ops start, between spaces.
  std::string_view prefixes;
  std::string_view origin, advice;
};

constexpr std::string_view kWithoutJax =
    "Export a Keras model again with KERAS_BACKEND=tensorflow. Otherwise use jax2tf.convert with "
    "native_serialization=False and enable_xla=False, which needs an older JAX";

constexpr OpSource kOpSources[] = {
    {"XlaCallModule",
     "JAX (jax2tf, or Keras on its JAX backend), and holds the model as a StableHLO program, not as TensorFlow ops",
     kWithoutJax},
    {"Xla", "XLA, as jax2tf uses it", kWithoutJax},
    {"TFText> Sentencepiece Wordpiece FastWordpiece FastBertNormalize CaseFoldUTF8 NormalizeUTF8 FindSourceOffsets "
     "RegexSplitWithOffsets WhitespaceTokenize UnicodeScriptTokenize SplitMergeTokenize TokenizerFromLogits "
     "SentenceFragments ConstrainedSequence MaxSpanningTree RougeL CoerceToStructurallyValidUTF8 TFSentencepiece",
     "TensorFlow Text (tf.text)",
     "Tokenise outside the model and feed the ids with --input-node, or export it without its preprocessing"},
    {"SimpleML", "TensorFlow Decision Forests, and the trees lie in the model's assets, not in its graph",
     "Run it with Yggdrasil Decision Forests (ydf.from_tensorflow_decision_forests), or with TensorFlow"},
    {"BoostedTrees TensorForest", "TensorFlow's tree estimators, and reads trees that are no tensors",
     "Run it with TensorFlow"},
    {"PyFunc EagerPyFunc", "tf.py_function or tf.numpy_function, and calls Python code that the file does not hold",
     "Write that step in TensorFlow ops, or compute it outside the model"},
    {"TRTEngineOp", "TF-TRT, and holds a TensorRT engine", "Use the model from before that conversion"},
    {"TPU", "an export for TPUs", "Export the model for the CPU, or choose its other graph with --tags"},
    {"Addons>", "TensorFlow Addons",
     "Call tfa.options.disable_custom_kernel() and export the model again, which uses TensorFlow ops where it can"},
    {"IO>", "TensorFlow I/O", "Decode the data outside the model"},
    {"Scann>", "ScaNN, and searches an index", "Take the query's embedding with --output-node, and search outside"},
};

}  // namespace

std::string explain_foreign_op(std::string_view op) {
  for (const auto& [prefixes, origin, advice] : kOpSources) {
    if (std::ranges::any_of(split(prefixes, ' '), [&](const std::string& prefix) { return op.starts_with(prefix); }))
      return fmt::format("tract does not support the op {}. It comes from {}. {}", op, origin, advice);
  }
  return {};
}

}  // namespace tract::tf
