#include "core/model/cut.h"

#include <algorithm>
#include <set>

#include "core/graph/analysis.h"
#include "core/model/options.h"

namespace tract {
namespace {

bool is_declared_input(const ModelFile& file, TensorId id) { return id.port == 0 && file.nodes()[id.node].is_input(); }

TensorId resolve(const ModelFile& file, const std::string& name) {
  const std::optional<TensorId> id = file.find(name);
  if (!id) throw UsageError(file.describe_unknown_name(name));
  return *id;
}

// `results` remembers the enclosing result of each node, as a loop's values may be asked for by the thousand.
Fetch fetch_of(const ModelFile& file, const std::string& name, std::map<uint32_t, std::optional<TensorId>>& results) {
  const TensorId id = resolve(file, name);
  if (!results.contains(id.node)) results[id.node] = file.nodes().enclosing_result(id);
  if (const std::optional<TensorId> result = results[id.node]) return {name, *result, false, id};
  if (id != id.whole()) fail<UsageError>("'{}' is in no loop, so it has no iterations", name);
  return {name, id};
}

std::vector<Fetch> choose_fetches(const ModelFile& file, const ModelOptions& options) {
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
  std::map<uint32_t, std::optional<TensorId>> results;
  for (const std::string& name : names) {
    // A signature may have one key for an input and for an output.
    const auto output = std::ranges::find(file.signature_outputs, name, &NamedId::name);
    fetches.push_back(output == file.signature_outputs.end() ? fetch_of(file, name, results) : Fetch{name, output->id});
  }
  if (!fetches.empty()) return fetches;
  for (const auto& [name, id] : file.signature_outputs) fetches.push_back({name, id});
  if (!fetches.empty()) return fetches;
  if ((!file.signatures.empty() || !file.functions.empty()) && file.signature.empty()) {
    fail_with_hint<UsageError>("'" + file.path + "' has no default signature", file.describe_signatures());
  }
  for (const uint32_t node : file.default_output_nodes())
    fetches.push_back({file.nodes().name_of({node}), {node}, true});
  if (fetches.empty())
    fail_with_hint("no node of '" + file.path + "' looks like an output", "name one with --output-node");
  return fetches;
}

Fact input_fact(const ModelFile& file, TensorId id) {
  const FileNode& entry = file.nodes()[id.node];
  try {
    return file.declared_fact(entry);
  } catch (Error& error) {
    error.node = entry.name;
    error.op = entry.op;
    throw;
  }
}

void add_feed(const ModelFile& file, std::vector<Feed>& feeds, const std::string& name, TensorId id) {
  if (std::ranges::count(feeds, id, &Feed::id)) return;
  if (file.nodes()[id.node].holder || id != id.whole()) {
    fail_with_hint<UsageError>(fmt::format("'{}' is inside a branch or a loop, where nothing can be fed", name),
                               "feed an input or a result of that branch or loop");
  }
  feeds.push_back({name, id, is_declared_input(file, id) ? input_fact(file, id) : Fact()});
}

void add_needed_inputs(const ModelFile& file, std::vector<Feed>& feeds, const std::vector<Fetch>& fetches) {
  const std::vector<bool> needed = needed_nodes(file.nodes(), feeds, fetches);
  for (uint32_t node = 0; node < needed.size(); ++node) {
    if (!needed[node] || file.nodes()[node].role != NodeRole::Input) continue;
    feeds.push_back({file.nodes().name_of({node}), {node}, input_fact(file, {node})});
  }
}

std::vector<Feed> choose_feeds(const ModelFile& file, const ModelOptions& options, const std::vector<Fetch>& fetches) {
  std::vector<Feed> feeds;
  for (const std::string& name : options.inputs) add_feed(file, feeds, name, resolve(file, name));
  std::vector<bool> needed;
  const auto add_if_needed = [&](const std::string& name, TensorId id) {
    if (needed.empty()) needed = needed_nodes(file.nodes(), feeds, fetches);
    if (!needed[id.node]) return;
    add_feed(file, feeds, name, id);
    const FileNode& entry = file.nodes()[id.node];
    if (!entry.inputs.empty() || !entry.control_inputs.empty()) needed.clear();  // the feed cuts those off
  };
  for (const NamedId& input : file.signature_inputs) {
    const auto names_it = [&](const std::string& name) { return file.find(name) == input.id; };
    if (!std::ranges::count(file.optional_inputs, input.id) || std::ranges::any_of(options.offered, names_it))
      add_if_needed(input.name, input.id);
  }
  for (const std::string& name : options.offered) {
    const std::optional<TensorId> id = file.find(name);
    if (id && id == id->whole() && file.nodes()[id->node].role == NodeRole::OptionalInput) add_if_needed(name, *id);
  }
  add_needed_inputs(file, feeds, fetches);
  return feeds;
}

const Fact* signature_fact(const ModelFile& file, TensorId id) {
  for (const Signature& signature : file.signatures) {
    for (const Signature::Entry& input : signature.inputs) {
      if (file.nodes().find(input.tensor) == id) return &input.fact;
    }
  }
  return nullptr;
}

// An inner tensor has no declaration, so its type and shape come from the nodes that are cut away, as far as they tell.
void describe_cuts(const ModelFile& file, std::vector<Feed>& feeds) {
  std::vector<Fetch> cuts;
  for (const Feed& feed : feeds) {
    if (!is_declared_input(file, feed.id)) cuts.push_back({feed.name, feed.id});
  }
  if (cuts.empty()) return;
  Cut above{.fetches = cuts, .is_for_facts = true};
  add_needed_inputs(file, above.feeds, cuts);
  Graph upstream = file.import(above).graph;
  AnalysisLog tolerated;
  analyse(upstream, &tolerated);
  auto cut = upstream.outputs().begin();
  for (Feed& feed : feeds) {
    if (is_declared_input(file, feed.id)) continue;
    const Fact& fact = upstream.fact(cut++->outlet);
    feed.fact = Fact(fact.type, fact.shape);
    if (const Fact* declared = signature_fact(file, feed.id); declared && !(fact.type && fact.shape))
      feed.fact = *declared;
  }
}

}  // namespace

Cut choose_cut(const ModelFile& file, const ModelOptions& options) {
  Cut cut{.fetches = choose_fetches(file, options), .keep_optional_inputs = options.keep_optional_inputs};
  cut.labels_bodies = options.labels_bodies ||
                      std::ranges::any_of(cut.fetches, [](const Fetch& fetch) { return fetch.inner.has_value(); });
  cut.feeds = choose_feeds(file, options, cut.fetches);
  describe_cuts(file, cut.feeds);
  return cut;
}

std::vector<bool> needed_nodes(const FileGraph& nodes, const std::vector<Feed>& fed, const std::vector<Fetch>& roots) {
  std::set<TensorId> given;
  for (const Feed& feed : fed) given.insert(feed.id);
  std::vector<bool> needed(nodes.size());
  std::vector<uint32_t> pending;
  const auto need = [&](TensorId tensor) {
    if (needed[tensor.node]) return;
    const bool as_first_port = tensor.port != 0 && nodes[tensor.node].role == NodeRole::Input;
    if (given.contains(as_first_port ? TensorId{tensor.node, 0} : tensor)) return;
    needed[tensor.node] = true;
    pending.push_back(tensor.node);
  };
  for (const Fetch& root : roots) need(root.id);
  while (!pending.empty()) {
    const FileNode& node = nodes[pending.back()];
    pending.pop_back();
    for (const TensorId input : node.inputs) need(input);
    for (const uint32_t input : node.control_inputs) need({input, 0});
    for (const uint32_t writer : node.state_writers) need({writer, 0});
  }
  return needed;
}

}  // namespace tract
