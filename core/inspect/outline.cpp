#include "core/inspect/outline.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "core/base/text.h"
#include "core/inspect/cost.h"
#include "core/ops/array/view.h"

namespace tract {
namespace {

using PartKind = Outline::Kind;

// Names come from the file, and the work recurses over their scopes.
constexpr size_t kMaxScopes = 32;
constexpr size_t kShortestRun = 3;

/// A row or a step.
struct Leaf {
  std::string name, op;
  /// Its scopes, and then its own name.
  std::vector<std::string> path;
  std::optional<Fact> result;
  /// Of the result, at the assumed sizes.
  std::optional<Dims> shape;
  Tensors weights;
  std::optional<double> multiply_adds = 0;
  double seconds = 0;
  /// The longest chain of rows that leads to it.
  size_t distance = 0;
  bool is_input = false, is_output = false, has_fault = false;
  /// Whether it has no line of its own, and whether it only moves data.
  bool is_plumbing = false, is_layout = false;
  /// The titles and the leaves of its bodies.
  std::vector<std::string> titles;
  std::vector<std::vector<Leaf>> bodies;
};

using Leaves = std::vector<const Leaf*>;

// The end of the longest chain. The last in order may be a by-product, such as a cache. Null if all are plumbing.
const Leaf* last_of(const Leaves& leaves) {
  const Leaf* last = nullptr;
  const auto rank = [](const Leaf* leaf) { return std::pair(leaf->result.has_value(), leaf->distance); };
  for (const Leaf* leaf : leaves) {
    if (!leaf->is_plumbing && (!last || rank(leaf) >= rank(last))) last = leaf;
  }
  return last;
}

std::vector<std::string> path_of(const std::string& name, const OutlineOptions& options) {
  const std::string shown = options.names->of(name);
  std::vector<std::string> path;
  size_t start = 0;
  for (size_t slash = 0; path.size() < kMaxScopes && (slash = shown.find('/', start)) != std::string::npos;
       start = slash + 1)
    path.push_back(shown.substr(start, slash - start));
  path.push_back(shown.substr(start));
  return path;
}

class RowReader {
 public:
  using Row = Listing::Row;

  std::vector<Leaf> read(const Listing& listing, double runs) const {
    std::vector<Leaf> leaves;
    std::vector<size_t> distances;
    for (const Row& row : listing.rows) {
      size_t distance = 0;
      for (const Listing::Edge& edge : row.inputs) {
        if (edge.row < distances.size()) distance = std::max(distance, distances[edge.row] + 1);
      }
      distances.push_back(distance);
      const bool is_wanted = !filter || filter(row);
      const bool is_argument = row.role == Listing::Role::Input && !listing.title.empty();
      if ((!is_wanted && row.bodies.empty()) || is_argument) continue;
      Leaf leaf = leaf_of(listing, row, runs);
      leaf.distance = distance;
      const auto is_empty = [](const std::vector<Leaf>& body) { return body.empty(); };
      if (is_wanted || !std::ranges::all_of(leaf.bodies, is_empty)) leaves.push_back(std::move(leaf));
    }
    return leaves;
  }

  const OutlineOptions& options;
  const std::function<bool(const Row&)>& filter;
  const std::map<const Row*, double>& seconds;

 private:
  Leaf leaf_of(const Listing& listing, const Row& row, double runs) const {
    Leaf leaf{row.name, row.op, path_of(row.name, options)};
    leaf.is_input = row.role == Listing::Role::Input;
    leaf.is_output = row.is_output && listing.title.empty();
    leaf.has_fault = row.unsupported || !row.conflict.empty();
    if (const auto timed = seconds.find(&row); timed != seconds.end()) leaf.seconds = timed->second;
    leaf.weights = weights_of(listing, row);
    describe_result(leaf, listing, row);
    for (const Listing& body : row.bodies) {
      leaf.titles.push_back(body.heading());
      leaf.bodies.push_back(
          read(body, runs * double(bound_amount(body.iterations, options.sizes).integer().value_or(1))));
    }
    const std::optional<int64_t> once = bound_amount(cost_of(listing, row).multiply_adds, options.sizes).integer();
    leaf.multiply_adds = once ? std::optional(double(*once) * runs) : std::nullopt;
    return leaf;
  }

