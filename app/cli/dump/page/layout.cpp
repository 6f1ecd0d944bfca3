#include <algorithm>
#include <cmath>
#include <sstream>

#include "app/cli/dump/page/scopes.h"
#include "tract/text.h"

namespace tract::app {
namespace {

using Box = ScopeTree::Box;

constexpr double kPointsPerInch = 72;
// The time that dot takes grows with the ranks that edges cross. Edges past this budget are drawn as plain curves.
constexpr int kMaxCrossedRanks = 2500;

// Graphviz sees numbers only: a child's position in its scope, with the entry and the exit after the last.
int local_id(const Box& scope, int end) {
  if (end < 0) return int(scope.children.size()) - 1 - end;
  return int(std::ranges::find(scope.children, end) - scope.children.begin());
}

std::vector<std::pair<int, int>> affordable_edges(const Box& scope) {
  const int entry = local_id(scope, ScopeTree::kEntry), exit = local_id(scope, ScopeTree::kExit);
  std::vector<std::pair<int, int>> edges;
  for (const ScopeTree::Edge& edge : scope.edges)
    edges.emplace_back(local_id(scope, edge.from), local_id(scope, edge.to));
  // Children come in running order, so one pass gives their depths nearly enough.
  std::ranges::sort(edges, {}, &std::pair<int, int>::second);
  std::vector<int> depth(exit + 1);
  for (const auto& [from, to] : edges) {
    if (from < to || from == entry) depth[to] = std::max(depth[to], depth[from] + 1);
  }
  const auto length = [&](const std::pair<int, int>& edge) {
    return std::max(std::abs(depth[edge.second] - depth[edge.first]), 1);
  };
  std::ranges::stable_sort(edges, {}, length);
  int crossed = 0;
  std::erase_if(edges, [&](const auto& edge) { return (crossed += length(edge)) > kMaxCrossedRanks; });
  return edges;
}

std::string dot_source(const ScopeTree& tree, const Box& scope) {
  std::string text =
      "digraph { ranksep=0.3 nodesep=0.3 nslimit=4 node [shape=box fixedsize=true label=\"\"] edge [dir=none]\n";
  for (size_t i = 0; i < scope.children.size(); ++i) {
    const Box& child = tree.boxes[scope.children[i]];
    text += fmt::format("{} [width={:.3f} height={:.3f}]\n", i, child.width / kPointsPerInch,
                        child.height / kPointsPerInch);
  }
  for (const auto& [end, rank] : {std::pair(ScopeTree::kEntry, "source"), std::pair(ScopeTree::kExit, "sink")}) {
    const auto uses = [end = end](const ScopeTree::Edge& edge) { return edge.from == end || edge.to == end; };
    if (std::ranges::any_of(scope.edges, uses))
      text += fmt::format("{{ rank={} {} [width=0.02 height=0.02] }}\n", rank, local_id(scope, end));
  }
  for (const auto& [from, to] : affordable_edges(scope)) text += fmt::format("{} -> {}\n", from, to);
  return text + "}\n";
}

// From Graphviz's format "plain", which has inches and y upwards.
void read_layout(const std::string& plain, ScopeTree& tree, Box& scope) {
  std::istringstream lines(plain);
  std::map<std::pair<int, int>, ScopeTree::Edge*> edges;
  for (ScopeTree::Edge& edge : scope.edges) edges[{local_id(scope, edge.from), local_id(scope, edge.to)}] = &edge;
  for (std::string line, kind; std::getline(lines, line);) {
    std::istringstream words(line);
    const auto next = [&](double scale = kPointsPerInch) {
      double number = 0;
      words >> number;
      return int(std::lround(number * scale));
    };
    words >> kind;
    const int first = next(1);
    if (kind == "graph") {
      scope.inner_width = next();
      scope.inner_height = next();
    } else if (kind == "node" && size_t(first) < scope.children.size()) {
      Box& child = tree.boxes[scope.children[first]];
      child.x = next();
      child.y = scope.inner_height - next();
    } else if (kind == "edge") {
      std::vector<int>& points = edges.at({first, next(1)})->points;
      for (int count = next(1); count > 0; --count) {
        points.push_back(next());
        points.push_back(scope.inner_height - next());
      }
    }
  }
}

}  // namespace

void lay_out(ScopeTree& tree) {
  // Models repeat their blocks, so many scopes share a drawing.
  std::map<std::string, std::vector<Box*>> by_source;
  for (Box& box : tree.boxes) {
    if (!box.children.empty()) by_source[dot_source(tree, box)].push_back(&box);
  }
  std::string sources, plain;
  for (const auto& [source, scopes] : by_source) sources += source;
  try {
    plain = run_filter({"dot", "-Tplain"}, sources);
  } catch (const Error& error) {
    fail_with_hint(fmt::format("--html needs Graphviz to lay the graph out: {}", error.what()),
                   "install the package graphviz; --dot works without it");
  }
  constexpr std::string_view kEnd = "\nstop\n";
  size_t start = 0;
  for (const auto& [source, scopes] : by_source) {
    const size_t end = plain.find(kEnd, start);
    if (end == std::string::npos) fail("Graphviz's dot did not lay out the whole graph");
    for (Box* scope : scopes) read_layout(plain.substr(start, end - start), tree, *scope);
    start = end + kEnd.size();
  }
}

}  // namespace tract::app
