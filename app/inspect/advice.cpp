#include "app/inspect/advice.h"

#include <algorithm>
#include <set>

#include "app/inspect/inputs.h"
#include "core/base/text.h"
#include "core/graph/leaves.h"
#include "tf/ops/parsers.h"

namespace tract::app {
namespace {

using Words = std::vector<std::string>;

bool is_parser(const Listing::Row& row) {
  return row.op.starts_with("Parse") && row.op.find("Example") != std::string::npos && !row.inputs.empty();
}

std::vector<OptionalInput> find_optional_inputs(const OpenModel& model) {
  std::vector<OptionalInput> found;
  for (const auto& [key, tensors] : tf::parsed_features(model)) {
    for (const End& tensor : tensors) {
      const Fact& fact = model.graph.fact(tensor.outlet);
      if (model.graph.uses(tensor.outlet) > 0 && !model.graph.node(tensor.outlet).as<Source>())
        found.push_back({tensor.name, {fact.type, fact.shape}, key});
    }
  }
  for (const tf::UserNode& node : model.nodes) {
    if (node.entry->op != "PlaceholderWithDefault" || node.outputs.empty()) continue;
    if (model.graph.node(node.outputs[0]).inputs.empty()) continue;  // fed or fixed already
    try {
      found.push_back({std::string(node.entry->name), tf::declared_fact(*model.file, *node.entry->def)});
    } catch (const Error&) {
      // Its attributes are broken, so there is nothing to advise.
    }
  }
  return found;
}

// The options that chose and described the model, as they were given, but for the specs of the `restated` inputs.
Words model_words(const OpenModel& model, const Options& options, const std::set<size_t>& restated) {
  const tf::ModelFile& file = *model.file;
  const bool looks_like_a_word =
      options.model.starts_with('-') || options.model.find_first_of("./") == std::string::npos;
  Words words = {"tract", shell_word(looks_like_a_word ? "./" + options.model : options.model), "run"};
  const auto add = [&](const char* flag, const std::optional<std::string>& value) {
    if (value) words.push_back(option_text(flag, *value));
  };
  const bool is_default = file.signatures.size() <= 1 || file.signature == "serving_default" || file.signature.empty();
  add("--signature", is_default ? options.signature : file.signature);
  add("--tags", options.tags);
  add("--checkpoint", options.checkpoint);
  for (const std::string& name : options.input_nodes) add("--input-node", name);
  for (const std::string& name : options.output_nodes) add("--output-node", name);
  std::map<std::string, bool> is_used;  // a symbol that has gone with its spec cannot be set
  for (size_t i = 0; i < options.input_specs.size(); ++i) {
    const InputSpec& spec = options.input_specs[i];
    const bool is_kept = !restated.contains(model.spec_targets[i]);
    if (is_kept) add("-i", spec.text);
    for (const std::string& symbol : symbols_of({spec.fact})) is_used[symbol] |= is_kept;
  }
  add("--input-facts-from-bundle", options.facts_bundle);
  for (const auto& [name, value] : options.fixes) add("--fix", name + "=" + value);
  for (const auto& [symbol, size] : options.bindings) {
    if (!is_used.contains(symbol) || is_used[symbol]) add("--set", fmt::format("{}={}", symbol, size));
  }
  return words;
}

// A string that the graph decodes has to come from a file.
std::string string_option(const OpenModel& model, const End& input, const Fact& fact) {
  for (const NodeId reader : model.graph.output(input.outlet).readers) {
    const Origins& origins = model.graph.node(reader).origins;
    if (origins.empty() || !origins[0]->op.starts_with("Decode")) continue;
    return input_option(input.name, {}, origins[0]->op == "DecodeWav" ? "@FILE.wav" : "@FILE");
  }
  return input_option(input.name, fact, "=text");
}

// The options for the inputs that -R cannot draw as they are. Nothing if no sizes are found.
// Adds the inputs that get a new spec to `restated`.
std::optional<Words> input_words(const OpenModel& model, const std::set<std::string>& fixed,
                                 std::set<size_t>& restated) {
  const Graph& graph = model.graph;
  Facts facts = likely_input_facts(graph);
  for (size_t i = 0; i < facts.size(); ++i) {
    if (fixed.contains(graph.inputs()[i].name)) facts[i].shape = Dims{};
    if (!is_resolved(facts[i])) return std::nullopt;
  }
  const std::optional<Bindings> sizes = workable_sizes(graph, facts);
  if (!sizes) return std::nullopt;
  Words words;
  Bindings typed;
  bool draws = false;
  for (size_t i = 0; i < facts.size(); ++i) {
    const End& input = graph.inputs()[i];
    if (model.given[i] || fixed.contains(input.name)) continue;
    const Fact sized = facts[i].bind(*sizes);
    const bool is_float_scalar = sized.rank() == 0 && is_float(*sized.type);
    draws |= sized.type != Type::String && !is_float_scalar;
    if (sized.type == Type::String || is_float_scalar || !graph.fact(input.outlet).shape) restated.insert(i);
    if (sized.type == Type::String) {
      words.push_back(string_option(model, input, sized));
    } else if (is_float_scalar) {
      words.push_back(input_option(input.name, sized, "=1"));
    } else if (!graph.fact(input.outlet).shape) {
      words.push_back(input_option(input.name, sized));
    } else {
      for (int axis = 0; axis < *sized.rank(); ++axis) {
        for (const std::string& symbol : facts[i].dim(axis).symbols()) {
          if (axis > 0 || sizes->at(symbol) != 1) typed.emplace(symbol, sizes->at(symbol));
        }
      }
    }
  }
  for (const auto& [symbol, size] : typed) words.push_back(fmt::format("--set {}={}", symbol, size));
  if (draws) words.emplace_back("-R");
  return words;
}

std::string direct_command(const OpenModel& model, const std::vector<Leftover>& leftovers, const Options& options) {
  Words fixes;
  std::set<std::string> fixed;
  for (const Leftover& leftover : leftovers) {
    const auto is_it = [&](const std::string& name) {
      return model.file->find(name) == model.file->find(leftover.node);
    };
    if (leftover.fixes.empty() || std::ranges::any_of(options.input_specs, is_it, &InputSpec::name)) continue;
    fixes.push_back(fixes_text(leftover));
    for (const End& input : model.graph.inputs()) {
      if (is_it(input.name)) fixed.insert(input.name);
    }
  }
  std::set<size_t> restated;
  const std::optional<Words> inputs = input_words(model, fixed, restated);
  if (!inputs) return {};
  Words words = model_words(model, options, restated);
  words.insert(words.end(), fixes.begin(), fixes.end());
  words.insert(words.end(), inputs->begin(), inputs->end());
  return join(words, " ");
}

bool decodes_an_input(const Listing& listing, const Listing::Row& row) {
  const bool is_decoder =
      row.op == "DecodeWav" || row.op == "DecodeJpeg" || row.op == "DecodePng" || row.op == "DecodeImage";
  return is_decoder && !row.inputs.empty() && listing.graph->node(row.inputs[0].outlet).as<Source>();
}

// For the model cut at its decoders, at its parsers' features, and at the defaults that have to be computed.
std::string command_past_pipeline(const Inspection& inspection, const std::vector<OptionalInput>& inputs,
                                  Options options) {
  const Listing& listing = inspection.listing;
  const size_t given = options.input_specs.size() + options.input_nodes.size();
  for (const auto& [tensor, fact, key] : inputs) {
    if (key && fact.shape) options.input_specs.push_back({spec_text(tensor, fact), tensor, fact});
    if (key && !fact.shape) options.input_nodes.push_back(tensor);
  }
  for (const Listing::Row& row : listing.rows) {
    if (row.op == "PlaceholderWithDefault" && !row.inputs.empty() && row.varies)
      options.input_nodes.push_back(row.name);
    if (!decodes_an_input(listing, row) || listing.fact(row.inputs[0].outlet).value) continue;
    options.input_nodes.push_back(row.name);
    if (row.outputs.size() > 1 && listing.graph->uses(row.outputs[1]) > 0) {
      const std::string rate = row.name + ":1";
      options.input_specs.push_back({rate + ":i32=16000", rate, {Type::I32, Dims{}}, "16000"});
    }
  }
  if (options.input_specs.size() + options.input_nodes.size() == given) return {};
  try {
    const Inspection cut(options);
    return std::ranges::any_of(cut.listing.rows, is_parser) ? "" : Advice(cut, options).command;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

Advice::Advice(const Inspection& inspection, const Options& options)
    : leftovers(find_leftovers(inspection.model, options.output_nodes.empty())),
      optional_inputs(find_optional_inputs(inspection.model)) {
  if (inspection.stage == Stage::Load) return;  // nothing is known yet of what would run
  command = command_past_pipeline(inspection, optional_inputs, options);
  std::string direct;
  if (!inspection.conflicts.empty()) {
    obstacle = "not until its conflicts are settled";
  } else if (!unsupported_ops(inspection.listing).empty()) {
    obstacle = "not with those ops; --input-node and --output-node cut them away";
  } else if (direct = direct_command(inspection.model, leftovers, options); direct.empty()) {
    obstacle = "with 'run -R', once -i gives the inputs' types and sizes";
  }
  if (command.empty()) {
    command = direct;
  } else if (direct.find("@FILE") != std::string::npos) {
    file_command = direct;
  }
}

Sections Advice::sections(const Style& style) const {
  Section training{"Training"}, optional{"Can be fed"};
  for (const Leftover& leftover : leftovers) {
    const std::string remedy = leftover.fixes.empty() ? "" : "; remove it with " + fixes_text(leftover);
    training.lines.push_back(style.paint(Ink::Yellow, printable(leftover.description)) + remedy);
  }
  for (const auto& [tensor, fact, key] : optional_inputs) {
    optional.lines.push_back(printable(tensor) + " " + style.paint(Ink::Cyan, fact.to_string()) +
                             (key ? printable(fmt::format(", the feature '{}' of the serialised examples", *key))
                                  : ", which has a default"));
  }
  Section run{"Run it"}, on_file{"On a file"};
  if (!command.empty() || !obstacle.empty())
    run.lines.push_back(command.empty() ? obstacle : style.paint(Ink::Green, command));
  if (!file_command.empty()) on_file.lines.push_back(style.paint(Ink::Green, file_command));
  return {optional, training, on_file, run};
}

std::string fixes_text(const Leftover& leftover) {
  Words words;
  for (const auto& [name, value] : leftover.fixes) words.push_back(option_text("--fix", name + "=" + value));
  return join(words, " ");
}

}  // namespace tract::app
