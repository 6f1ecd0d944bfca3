#include "tf/lite/lite_file.h"

#include <algorithm>

#include "core/model/tensor_metadata.h"
#include "tf/lite/file/metadata.h"
#include "tf/lite/file/shown_attributes.h"
#include "tf/lite/file/tensors.h"
#include "tf/lite/ops/import_subgraph.h"

namespace tract::lite {
namespace {

using TensorMaps = flatbuffers::Vector<flatbuffers::Offset<fb::TensorMap>>;

std::vector<Signature::Entry> entries_of(const fb::SubGraph& subgraph, const TensorMaps* stored) {
  std::vector<Signature::Entry> entries;
  for (const fb::TensorMap* entry : tables_of(stored)) {
    const fb::Tensor& tensor = tensor_at(subgraph, entry->tensor_index());
    entries.push_back({std::string(text_of(entry->name())), std::string(text_of(tensor.name())), stored_fact(tensor)});
  }
  return entries;
}

std::vector<NamedId> by_keys(const Subgraph& subgraph, const TensorMaps* stored) {
  std::vector<NamedId> named;
  for (const fb::TensorMap* entry : tables_of(stored)) {
    const TensorId id = subgraph.id_of(entry->tensor_index());
    const std::string_view key = text_of(entry->name());
    named.push_back({key.empty() ? subgraph.name_of(id) : std::string(key), id});
  }
  return named;
}

std::vector<NamedId> by_own_names(const Subgraph& subgraph, const std::vector<TensorId>& tensors) {
  std::vector<NamedId> named;
  for (const TensorId id : tensors) named.push_back({subgraph.name_of(id), id});
  return named;
}

}  // namespace

LiteFile::LiteFile(FileBytes file, const ReadOptions& options) : container_(std::move(file)) {
  kind = "TFLite model";
  const fb::SignatureDef* chosen = choose_signature(options.signature);
  subgraph_.emplace(container_, chosen ? chosen->subgraph_index() : 0);
  subgraph_->link_state();
  signature_inputs = chosen ? by_keys(*subgraph_, chosen->inputs()) : by_own_names(*subgraph_, subgraph_->inputs);
  signature_outputs = chosen ? by_keys(*subgraph_, chosen->outputs()) : by_own_names(*subgraph_, subgraph_->outputs);
}

// The default is the signature of the first subgraph, which is what LiteRT invokes.
const fb::SignatureDef* LiteFile::choose_signature(const std::optional<std::string>& wanted) {
  const fb::SignatureDef* chosen = nullptr;
  for (const fb::SignatureDef* stored : tables_of(container_.model().signature_defs())) {
    const fb::SubGraph& subgraph = container_.subgraph(stored->subgraph_index());
    const std::string name(text_of(stored->signature_key()));
    signatures.push_back({name, entries_of(subgraph, stored->inputs()), entries_of(subgraph, stored->outputs())});
    if (chosen || !(wanted ? name == *wanted : stored->subgraph_index() == 0)) continue;
    chosen = stored;
    signature = name;
    is_default_signature = stored->subgraph_index() == 0;
  }
  return chosen;
}

Fact LiteFile::declared_fact(const FileNode& input) const {
  return stored_fact(tensor_at(subgraph_->stored, static_cast<const LiteNode&>(input).tensors[0]));
}

ImportedGraph LiteFile::import(const Cut& cut) const { return import_cut(*subgraph_, cut); }

std::vector<ShownAttribute> LiteFile::attributes(const FileNode& node) const {
  return shown_attributes(*subgraph_, static_cast<const LiteNode&>(node));
}

TensorMetadata LiteFile::metadata(TensorId tensor) const {
  if (tensor.port >= nodes()[tensor.node].tensors.size()) return {};
  TensorMetadata result = described_metadata(*subgraph_, tensor);
  const std::optional<ops::Quantisation> quantisation = quantisation_of(subgraph_->tensor(tensor));
  if (quantisation && size_of(quantisation->type) <= 2 && quantisation->is_per_tensor())
    result.real_scale = RealScale{quantisation->type, quantisation->scale(), quantisation->zero_point()};
  return result;
}

}  // namespace tract::lite