  void describe_result(Leaf& leaf, const Listing& listing, const Row& row) const {
    const auto is_identity = [&](NodeId id) { return listing.graph->node(id).as<ops::Identity>(); };
    const auto is_view = [&](NodeId id) { return listing.graph->node(id).op->is_view(); };
    leaf.is_plumbing = row.role == Listing::Role::Constant || std::ranges::all_of(row.nodes, is_identity);
    leaf.is_layout = std::ranges::all_of(row.nodes, is_view) || row.op == "Transpose";
    if (!row.outputs.empty()) {
      // A loop's first output is mostly its counter.
      const auto used =
          std::ranges::find_if(row.outputs, [&](Outlet output) { return listing.graph->uses(output) > 0; });
      const Outlet output = used == row.outputs.end() ? row.outputs[0] : *used;
      const Fact& fact = listing.fact(output);
      leaf.result = listing.shown(output);
      leaf.shape = fact.shape;
      for (int axis = 0; axis < fact.rank().value_or(0); ++axis)
        (*leaf.shape)[axis] = bound_amount(fact.dim(axis), options.sizes);
      leaf.is_plumbing |= (fact.value || fact.elements) && leaf.weights.empty();
    }
    // The model's inputs, and outputs that only pass a value on, go by the names that the user gives and gets.
    if (leaf.is_input || (leaf.is_output && leaf.is_plumbing)) {
      const std::vector<NamedOutlet>& ends = leaf.is_input ? listing.graph->inputs() : listing.graph->outputs();
      std::vector<std::string> names;
      for (const NamedOutlet& end : ends) {
        if (std::ranges::count(row.outputs, end.outlet) > 0) names.push_back(end.name);
      }
      if (!names.empty()) leaf.path = {join(names, ", ")};
      leaf.op.clear();
    }
    if (leaf.is_input || leaf.is_output || leaf.has_fault || !row.bodies.empty()) leaf.is_plumbing = false;
  }
};

// Layers number their nodes, as in "dropout_4".
std::string without_numbers(std::string label) {
  std::erase_if(label, [](unsigned char letter) { return std::isdigit(letter) || letter == '_'; });
  return label;
}

/// A part, with what is needed to merge it with others.
struct PartDraft {
  Outline part;
  Leaves leaves;
  std::vector<PartDraft> parts;
};

bool are_alike(const PartDraft& a, const PartDraft& b) {
  return a.part.kind == b.part.kind && without_numbers(a.part.label) == without_numbers(b.part.label) &&
         a.part.repeats == b.part.repeats && a.part.ops == b.part.ops && a.part.parameters == b.part.parameters &&
         a.part.multiply_adds == b.part.multiply_adds && a.part.shape == b.part.shape &&
         std::ranges::equal(a.parts, b.parts, are_alike);
}

void add_figures(const Leaf& leaf, Outline& part, std::set<const std::byte*>& weights) {
  ++part.nodes;
  part.seconds += leaf.seconds;
  part.has_fault |= leaf.has_fault;
  for (const Tensor& tensor : leaf.weights) {
    if (!weights.insert(tensor.unaligned_data()).second) continue;
    part.parameters += tensor.size();
    part.parameter_bytes += int64_t(tensor.byte_size());
  }
  Outline inner;
  for (const std::vector<Leaf>& body : leaf.bodies) {
    for (const Leaf& other : body) add_figures(other, inner, weights);
  }
  part.nodes += inner.nodes;
  part.seconds += inner.seconds;
  part.has_fault |= inner.has_fault;
  part.parameters += inner.parameters;
  part.parameter_bytes += inner.parameter_bytes;
  part.multiply_adds += leaf.multiply_adds.value_or(inner.multiply_adds);
  part.is_work_known &= leaf.multiply_adds.has_value();
}

void sum_up(PartDraft& draft) {
  Outline& part = draft.part;
  part.nodes = part.parameters = part.parameter_bytes = 0;
  part.multiply_adds = part.seconds = 0;
  std::set<const std::byte*> weights;
  for (const Leaf* leaf : draft.leaves) add_figures(*leaf, part, weights);
}

// Those that multiply, and then all but plain arithmetic: one Softmax says more of a layer than twelve Adds.
std::vector<std::pair<std::string, int64_t>> telling_ops(const Leaves& leaves) {
  struct Tally {
    int64_t count = 0;
    double work = 0, elements = 0;
    bool is_minor = true;
  };
  static const std::set<std::string_view> kArithmetic = {"Add",     "AddV2", "BiasAdd", "Sub",    "Mul",  "Div",
                                                         "RealDiv", "Neg",   "Cast",    "Square", "Fill", "Maximum"};
  std::map<std::string, Tally> tallies;
  for (const Leaf* leaf : leaves) {
    if (leaf->is_plumbing || leaf->op.empty()) continue;
    Tally& tally = tallies[leaf->op];
    ++tally.count;
    tally.work += leaf->multiply_adds.value_or(1);
    tally.is_minor = leaf->is_layout || kArithmetic.contains(leaf->op);
    double elements = leaf->shape.has_value();
    for (const Dim& dim : leaf->shape.value_or(Dims{})) elements *= double(dim.integer().value_or(1));
    tally.elements = std::max(tally.elements, elements);
  }
  std::vector<std::pair<std::string, int64_t>> ops;
  for (const auto& [op, tally] : tallies) ops.emplace_back(op, tally.count);
  std::ranges::stable_sort(ops, std::greater(), [&](const auto& op) {
    const Tally& tally = tallies.at(op.first);
    return std::tuple(tally.work, !tally.is_minor, tally.elements);
  });
  return ops;
}

PartDraft draft_of(PartKind kind, std::string label, Leaves leaves) {
  PartDraft draft{{kind, std::move(label)}, std::move(leaves)};
  sum_up(draft);
  draft.part.ops = telling_ops(draft.leaves);
  draft.part.is_output = std::ranges::any_of(draft.leaves, &Leaf::is_output);
  if (const Leaf* last = last_of(draft.leaves))
    std::tie(draft.part.result, draft.part.shape) = std::pair(last->result, last->shape);
  return draft;
}

void absorb(PartDraft& into, PartDraft& repeat) {
  into.leaves.insert(into.leaves.end(), repeat.leaves.begin(), repeat.leaves.end());
  for (size_t i = 0; i < into.parts.size(); ++i) absorb(into.parts[i], repeat.parts[i]);
}

void sum_up_all(PartDraft& draft) {
  sum_up(draft);
  std::ranges::for_each(draft.parts, sum_up_all);
}

std::vector<PartDraft> merge_repeats(std::vector<PartDraft> drafts) {
  std::vector<PartDraft> merged;
  for (size_t first = 0, end = 0; first < drafts.size(); first = end) {
    PartDraft& draft = drafts[first];
    for (end = first + 1; end < drafts.size() && draft.part.kind == PartKind::Scope && !drafts[end].part.is_output &&
                          are_alike(draft, drafts[end]);
         ++end) {
      absorb(draft, drafts[end]);
    }
    if (end > first + 1) {
      draft.part.repeats = int64_t(end - first);
      draft.part.last_label = drafts[end - 1].part.label;
      sum_up_all(draft);
    }
    merged.push_back(std::move(draft));
  }
  return merged;
}

std::vector<PartDraft> merge_runs(std::vector<PartDraft> drafts) {
  const auto is_light = [](const PartDraft& draft) {
    const Outline& part = draft.part;
    return part.kind == PartKind::Node && part.parameters == 0 && part.multiply_adds == 0 && part.is_work_known &&
           !part.is_output && !part.has_fault;
  };
  std::vector<PartDraft> merged;
  for (auto first = drafts.begin(); first != drafts.end();) {
    const auto end = std::find_if_not(first, drafts.end(), is_light);
    if (size_t(end - first) < kShortestRun) {
      merged.push_back(std::move(*first++));
      continue;
    }
    Leaves leaves;
    for (auto at = first; at != end; ++at) leaves.push_back(at->leaves[0]);
    merged.push_back(draft_of(PartKind::Run, first->part.label, std::move(leaves)));
    merged.back().part.last_label = end[-1].part.label;
    first = end;
  }
  return merged;
}

Leaves pointers_to_leaves(const std::vector<Leaf>& leaves) {
  Leaves pointers;
  for (const Leaf& leaf : leaves) pointers.push_back(&leaf);
  return pointers;
}

// The number of scopes that all the leaves with a line lie in, of which `level` are known.
size_t shared_scopes(const Leaves& leaves, size_t level) {
  const Leaf* first = nullptr;
  size_t shared = level;
  for (const Leaf* leaf : leaves) {
    if (leaf->is_plumbing) continue;
    if (!first) shared = (first = leaf)->path.size() - 1;
    const auto end =
        std::mismatch(first->path.begin(), first->path.end() - 1, leaf->path.begin(), leaf->path.end() - 1);
    shared = std::min(shared, size_t(end.first - first->path.begin()));
  }
  return std::max(shared, level);
}

// The name of the scope that holds the first `levels` parts of the leaf's path, with any wrapper scopes before it.
std::string scope_name(const Leaf& leaf, size_t levels) {
  size_t end = 0;
  for (size_t level = 0; level < levels; ++level) {
    const std::string& scope = leaf.path[level];
    while (end < leaf.name.size() && leaf.name.substr(end, leaf.name.find('/', end) - end) != scope)
      end = std::min(leaf.name.find('/', end), leaf.name.size()) + 1;
    end += scope.size() + 1;
  }
  return leaf.name.substr(0, end - 1);
}

class ScopeFolder {
 public:
  explicit ScopeFolder(bool merges) : merges_(merges) {}

