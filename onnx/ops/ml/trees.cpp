#include <algorithm>
#include <cmath>
#include <set>

#include "onnx/arithmetic/forest.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"
#include "onnx/ops/ml/scores.h"

namespace tract::onnx {
namespace {

// A list of floats, or its twin that holds a tensor.
std::vector<double> listed_reals(const Attrs& attrs, const std::string& name) {
  const std::string twin = name + "_as_tensor";
  return attrs.has(name) || attrs.has(twin) ? attrs.any_tensor({name, twin}).doubles() : std::vector<double>();
}

void require_lengths(size_t wanted, std::initializer_list<size_t> lengths) {
  if (std::ranges::count(lengths, wanted) != std::ssize(lengths))
    fail("the lists that describe its trees differ in length");
}

Ints nan_directions(const Attrs& attrs, size_t count) {
  attrs.ignore({"nodes_hitrates", "nodes_hitrates_as_tensor"});
  const Ints listed = attrs.ints("nodes_missing_value_tracks_true");
  return listed.empty() ? Ints(count) : listed;
}

// In the older ops, splits and leaves share one numbering in each tree. `prefix` starts the names of the votes' lists.
Forest numbered_forest(const Attrs& attrs, const std::string& prefix, int64_t targets) {
  const Ints trees = attrs.ints("nodes_treeids"), ids = attrs.ints("nodes_nodeids"),
             features = attrs.ints("nodes_featureids"), yes = attrs.ints("nodes_truenodeids"),
             no = attrs.ints("nodes_falsenodeids"), nans = nan_directions(attrs, ids.size());
  const std::vector<std::string> modes = attrs.texts("nodes_modes");
  const std::vector<double> thresholds = listed_reals(attrs, "nodes_values"),
                            weights = listed_reals(attrs, prefix + "_weights");
  require_lengths(ids.size(),
                  {trees.size(), features.size(), yes.size(), no.size(), nans.size(), modes.size(), thresholds.size()});

  Forest forest = {.targets = targets};
  std::map<std::pair<int64_t, int64_t>, int64_t> links;
  std::set<int64_t> begun;
  int64_t splits = 0, leaves = 0;
  for (size_t i = 0; i < ids.size(); ++i) {
    const int64_t link = links[{trees[i], ids[i]}] = modes[i] == "LEAF" ? Forest::leaf_link(leaves++) : splits++;
    if (begun.insert(trees[i]).second) forest.roots.push_back(link);
  }
  const auto link_to = [&](int64_t tree, int64_t id) {
    const auto found = links.find({tree, id});
    if (found == links.end()) fail("its tree {} has no node {}", tree, id);
    return found->second;
  };
  constexpr std::string_view kTests[] = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                         "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
  for (size_t i = 0; i < ids.size(); ++i) {
    if (modes[i] == "LEAF") continue;
    const auto* test = std::ranges::find(kTests, modes[i]);
    if (test == std::end(kTests)) fail("tract does not support '{}' in its attribute 'nodes_modes'", modes[i]);
    forest.splits.push_back({Forest::Test(test - kTests), nans[i] != 0, features[i], thresholds[i],
                             link_to(trees[i], yes[i]), link_to(trees[i], no[i])});
  }
  const Ints voting_trees = attrs.ints(prefix + "_treeids"), voters = attrs.ints(prefix + "_nodeids"),
             voted = attrs.ints(prefix + "_ids");
  require_lengths(voters.size(), {voting_trees.size(), voted.size(), weights.size()});
  forest.leaves.resize(leaves);
  for (size_t i = 0; i < voters.size(); ++i) {
    if (const int64_t link = link_to(voting_trees[i], voters[i]); link < 0)
      forest.leaves[~link].push_back({voted[i], weights[i]});
  }
  return forest;
}

Term votes_of(const Import& node, Forest forest, const std::vector<double>& base) {
  const Term votes = feature_rows(node).cast(Type::F64).then(forest_scores(std::move(forest)));
  return base.empty() ? votes : votes + node.constant(Tensor::of<double>({std::ssize(base)}, base));
}

Terms import_tree_regressor(Import& node) {
  using enum Forest::Aggregate;
  Forest forest = numbered_forest(node.attrs, "target", node.attrs.integer("n_targets", 1));
  forest.aggregate =
      std::array{Sum, Average, Min, Max}[node.attrs.choice("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"})];
  const Term scores = votes_of(node, std::move(forest), listed_reals(node.attrs, "base_values"));
  return {transformed_scores(scores, post_transform_of(node)).cast(Type::F32)};
}

Terms import_tree_classifier(Import& node) {
  const Tensor labels = class_labels(node);
  Forest forest = numbered_forest(node.attrs, "class", labels.size());
  std::vector<double> base = listed_reals(node.attrs, "base_values");
  const PostTransform transform = post_transform_of(node);
  const Ints voted = node.attrs.ints("class_ids");
  const auto result = [&](const Term& choice, const Term& scores) {
    return Terms{node.constant(labels).gather(choice), transformed_scores(scores, transform).cast(Type::F32)};
  };
  if (labels.size() != 2 || std::set(voted.begin(), voted.end()).size() != 1) {
    const Term scores = votes_of(node, std::move(forest), base);
    return result(arg_max(scores, 1), scores);
  }
  // With two classes, the trees may score only the second: as a probability if no weight is negative, or as a margin.
  const std::vector<double> weights = listed_reals(node.attrs, "class_weights");
  const bool is_probability = std::ranges::all_of(weights, [](double weight) { return weight >= 0; });
  if (base.size() > 1) base.erase(base.begin(), base.end() - 1);
  const Term score = votes_of(node, std::move(forest), base).at(1, voted[0]);
  const bool complements = is_probability && transform != PostTransform::Logistic;
  return result(score.apply(BinaryFn::Greater, is_probability ? 0.5 : 0).cast(Type::I64),
                stack({complements ? 1 - score : -score, score}, 1));
}

Terms import_tree_ensemble(Import& node) {
  const Attrs& a = node.attrs;
  const Ints features = a.ints("nodes_featureids"), yes = a.ints("nodes_truenodeids"),
             no = a.ints("nodes_falsenodeids"), yes_ends = a.ints("nodes_trueleafs"),
             no_ends = a.ints("nodes_falseleafs"), nans = nan_directions(a, features.size()),
             modes = a.any_tensor({"nodes_modes"}).ints(), voted = a.ints("leaf_targetids");
  const std::vector<double> thresholds = listed_reals(a, "nodes_splits"), weights = listed_reals(a, "leaf_weights");
  require_lengths(features.size(), {yes.size(), no.size(), yes_ends.size(), no_ends.size(), nans.size(), modes.size(),
                                    thresholds.size()});
  require_lengths(voted.size(), {weights.size()});
  const auto numbered = [&](std::string_view name, int64_t usual, int64_t last) {
    if (a.integer(name, usual) < 0 || a.integer(name, usual) > last) a.require(name, usual);
    return a.integer(name, usual);
  };
  Forest forest = {.sets = {{}},
                   .roots = a.ints("tree_roots"),
                   .targets = a.integer("n_targets", 1),
                   .aggregate = Forest::Aggregate(numbered("aggregate_function", 1, 3))};
  for (const double member : listed_reals(a, "membership_values"))  // a NaN ends each set
    std::isnan(member) ? void(forest.sets.emplace_back()) : forest.sets.back().push_back(member);
  for (size_t i = 0, sets = 0; i < features.size(); ++i) {
    if (modes[i] < 0 || modes[i] > int(Forest::Test::Member))
      fail("tract does not support {} in its attribute 'nodes_modes'", modes[i]);
    const auto test = Forest::Test(modes[i]);
    if (test == Forest::Test::Member && sets == forest.sets.size()) fail("it has too few 'membership_values'");
    forest.splits.push_back(
        {test, nans[i] != 0, features[i], test == Forest::Test::Member ? double(sets++) : thresholds[i],
         yes_ends[i] != 0 ? Forest::leaf_link(yes[i]) : yes[i], no_ends[i] != 0 ? Forest::leaf_link(no[i]) : no[i]});
  }
  for (size_t i = 0; i < voted.size(); ++i) forest.leaves.push_back({{voted[i], weights[i]}});
  const Term scores =
      transformed_scores(votes_of(node, std::move(forest), {}), PostTransform(numbered("post_transform", 0, 4)));
  return {scores.cast(node.input(0).type())};
}

}  // namespace

void register_trees(Registry& r) {
  r.add(kMlDomain, "TreeEnsembleRegressor", import_tree_regressor).changes_type();
  r.add(kMlDomain, "TreeEnsembleClassifier", import_tree_classifier).changes_type();
  r.add(kMlDomain, "TreeEnsemble", import_tree_ensemble);
}

}  // namespace tract::onnx
