#include "app/cli/compare/error_page.h"

#include <algorithm>

#include "app/cli/compare/layer_table.h"
#include "app/cli/dump/page/page.h"
#include "app/cli/render/comparison_report.h"
#include "tract/text.h"

namespace tract::app {
namespace {

std::string row_name(const ModelFile& file, TensorId id) {
  const FileNode& node = file.nodes()[id.node];
  return std::string(node.listed_name.empty() ? node.name : node.listed_name);
}

NodeNotes notes_on(const LayerError& layer, const std::string& reference) {
  const Similarity& similarity = layer.similarity;
  NodeNotes notes{.error = std::min(similarity.relative_error(), 1.0)};
  if (!layer.other_name.empty()) notes.figures.emplace_back("Paired with " + layer.other_op, layer.other_name);
  if (similarity.elements > 0) {
    notes.figures.emplace_back("Cosine", fmt::format("{:.7g}", similarity.cosine()));
    notes.figures.emplace_back("SQNR", fmt::format("{:.1f} dB", similarity.sqnr()));
  }
  if (const std::optional<RangeUse>& use = layer.range) {
    notes.figures.emplace_back("Quantised range", fmt::format("{:.4g} to {:.4g}", use->range.low(), use->range.high()));
    notes.figures.emplace_back("Used", fmt::format("{:.1f}% of the range", use->used_percent()));
    notes.figures.emplace_back("Clipped", fmt::format("{:.2f}% of the values", use->clipped_percent()));
  }
  for (size_t side = 0; side < layer.distributions.size(); ++side)
    notes.distributions.emplace_back(side == 0 ? "In this model" : "In " + reference, layer.distributions[side]);
  return notes;
}

Sections verdict_sections(const CompareReport& report) {
  const ModelVerdict& verdict = report.comparison;
  Section result{"Comparison",
                 {(verdict.holds() ? "Agrees with " : "Differs from ") + printable(verdict.reference_name)}};
  if (verdict.paired)
    std::ranges::move(paired_lines(*verdict.paired, report.model, verdict.reference_name),
                      std::back_inserter(result.lines));
  for (const OutputTotals& output : verdict.outputs) {
    if (output.similarity.elements > 0)
      result.lines.push_back(printable(output.name) + ": " + similarity_text(output.similarity));
  }
  Section failures{"Failures"};
  for (const std::string& failure : verdict.failures) failures.lines.push_back(printable(failure));
  return {result, failures};
}

}  // namespace

std::string error_page_text(const CompareReport& report, const Options& options) {
  // The errors belong to the file's own nodes, whatever stage was run.
  Options listed = options;
  static_cast<RunOptions&>(listed) = {};
  DumpReport graph(listed);
  const ModelFile& file = *graph.inspection.model.file;
  graph.view.short_names = file.short_names();
  graph.sizes = assumed_sizes(graph.inspection);
  graph.has_formulas = has_short_formulas(graph.inspection.listing);

  PageNotes notes{.sections = verdict_sections(report)};
  // A node with several results shows its worst, which comes first.
  for (const LayerError& layer : report.comparison.layers)
    notes.nodes.try_emplace(row_name(file, layer.id), notes_on(layer, report.comparison.reference_name));
  if (const Verdict* worst = report.worst_sample(); worst && worst->divergence) {
    const Divergence& divergence = *worst->divergence;
    // A constant has no box of its own.
    notes.first_node = divergence.readers.empty() ? row_name(file, divergence.check.id) : divergence.readers[0];
    std::string& fault = notes.nodes[notes.first_node].fault;
    fault = divergence_heading(divergence) + ": " + divergence.describe();
    if (divergence.cause) fault += "\nLikely cause: " + divergence.cause->text;
  }
  return page_text(graph, notes);
}

}  // namespace tract::app