  /// The first `level` parts of the leaves' paths are the same.
  std::vector<PartDraft> parts_of(const Leaves& leaves, size_t level, int64_t depth) const {
    std::vector<PartDraft> drafts;
    if (depth == 0) return drafts;
    for (Leaves& group : groups_of(leaves, level)) {
      const Leaf& leaf = **std::ranges::find(group, false, &Leaf::is_plumbing);
      // A scope with one node is named as a scope only where it may be one of a series of layers.
      const bool is_alone = std::ranges::count(group, false, &Leaf::is_plumbing) == 1;
      const bool is_layer =
          leaf.path.size() > level + 1 && leaf.bodies.empty() && (!leaf.weights.empty() || leaf.multiply_adds != 0);
      const bool is_node = leaf.is_input || (is_alone && (leaf.path.size() <= level + 1 || (merges_ && !is_layer)));
      drafts.push_back(is_node ? node_of(leaf, level, depth) : scope_of(std::move(group), leaf, level, depth));
    }
    return merges_ ? merge_repeats(merge_runs(std::move(drafts))) : std::move(drafts);
  }

 private:
  // Inputs come first. A node that is named as a scope is, such as "dense/Tensordot", gives that scope's result.
  static std::vector<Leaves> groups_of(const Leaves& leaves, size_t level) {
    std::map<std::string_view, Leaves> scopes;
    for (const Leaf* leaf : leaves) {
      if (leaf->path.size() > level + 1 && !leaf->is_input && !leaf->is_plumbing) scopes[leaf->path[level]];
    }
    std::vector<Leaves> groups;
    for (const Leaf* leaf : leaves) {
      const auto scope = leaf->is_input || leaf->path.size() <= level ? scopes.end() : scopes.find(leaf->path[level]);
      if (scope != scopes.end()) scope->second.push_back(leaf);
      if (scope == scopes.end() && !leaf->is_plumbing) groups.push_back({leaf});
    }
    for (auto& [name, group] : scopes) groups.push_back(std::move(group));
    std::ranges::sort(groups, {}, [](const Leaves& group) {
      const Leaf* last = last_of(group);
      return std::pair(!last->is_input, last);
    });
    return groups;
  }

