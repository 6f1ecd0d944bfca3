#include "core/inspect/advice.h"

#include <algorithm>
#include <set>

#include "core/base/printable.h"
#include "core/base/text.h"
#include "core/graph/leaves.h"
#include "core/inspect/op_counts.h"
#include "core/model/equal_dims.h"
#include "core/model/likely_inputs.h"

namespace tract {
namespace {

using Words = std::vector<std::string>;

bool is_parser(const Listing::Row& row) { return row.file_role() == NodeRole::RecordParser && !row.inputs.empty(); }

void add_inputs_with_defaults(const Model& model, std::vector<OptionalInput>& found) {
  for (const ImportedNode& node : model.nodes) {
    if (node.entry->role != NodeRole::OptionalInput || node.outputs.empty()) continue;
    if (model.graph.node(node.outputs[0]).inputs.empty()) continue;  // fed or fixed already
    try {
      found.push_back({std::string(node.entry->name), model.file->declared_fact(*node.entry)});
    } catch (const Error&) {
      // Its attributes are broken, so there is nothing to advise.
    }
  }
}

// The options that chose and described the model, as they were given, but for the specs of the `restated` inputs.
Words model_words(const Model& model, const std::string& path, const std::set<size_t>& restated) {
  const ModelOptions& options = model.options;
  const ModelFile& file = *model.file;
  const bool looks_like_a_word = path.starts_with('-') || path.find_first_of("./") == std::string::npos;
  Words words = {"tract", shell_word(looks_like_a_word ? "./" + path : path), "run"};
  const auto add = [&](const char* flag, const std::optional<std::string>& value) {
    if (value) words.push_back(option_text(flag, *value));
  };
  add("--signature", file.is_default_signature ? options.signature : file.signature);
  add("--function", options.function);
  add("--tags", options.tags);
  add("--checkpoint", options.checkpoint);
  for (const std::string& name : options.inputs) add("--input-node", name);
  for (const std::string& name : options.outputs) add("--output-node", name);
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
std::string string_option(const Model& model, const NamedOutlet& input, const Fact& fact) {
  for (const NodeId reader : model.graph.output(input.outlet).readers) {
    const Origins& origins = model.graph.node(reader).origins;
    const std::optional<TensorId> id = origins.empty() ? std::nullopt : model.file->nodes().find(origins[0]->name);
    const NodeRole role = id ? model.file->nodes()[id->node].role : NodeRole::Operation;
    if (role == NodeRole::SoundDecoder) return input_option(input.name, {}, "@FILE.wav");
    if (role == NodeRole::PictureDecoder || role == NodeRole::BytesDecoder)
      return input_option(input.name, {}, "@FILE");
  }
  return input_option(input.name, fact, "=text");
}

// The options for the inputs that -R cannot draw as they are. Nothing if no sizes are found.
// Adds the inputs that get a new spec to `restated`.
std::optional<Words> input_words(const Model& model, const std::set<std::string>& fixed, std::set<size_t>& restated) {
  const Graph& graph = model.graph;
  Facts facts = likely_input_facts(graph);
  for (size_t i = 0; i < facts.size(); ++i) {
    if (fixed.contains(graph.inputs()[i].name)) facts[i].shape = Dims{};
    if (!is_resolved(facts[i])) return std::nullopt;
  }
  const std::optional<Bindings> sizes = workable_sizes(graph, facts);
  if (!sizes) return std::nullopt;
  Words words;
  Facts declared;
  bool draws = false;
  for (size_t i = 0; i < facts.size(); ++i) {
    const NamedOutlet& input = graph.inputs()[i];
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
      declared.push_back(facts[i]);
    }
  }
  for (std::string& option : size_options(declared, *sizes)) words.push_back(std::move(option));
  if (draws) words.emplace_back("-R");
  return words;
}

std::string direct_command(const Model& model, const std::vector<Leftover>& leftovers, const std::string& path) {
  Words fixes;
  std::set<std::string> fixed;
  for (const Leftover& leftover : leftovers) {
    const auto is_it = [&](const std::string& name) {
      return model.file->find(name) == model.file->find(leftover.node);
    };
    if (leftover.fixes.empty() || std::ranges::any_of(model.options.input_specs, is_it, &InputSpec::name)) continue;
    fixes.push_back(fixes_text(leftover));
    for (const NamedOutlet& input : model.graph.inputs()) {
      if (is_it(input.name)) fixed.insert(input.name);
    }
  }
  std::set<size_t> restated;
  const std::optional<Words> inputs = input_words(model, fixed, restated);
  if (!inputs) return {};
  Words words = model_words(model, path, restated);
  words.insert(words.end(), fixes.begin(), fixes.end());
  words.insert(words.end(), inputs->begin(), inputs->end());
  return join(words, " ");
}

bool decodes_an_input(const Listing& listing, const Listing::Row& row) {
  const bool is_decoder = row.file_role() == NodeRole::SoundDecoder || row.file_role() == NodeRole::PictureDecoder;
  return is_decoder && !row.inputs.empty() && listing.graph->node(row.inputs[0].outlet).as<Source>();
}

// For the model cut at its decoders, at its parsers' features, and at the defaults that have to be computed.
std::string command_past_pipeline(const Inspection& inspection, const std::vector<OptionalInput>& inputs,
                                  const std::string& path) {
  ModelOptions options = inspection.model.options;
  const Listing& listing = inspection.listing;
  const size_t given = options.input_specs.size() + options.inputs.size();
  for (const auto& [tensor, fact, key] : inputs) {
    if (key && fact.shape) options.input_specs.push_back({spec_text(tensor, fact), tensor, fact});
    if (key && !fact.shape) options.inputs.push_back(tensor);
  }
  for (const Listing::Row& row : listing.rows) {
    if (row.file_role() == NodeRole::OptionalInput && !row.inputs.empty() && row.varies)
      options.inputs.push_back(row.name);
    if (!decodes_an_input(listing, row) || listing.fact(row.inputs[0].outlet).value) continue;
    options.inputs.push_back(row.name);
    if (row.outputs.size() > 1 && listing.graph->uses(row.outputs[1]) > 0) {
      const std::string rate = row.name + ":1";
      options.input_specs.push_back({rate + ":i32=16000", rate, {Type::I32, Dims{}}, "16000"});
    }
  }
  if (options.input_specs.size() + options.inputs.size() == given) return {};
  try {
    const Inspection cut(Model(inspection.model.file, options), inspection.run);
    return std::ranges::any_of(cut.listing.rows, is_parser) ? "" : Advice(cut, path).command;
  } catch (const Error&) {
    return {};
  }
}

// Gives letters to the symbols that tract made up: B for a batch, S for a length.
void shorten_symbols(Facts& facts, const ModelOptions& options) {
  Facts typed;
  for (const InputSpec& spec : options.input_specs) typed.push_back(spec.fact);
  const Words own = symbols_of(typed);
  const Bindings batches = unit_batches(facts);
  for (const std::string& symbol : symbols_of(facts)) {
    if (std::ranges::count(own, symbol) > 0) continue;
    const Words taken = symbols_of(facts);
    const std::string letters = batches.contains(symbol) ? "BNMK" : "STUVW";
    const auto free =
        std::ranges::find_if(letters, [&](char letter) { return !std::ranges::count(taken, std::string(1, letter)); });
    for (Fact& fact : facts) {
      for (int axis = 0; free != letters.end() && axis < fact.rank().value_or(0); ++axis)
        (*fact.shape)[axis] = fact.dim(axis).substitute(symbol, Dim::symbol(std::string(1, *free)));
    }
  }
}

}  // namespace

Advice::Advice(const Inspection& inspection, const std::string& path) {
  const Model& model = inspection.model;
  FileAdvice own = model.file->advise(model, model.options.outputs.empty());
  leftovers = std::move(own.leftovers);
  optional_inputs = std::move(own.features);
  add_inputs_with_defaults(model, optional_inputs);
  if (inspection.stage == Stage::Load) return;  // nothing is known yet of what would run
  command = command_past_pipeline(inspection, optional_inputs, path);
  std::string direct;
  if (!inspection.conflicts.empty()) {
    obstacle = "not until its conflicts are settled";
  } else if (!unsupported_ops(inspection.listing).empty()) {
    obstacle = "not with those ops; --input-node and --output-node cut them away";
  } else if (direct = direct_command(model, leftovers, path); direct.empty()) {
    obstacle = "with 'run -R', once -i gives the inputs' types and sizes";
  }
  if (command.empty()) {
    command = direct;
  } else if (direct.find("@FILE") != std::string::npos) {
    file_command = direct;
  }
}

std::string equal_dims_options(const Inspection& inspection) {
  const Graph& graph = inspection.model.graph;
  const EqualDims equal(graph);
  if (equal.empty() || !inspection.conflicts.empty()) return {};
  Facts facts = graph.input_facts();
  for (Fact& fact : facts) fact = equal.merged(fact);
  shorten_symbols(facts, inspection.model.options);
  Words words;
  for (size_t i = 0; i < facts.size(); ++i) {
    const NamedOutlet& input = graph.inputs()[i];
    if (facts[i].shape != graph.fact(input.outlet).shape) words.push_back(input_option(input.name, facts[i]));
  }
  return join(words, " ");
}

std::string fixes_text(const Leftover& leftover) {
  Words words;
  for (const auto& [name, value] : leftover.fixes) words.push_back(option_text("--fix", name + "=" + value));
  return join(words, " ");
}

}  // namespace tract
