#include "tf/lite/file/metadata.h"

#include <algorithm>
#include <cmath>

#include "core/tensor/zip_member.h"
#include "proto/tflite_metadata_generated.h"

namespace tract::lite {
namespace {

// `aligned` receives the copy that the result points into.
const meta::SubGraphMetadata* find_metadata(const Subgraph& subgraph, std::string& aligned) {
  for (const fb::Metadata* entry : tables_of(subgraph.container.model().metadata())) {
    const bool is_sound = entry->buffer() < length_of(subgraph.container.model().buffers());
    if (!is_sound || text_of(entry->name()) != "TFLITE_METADATA") continue;
    aligned = subgraph.container.buffer(entry->buffer());
    flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(aligned.data()), aligned.size());
    if (!meta::VerifyModelMetadataBuffer(verifier)) return nullptr;
    const auto* all = meta::GetModelMetadata(aligned.data())->subgraph_metadata();
    return size_t(subgraph.index) < length_of(all) ? all->Get(subgraph.index) : nullptr;
  }
  return nullptr;
}

const meta::TensorMetadata& entry_for(TensorId tensor, const std::vector<TensorId>& tensors,
                                      const flatbuffers::Vector<flatbuffers::Offset<meta::TensorMetadata>>* entries) {
  const size_t position = std::ranges::find(tensors, tensor) - tensors.begin();
  return or_defaults(position < std::min(tensors.size(), length_of(entries)) ? entries->Get(position) : nullptr);
}

// The file gives (pixel - mean) / std, for pixels from 0 to 255.
std::optional<std::pair<double, double>> pixel_range_of(const meta::TensorMetadata& input) {
  for (const meta::ProcessUnit* unit : tables_of(input.process_units())) {
    const meta::NormalizationOptions& options = or_defaults(unit->options_as_NormalizationOptions());
    const std::vector<double> mean = numbers_of<double>(options.mean()), deviation = numbers_of<double>(options.std());
    const auto is_uniform = [](const std::vector<double>& values) {
      return !values.empty() && std::isfinite(values[0]) && std::ranges::count(values, values[0]) == std::ssize(values);
    };
    if (is_uniform(mean) && is_uniform(deviation) && deviation[0] > 0)
      return std::pair((0 - mean[0]) / deviation[0], (255 - mean[0]) / deviation[0]);
  }
  return std::nullopt;
}

}  // namespace

TensorMetadata described_metadata(const Subgraph& subgraph, TensorId tensor) {
  std::string aligned;
  const meta::SubGraphMetadata& described = or_defaults(find_metadata(subgraph, aligned));
  TensorMetadata result;
  result.pixel_range = pixel_range_of(entry_for(tensor, subgraph.inputs, described.input_tensor_metadata()));
  const meta::TensorMetadata& output = entry_for(tensor, subgraph.outputs, described.output_tensor_metadata());
  for (const meta::AssociatedFile* file : tables_of(output.associated_files())) {
    if (file->type() != meta::AssociatedFileType::TENSOR_AXIS_LABELS &&
        file->type() != meta::AssociatedFileType::TENSOR_VALUE_LABELS) {
      continue;
    }
    result.labels_name = text_of(file->name());
    result.read_labels = [archive = subgraph.container.file, name = result.labels_name] {
      return read_zip_member(archive.bytes, name);
    };
    break;
  }
  return result;
}

}  // namespace tract::lite
