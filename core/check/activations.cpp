#include "core/check/activations.h"

#include <algorithm>

#include "core/check/probes.h"

namespace tract {

void measure_activations(const Model& model, const std::vector<Tensors>& runs, const RunOptions& options,
                         ModelStatistics& statistics) {
  const FileGraph& nodes = model.file->nodes();
  const auto reach = [](const Distribution& d) {
    return std::pair(d.nans + d.infinities > 0, std::max(-d.min, d.max));
  };
  std::map<TensorId, size_t> positions;
  const auto add = [&](TensorId id, const Tensor& value) {
    if (!is_float(value.type()) || value.size() == 0) return;
    const FileNode& node = nodes[id.node];
    TensorStatistics tensor{nodes.name_of(id), std::string(node.listed_name.empty() ? node.name : node.listed_name),
                            Fact::like(value), Distribution::of(value)};
    const auto [position, is_new] = positions.emplace(id, statistics.activations.size());
    if (is_new) return statistics.activations.push_back(std::move(tensor));
    TensorStatistics& known = statistics.activations[position->second];
    if (reach(tensor.distribution) > reach(known.distribution)) known = std::move(tensor);
  };
  for (const Tensors& inputs : runs) {
    for (size_t i = 0; i < inputs.size(); ++i) add(model.feeds[i].id, inputs[i]);
  }
  std::vector<InnerTensor> tensors = inner_tensors(model);
  std::erase_if(tensors, [](const InnerTensor& tensor) {
    return !tensor.varies || !is_float(tensor.fact.type.value_or(Type::F32));
  });
  record_tensors(model.graph, tensors, options, runs,
                 [&](size_t /*run*/, TensorId id, const Tensor& value) { add(id.whole(), value); });
  statistics.has_run = true;
}

}  // namespace tract