  static std::string label_of(const Leaf& leaf, size_t begin, size_t end) {
    std::string label = leaf.path[std::min(begin, leaf.path.size() - 1)];
    for (size_t level = begin + 1; level < end; ++level) label += "/" + leaf.path[level];
    return label;
  }

  PartDraft node_of(const Leaf& leaf, size_t level, int64_t depth) const {
    const PartKind kind = leaf.is_input ? PartKind::Input : leaf.bodies.empty() ? PartKind::Node : PartKind::Scope;
    PartDraft draft = draft_of(kind, label_of(leaf, level, leaf.path.size()), {&leaf});
    draft.part.name = leaf.name;
    for (size_t i = 0; depth > 1 && i < leaf.bodies.size(); ++i) {
      PartDraft& body =
          draft.parts.emplace_back(draft_of(PartKind::Scope, leaf.titles[i], pointers_to_leaves(leaf.bodies[i])));
      body.part.name = leaf.name;
      body.parts = parts_of(body.leaves, shared_scopes(body.leaves, 0), depth - 1);
    }
    return draft;
  }

  PartDraft scope_of(Leaves leaves, const Leaf& member, size_t level, int64_t depth) const {
    const size_t inner = shared_scopes(leaves, level + 1);
    PartDraft draft = draft_of(PartKind::Scope, label_of(member, level, inner), std::move(leaves));
    draft.part.name = scope_name(member, inner);
    draft.parts = parts_of(draft.leaves, inner, depth - 1);
    // One line that says what its scope's does.
    if (draft.parts.size() == 1 && draft.parts[0].parts.empty() && draft.parts[0].part.repeats == 1 && merges_)
      draft.parts.clear();
    return draft;
  }

