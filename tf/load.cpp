#include "tf/load.h"

#include <algorithm>

#include "core/graph/analysis.h"
#include "tf/default_outputs.h"
#include "tf/resources.h"

namespace tract::tf {
namespace {

bool is_placeholder(const ModelFile& file, TensorId id) {
  return id.port == 0 && (*file.index)[id.node].op.starts_with("Placeholder");
}

TensorId resolve(const ModelFile& file, const std::string& name) {
  const std::optional<TensorId> id = file.find(name);
  if (!id) throw UsageError(file.describe_unknown_name(name));
  return *id;
}

std::vector<Fetch> choose_fetches(const ModelFile& file, const LoadOptions& options) {
  std::vector<Fetch> fetches;
  std::vector<std::string> names;
  for (const std::string& name : options.outputs) {
    const auto composite = file.output_components.find(name);
    if (composite == file.output_components.end()) {
      names.push_back(name);
    } else {
      names.insert(names.end(), composite->second.begin(), composite->second.end());
    }
  }
  for (const std::string& name : names) {
    // A signature may have one key for an input and for an output.
    const auto output = std::ranges::find(file.signature_outputs, name, &NamedId::name);
    fetches.push_back({name, output == file.signature_outputs.end() ? resolve(file, name) : output->id});
  }
  if (!fetches.empty()) return fetches;
  for (const auto& [name, id] : file.signature_outputs) fetches.push_back({name, id});
  if (!fetches.empty()) return fetches;
  if (!file.signatures.empty() && file.signature.empty()) {
    fail_with_hint<UsageError>("'" + file.path + "' has no default signature", file.describe_signatures());
  }
  for (const uint32_t node : default_output_nodes(*file.index))
    fetches.push_back({file.index->name_of({node}), {node}, true});
  if (fetches.empty())
    fail_with_hint("no node of '" + file.path + "' looks like an output", "name one with --output-node");
  return fetches;
}

Fact placeholder_fact(const ModelFile& file, TensorId id) {
  const GraphIndex::Entry& entry = (*file.index)[id.node];
  try {
    return declared_fact(file, *entry.def);
  } catch (Error& error) {
    error.node = entry.name;
    error.op = entry.op;
    throw;
  }
}

void add_feed(const ModelFile& file, std::vector<Feed>& feeds, const std::string& name, TensorId id) {
  if (std::ranges::count(feeds, id, &Feed::id)) return;
  feeds.push_back({name, id, is_placeholder(file, id) ? placeholder_fact(file, id) : Fact()});
}

void add_needed_placeholders(const ModelFile& file, std::vector<Feed>& feeds, const std::vector<Fetch>& fetches) {
  const std::vector<bool> needed = needed_nodes(*file.index, feeds, fetches);
  for (uint32_t node = 0; node < needed.size(); ++node) {
    if (!needed[node] || (*file.index)[node].op != "Placeholder") continue;
    feeds.push_back({file.index->name_of({node}), {node}, placeholder_fact(file, {node})});
  }
}

std::vector<Feed> choose_feeds(const ModelFile& file, const LoadOptions& options, const std::vector<Fetch>& fetches) {
  std::vector<Feed> feeds;
  for (const std::string& name : options.inputs) add_feed(file, feeds, name, resolve(file, name));
  std::vector<bool> needed;
  const auto add_if_needed = [&](const std::string& name, TensorId id) {
    if (needed.empty()) needed = needed_nodes(*file.index, feeds, fetches);
    if (!needed[id.node]) return;
    add_feed(file, feeds, name, id);
    const GraphIndex::Entry& entry = (*file.index)[id.node];
    if (!entry.inputs.empty() || !entry.control_inputs.empty()) needed.clear();  // the feed cuts those off
  };
  for (const NamedId& input : file.signature_inputs) {
    const auto names_it = [&](const std::string& name) { return file.find(name) == input.id; };
    if (!std::ranges::count(file.optional_inputs, input.id) || std::ranges::any_of(options.offered, names_it))
      add_if_needed(input.name, input.id);
  }
  for (const std::string& name : options.offered) {
    const std::optional<TensorId> id = file.find(name);
    if (id && (*file.index)[id->node].op == "PlaceholderWithDefault") add_if_needed(name, *id);
  }
  add_needed_placeholders(file, feeds, fetches);
  return feeds;
}

const Fact* signature_fact(const ModelFile& file, TensorId id) {
  for (const Signature& signature : file.signatures) {
    for (const Signature::Entry& input : signature.inputs) {
      if (file.index->find(input.tensor) == id) return &input.fact;
    }
  }
  return nullptr;
}

// An inner tensor has no declaration, so its type and shape come from the nodes that are cut away, as far as they tell.
void describe_cuts(const ModelFile& file, std::vector<Feed>& feeds) {
  std::vector<Fetch> cuts;
  for (const Feed& feed : feeds) {
    if (!is_placeholder(file, feed.id)) cuts.push_back({feed.name, feed.id});
  }
  if (cuts.empty()) return;
  std::vector<Feed> placeholders;
  add_needed_placeholders(file, placeholders, cuts);
  VerbatimNodes unused;
  Scope scope{file, unused};
  Resources without_values(file, {});
  scope.resources = &without_values;
  Graph upstream = import_graph(*file.index, placeholders, cuts, scope).graph;
  AnalysisLog tolerated;
  analyse(upstream, &tolerated);
  auto cut = upstream.outputs().begin();
  for (Feed& feed : feeds) {
    if (is_placeholder(file, feed.id)) continue;
    const Fact& fact = upstream.fact(cut++->outlet);
    feed.fact = Fact(fact.type, fact.shape);
    if (const Fact* declared = signature_fact(file, feed.id); declared && !(fact.type && fact.shape))
      feed.fact = *declared;
  }
}

}  // namespace

Model load(std::shared_ptr<const ModelFile> file, const LoadOptions& options) {
  const std::vector<Fetch> fetches = choose_fetches(*file, options);
  std::vector<Feed> feeds = choose_feeds(*file, options, fetches);
  describe_cuts(*file, feeds);
  Model model;
  for (const Feed& feed : feeds) model.inputs.push_back({feed.id, is_placeholder(*file, feed.id)});
  Scope scope{*file, model.verbatim, options.keep_optional_inputs};
  Resources resources(*file, needed_nodes(*file->index, feeds, fetches));
  scope.resources = &resources;
  static_cast<ImportedGraph&>(model) = import_graph(*file->index, feeds, fetches, scope);
  model.file = std::move(file);
  return model;
}

}  // namespace tract::tf
