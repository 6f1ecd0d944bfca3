#include "core/check/verified_export.h"

#include <filesystem>

#include "core/base/log.h"
#include "core/model/stages.h"
#include "core/passes/expose_state.h"

namespace tract {
namespace {

VerifiedExport::Figures figures_of(const ModelFile& file, const Graph& graph) {
  auto bytes = int64_t(file.bytes.bytes.size());
  for (const std::string& path : file.weight_files()) bytes += int64_t(std::filesystem::file_size(path));
  return {int64_t(file.stored_node_count()), total_cost(list_core_nodes(graph)), bytes};
}

std::vector<std::pair<std::string, Fact>> tensors_as_written(
    const Graph& graph, const std::vector<NamedOutlet>& tensors, const std::vector<std::string>& names,
    std::vector<std::pair<std::string, std::string>>& renamed) {
  std::vector<std::pair<std::string, Fact>> written;
  for (size_t i = 0; i < tensors.size(); ++i) {
    written.emplace_back(names[i], graph.fact(tensors[i].outlet));
    if (names[i] == tensors[i].name || names[i] + ":0" == tensors[i].name) continue;
    renamed.emplace_back(tensors[i].name, names[i]);
    log_warning(fmt::format("'{}' is called '{}' in the new graph, where its own name is taken or not valid",
                            tensors[i].name, names[i]));
  }
  return written;
}

}  // namespace

void VerifiedExport::write(const std::string& path) const {
  if (!verification.failures.empty()) fail("'{}' is not written: {}", path, verification.failures[0]);
  write_file(path, model->bytes);
}

VerifiedExport export_verified(const std::shared_ptr<const ModelFile>& file, const ModelOptions& options,
                               const ExportOptions& request) {
  if (!request.format) fail<UsageError>("the export names no format");
  const OptionScope of_model = options.in_force(), of_both({}, common_op_seed());
  ModelOptions with_optional_inputs = options;
  with_optional_inputs.keep_optional_inputs = true;
  Model model(file, with_optional_inputs);
  model.analyse();
  request.format->require_room(model.graph, request.encoding);

  VerifiedExport result{.before = figures_of(*file, model.graph), .op_seed = op_seed_in_force()};
  Graph graph = model.graph;
  advance(graph, Stage::Declutter, &result.log);
  // Only now, when the branches that are never taken have gone.
  if (expose_state(graph)) advance(graph, Stage::Declutter, &result.log);

  result.model = std::make_shared<const ExportedModel>(request.format->write(model, graph, request.encoding));
  const auto reread = open_as(*request.format, {result.model->bytes, result.model}, "the new graph");
  result.after = figures_of(*reread, graph);
  result.inputs = tensors_as_written(graph, graph.inputs(), result.model->inputs, result.renamed);
  result.outputs = tensors_as_written(graph, graph.outputs(), result.model->outputs, result.renamed);
  result.verification =
      verify({file, reread, options, request.threads, request.values, request.tolerance, graph, *result.model});
  return result;
}

}  // namespace tract
