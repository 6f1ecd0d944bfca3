#include "tf/graph/import_graph.h"

#include <algorithm>

#include "core/base/limits.h"
#include "tf/graph/control/body_nodes.h"
#include "tf/graph/control/function_library.h"
#include "tf/graph/control/region.h"

namespace tract::tf {
namespace {

void import_needed(const Subgraph& subgraph, RegionImporter& region) {
  std::vector<uint32_t> roots;
  for (const uint32_t node : subgraph.index.order()) {
    if (subgraph.needed[node] && subgraph.contexts.of_node(node).empty()) roots.push_back(node);
  }
  region.import(roots);
}

Graph import_body(const GraphIndex& function, const std::string& holder, Scope& scope,
                  std::optional<uint32_t> first_node) {
  std::vector<Feed> feeds;
  for (uint32_t node = 0; node < function.argument_count(); ++node) feeds.push_back({function.name_of({node}), {node}});
  std::vector<Fetch> fetches;
  for (const TensorId result : function.results()) fetches.push_back({function.name_of(result), result});
  for (const uint32_t effect : function.effects()) fetches.push_back({{}, {effect}});
  const Subgraph subgraph(function, feeds, fetches, scope, holder + "/", first_node);
  RegionImporter region(subgraph, feeds);
  import_needed(subgraph, region);
  Graph& graph = region.result.graph;
  for (size_t i = 0; i < function.results().size(); ++i) graph.add_output(fetches[i].name, region.fetch(fetches[i].id));
  graph.compact();
  return std::move(graph);
}

}  // namespace

ImportedGraph import_graph(const GraphIndex& index, const std::vector<Feed>& feeds, const std::vector<Fetch>& fetches,
                           Scope& scope) {
  const Subgraph subgraph(index, feeds, fetches, scope, {}, scope.labels_bodies ? std::optional(0U) : std::nullopt);
  RegionImporter region(subgraph, feeds);
  import_needed(subgraph, region);
  Graph& graph = region.result.graph;
  std::unordered_map<const FileNode*, size_t> results;
  for (const Fetch& fetch : fetches) results[&index[fetch.id.node]] = 1;
  for (const ImportedNode& node : region.result.nodes) {
    if (const auto found = results.find(node.entry); found != results.end()) found->second = node.results;
  }
  for (const Fetch& fetch : fetches) {
    try {
      if (!fetch.whole_node) graph.add_output(fetch.name, region.fetch(fetch.id));
      for (uint32_t port = 0; fetch.whole_node && port < results[&index[fetch.id.node]]; ++port) {
        graph.add_output(tensor_name(fetch.name, port), region.fetch({fetch.id.node, port}));
      }
    } catch (const Error& error) {
      fail_with_hint<UsageError>(error.message(), error.hint);
    }
  }
  return std::move(region.result);
}

std::shared_ptr<const Graph> import_function(const std::string& name, const std::string& holder, Scope& scope,
                                             std::optional<size_t> position) {
  std::vector<Scope::OpenFunction>& open = scope.open_functions;
  if (std::ranges::count(open, name, &Scope::OpenFunction::name))
    fail("the function '{}' is recursive, which tract does not support", name);
  const std::optional<uint32_t> first_node =
      position && scope.importing ? scope.file.index->body_nodes().first_of(*scope.importing, *position) : std::nullopt;
  const auto shared = first_node ? scope.shared_bodies.end() : scope.shared_bodies.find(name);
  SharedBody body = shared == scope.shared_bodies.end() ? SharedBody() : shared->second;
  if (open.size() + body.depth > kMaxNesting) fail("branches and loops are nested past the limit of {}", kMaxNesting);
  if (!body.graph) {
    open.push_back({name});
    const auto close = [](std::vector<Scope::OpenFunction>* functions) { functions->pop_back(); };
    const std::unique_ptr<std::vector<Scope::OpenFunction>, decltype(close)> closer(&open);
    const std::optional<uint32_t> importing = scope.importing;
    body.graph =
        std::make_shared<const Graph>(import_body(scope.file.index->library().index(name), holder, scope, first_node));
    scope.importing = importing;
    body.depth += open.back().inner_depth;
    if (body.depth > 1 && !first_node) scope.shared_bodies[name] = body;
  }
  if (!open.empty()) open.back().inner_depth = std::max(open.back().inner_depth, body.depth);
  return body.graph;
}

}  // namespace tract::tf
