#include "core/inspect/outputs/model_labels.h"

#include "core/model/model.h"
#include "core/model/tensor_metadata.h"

namespace tract {

ModelLabels::ModelLabels(const Model& model) {
  for (const TensorId output : model.output_ids()) {
    const TensorMetadata metadata = model.file->metadata(output);
    std::optional<Labels>& labels = labels_.emplace_back();
    try {
      if (metadata.read_labels) labels.emplace(metadata.labels_name, metadata.read_labels(), std::nullopt);
    } catch (const Error& error) {
      fail_with_hint(fmt::format("cannot read the labels in '{}': {}", model.file->path, error.what()),
                     "give them with --labels");
    }
  }
}

Ranking ModelLabels::rank(size_t output, const Tensor& value, int64_t top) const {
  const std::optional<Labels>& labels = labels_[output];
  if (!labels) return {};
  Ranking ranking = rank_classes(value, top, &*labels);
  if (!ranking.empty() || !is_float(value.type())) return ranking;
  // A detector gives the numbers of its classes as floats.
  const Tensor classes = value.cast(Type::I32);
  return classes.cast(value.type()) == value ? rank_classes(classes, top, &*labels) : Ranking();
}

}  // namespace tract
