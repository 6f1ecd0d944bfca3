#include "app/cli/compare/layer_table.h"

#include <algorithm>

#include "app/cli/render/comparison_report.h"
#include "app/cli/render/json.h"
#include "app/cli/render/text_layout.h"
#include "tract/text.h"

namespace tract::app {
namespace {

// Less is f32's own rounding.
constexpr double kLeastError = 3e-6;

bool adds_error(const LayerError& layer) { return layer.similarity.relative_error() > kLeastError; }

// A pattern that matches that name alone.
std::string as_glob(const std::string& name) {
  std::string glob;
  for (const char letter : name)
    glob += std::string_view("*?[").find(letter) == std::string_view::npos ? std::string{letter}
                                                                           : std::string{'[', letter, ']'};
  return glob;
}

Json share_json(const PairedShare::Side& side) {
  return {{"tensors", side.tensors},
          {"paired_tensors", side.paired_tensors},
          {"products", side.products},
          {"paired_products", side.paired_products}};
}

Json range_json(const RangeUse& use) {
  return {{"low", use.range.low()},
          {"high", use.range.high()},
          {"values_min", real_json(use.min)},
          {"values_max", real_json(use.max)},
          {"used_percent", use.used_percent()},
          {"clipped_percent", use.clipped_percent()}};
}

}  // namespace

std::string loss_text(const ModelVerdict& verdict, const Style& style) {
  std::string text;
  for (const OutputTotals& output : verdict.outputs) {
    if (output.similarity.elements == 0) continue;
    text += fmt::format("  {}  {}", style.paint(Ink::Bold, printable(output.name)), similarity_text(output.similarity));
    if (verdict.is_data_set)
      text += fmt::format(" (at worst {:.7g} and {:.1f} dB)", output.least_cosine, output.least_sqnr);
    if (const Agreement& agreement = output.agreement; agreement.rows > 0)
      text += fmt::format(", top-1 agreement {:.4g}% ({} of {})", agreement.top_1_percent(), agreement.top_1,
                          agreement.rows);
    text += "\n";
  }
  return text.empty() ? text : "The loss in each output:\n" + text + "\n";
}

std::string layers_text(const ModelVerdict& verdict, bool is_cumulative, size_t limit, const Style& style) {
  const auto count = size_t(std::ranges::count_if(verdict.layers, adds_error));
  if (count == 0) return {};
  const bool has_ranges =
      std::ranges::any_of(verdict.layers, [](const LayerError& layer) { return layer.range.has_value(); });
  std::string text = is_cumulative ? "The layers by the error that has added up in each:\n"
                                   : "The layers by the error that each adds by itself:\n";
  text +=
      style.paint(Ink::Dim, fmt::format("  SQNR dB     cosine{}  layer", has_ranges ? "  range used  clipped" : "")) +
      "\n";
  size_t shown = 0;
  for (const LayerError& layer : verdict.layers) {
    if (!adds_error(layer) || shown++ >= limit) continue;
    std::string line = fmt::format("  {:7.1f}  {:9.7f}", layer.similarity.sqnr(), layer.similarity.cosine());
    if (layer.range)
      line += fmt::format("  {:9.1f}%  {:6.2f}%", layer.range->used_percent(), layer.range->clipped_percent());
    text += fmt::format("{}  {} {}", padded(line, has_ranges ? 41 : 0), printable(layer.name),
                        style.paint(Ink::Blue, printable(layer.op)));
    if (!layer.other_op.empty() && layer.other_op != layer.op)
      text += style.paint(Ink::Dim, " = " + printable(layer.other_op));
    text += "\n";
  }
  if (count > limit) text += style.paint(Ink::Dim, fmt::format("  and {} more; -v lists them", count - limit)) + "\n";
  return text + "\n";
}

std::string keep_f32_options(const ModelVerdict& verdict) {
  constexpr size_t kSuggested = 3;
  std::vector<std::string> options;
  for (const LayerError& layer : verdict.layers) {
    if (adds_error(layer) && options.size() < kSuggested)
      options.push_back("--keep-f32 " + shell_word(as_glob(layer.name)));
  }
  return join(options, " ");
}

std::vector<std::string> paired_lines(const PairedShare& paired, const std::string& model, const std::string& other) {
  const auto line = [](const PairedShare::Side& side, const std::string& name) {
    return fmt::format("paired in {}: {} of {}, {} of {} convolutions and products", printable(name),
                       side.paired_tensors, counted(side.tensors, "tensor"), side.paired_products, side.products);
  };
  return {line(paired.model, "'" + model + "'"), line(paired.other, other)};
}

void add_layers(Json& document, const ModelVerdict& verdict) {
  Json& outputs = document["output_totals"] = Json::array();
  for (const OutputTotals& output : verdict.outputs) {
    Json& object = outputs.emplace_back(Json{{"name", output.name}});
    add_similarity(object, output.similarity);
    add_agreement(object, output.agreement);
    if (output.similarity.elements == 0) continue;
    object["least_cosine"] = real_json(output.least_cosine);
    object["least_sqnr_db"] = real_json(output.least_sqnr);
  }
  if (verdict.paired)
    document["paired"] = {{"model", share_json(verdict.paired->model)}, {"other", share_json(verdict.paired->other)}};
  if (!verdict.paired && !verdict.is_lossy) return;
  Json& layers = document["layers"] = Json::array();
  for (const LayerError& layer : verdict.layers) {
    Json& object = layers.emplace_back(Json{{"name", layer.name}, {"op", layer.op}});
    if (verdict.paired) object["other"] = {{"name", layer.other_name}, {"op", layer.other_op}};
    add_similarity(object, layer.similarity);
    if (layer.range) object["range"] = range_json(*layer.range);
  }
}

}  // namespace tract::app
