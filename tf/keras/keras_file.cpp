#include "tf/keras/keras_file.h"

#include <algorithm>

#include "core/graph/leaves.h"
#include "core/ops/array/view.h"
#include "tf/keras/layers/registry.h"
#include "tf/keras/shown_options.h"

namespace tract::keras {
namespace {

/// Imports the nodes of one cut in running order, and carries their masks along.
class CutImporter {
 public:
  CutImporter(const LayerGraph& graph, const Cut& cut, int generation) : graph_(graph), generation_(generation) {
    for (const Feed& feed : cut.feeds) fed_.insert(feed.id);
  }

  Outlets import(const LayerNode& node, const Outlets& inputs, Builder& builder) {
    const ImportSite site = {builder,
                             std::make_shared<const Origin>(Origin{std::string(node.name), std::string(node.op)}),
                             state_, generation_};
    Values values;
    for (size_t i = 0; i < inputs.size(); ++i) values.push_back({inputs[i], masks_[node.inputs[i]]});
    try {
      values = node.is_inlined_call ? pass_on(node, values)
                                    : import_call(site, *node.layer, values, node.call->arguments, node.call->keywords);
      if (values.size() < node.ports_read)
        fail("its output {} is read, and it has {}", node.ports_read - 1, values.size());
    } catch (const Error& error) {
      values = stand_in(site, node, inputs, error.what());
    }
    Outlets outputs;
    for (const auto& [tensor, mask] : values) {
      const TensorId id = {graph_.find(node.name)->node, uint32_t(outputs.size())};
      if (!fed_.contains(id)) masks_[id] = mask;
      outputs.push_back(tensor);
    }
    return outputs;
  }

 private:
  static Values pass_on(const LayerNode& node, const Values& results) {
    if (node.call->keywords["training"].is_true())
      fail("it is called with training=True, and tract runs models only as at inference");
    return results;
  }

  // With the facts that the file gives its outputs, so that the layers after it can be imported and shown.
  static Values stand_in(const ImportSite& site, const LayerNode& node, const Outlets& inputs,
                         const std::string& reason) {
    const size_t ports = std::max<size_t>(node.ports_read, 1);
    Values outputs;
    for (Outlet output :
         site.builder.add_all(make_op<Opaque>(std::string(node.op), reason, ports, Purity::Varying), inputs)) {
      if (output.port < node.declared.size() && node.declared[output.port].type) {
        const Fact& declared = node.declared[output.port];
        output = site.builder.add(make_op<ops::Ensure>(declared), {output});
        site.state.facts[output] = declared;
      }
      outputs.push_back({output});
    }
    return outputs;
  }

  const LayerGraph& graph_;
  int generation_;
  std::set<TensorId> fed_;
  std::map<TensorId, std::optional<Outlet>> masks_;
  ImportState state_;
};

std::vector<NamedId> named(const FileGraph& graph, const std::vector<TensorId>& ids) {
  std::vector<NamedId> tensors;
  std::set<TensorId> seen;
  for (const TensorId id : ids) {
    if (seen.insert(id).second) tensors.push_back({graph.name_of(id), id});
  }
  return tensors;
}

}  // namespace

KerasFile::KerasFile(StoredModel model) : stored(std::move(model)), graph_(stored.model) {
  kind = fmt::format("Keras {} {}", stored.version, stored.is_archive ? "archive" : "HDF5 file");
  signature_inputs = named(graph_, graph_.inputs);
  signature_outputs = named(graph_, graph_.outputs);
}

Fact KerasFile::declared_fact(const FileNode& input) const {
  const Config& config = static_cast<const LayerNode&>(input).layer->config;
  if (config["ragged"].flag()) fail("it is a ragged input, which tract does not support; cut the model below it");
  const Config shape = config[config.has("batch_shape") ? "batch_shape" : "batch_input_shape"];
  return {config["dtype"].type(Type::F32), shape ? std::optional(dims_of(shape)) : std::nullopt};
}

ImportedGraph KerasFile::import(const Cut& cut) const {
  CutImporter importer(graph_, cut, stored.generation);
  return import_in_order(graph_, cut, [&](const FileNode& node, const Outlets& inputs, Builder& builder) {
    return importer.import(static_cast<const LayerNode&>(node), inputs, builder);
  });
}

std::vector<ShownAttribute> KerasFile::attributes(const FileNode& node) const {
  const auto& own = static_cast<const LayerNode&>(node);
  return shown_options(*own.layer, *own.call);
}

}  // namespace tract::keras