  const bool merges_;
};

Outline finished(PartDraft& draft) {
  for (PartDraft& inner : draft.parts) draft.part.parts.push_back(finished(inner));
  return std::move(draft.part);
}

Outline folded(const std::vector<Leaf>& leaves, const OutlineOptions& options) {
  PartDraft whole = draft_of(PartKind::Scope, {}, pointers_to_leaves(leaves));
  whole.parts = ScopeFolder(options.merges).parts_of(whole.leaves, 0, options.depth);
  return finished(whole);
}

// A fused step is mostly named after its last node, such as an activation, though its time is that of the product.
const std::string& owner_of(const Profile::Step& step) {
  for (const auto& origin : step.origins) {
    for (const char* product : {"MatMul", "Conv", "Einsum"}) {
      if (step.multiply_adds > 0 && origin->op.find(product) != std::string::npos) return origin->name;
    }
  }
  return step.name;
}

void sort_by_time(Outline& outline) {
  std::ranges::stable_sort(outline.parts, std::greater(), &Outline::seconds);
  std::ranges::for_each(outline.parts, sort_by_time);
}

}  // namespace

size_t Outline::line_count() const {
  size_t count = parts.size();
  for (const Outline& part : parts) count += part.line_count();
  return count;
}

Outline outline_of(const Listing& listing, const OutlineOptions& options,
                   const std::function<bool(const Listing::Row&)>& filter,
                   const std::map<const Listing::Row*, double>& seconds) {
  return folded(RowReader{options, filter, seconds}.read(listing, 1), options);
}

Outline outline_of(const Profile& profile, const OutlineOptions& options) {
  std::vector<Leaf> leaves;
  for (const Profile::Step& step : profile.steps) {
    const std::string& name = owner_of(step);
    Leaf& leaf = leaves.emplace_back(Leaf{name, step.op, path_of(name, options), step.result});
    leaf.multiply_adds = step.multiply_adds;
    leaf.seconds = step.seconds;
  }
  Outline outline = folded(leaves, options);
  sort_by_time(outline);
  return outline;
}

}  // namespace tract
