#include "core/inspect/outputs/output_ranker.h"

#include "core/model/model.h"
#include "core/model/tensor_metadata.h"

namespace tract {

OutputRanker::OutputRanker(const Model& model, int64_t top, const Labels* labels) : top_(top) {
  for (const TensorId output : model.output_ids()) {
    const TensorMetadata metadata = labels ? TensorMetadata() : model.file->metadata(output);
    try {
      if (metadata.read_labels) carried_.emplace_back(metadata.labels_name, metadata.read_labels(), std::nullopt);
    } catch (const Error& error) {
      fail_with_hint(fmt::format("cannot read the labels in '{}': {}", model.file->path, error.what()),
                     "give them with --labels");
    }
    rankers_.emplace_back(top, metadata.read_labels ? &carried_.back() : labels);
  }
}

Ranking OutputRanker::rank(size_t output, const Tensor& value) {
  Ranking ranking = rankers_[output].rank(value);
  if (!ranking.empty() || carried_.empty() || !has_labels(output)) return ranking;
  // A detector gives the numbers of its classes as floats.
  if (is_float(value.type())) {
    const Tensor classes = value.cast(Type::I32);
    if (classes.cast(value.type()) == value) ranking = rankers_[output].rank(classes);
  }
  return ranking.empty() ? rank_classes(value, top_) : ranking;
}

}  // namespace tract
