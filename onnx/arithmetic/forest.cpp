#include "onnx/arithmetic/forest.h"

#include <algorithm>
#include <cmath>

#include "core/ops/define.h"

namespace tract::onnx {
namespace {

void require_whole_trees(const Forest& forest) {
  Ints parents(forest.splits.size());
  const auto check = [&](int64_t link) {
    if (link >= std::ssize(forest.splits) || ~link >= std::ssize(forest.leaves))
      fail("a tree leads to a node that it lacks");
  };
  std::ranges::for_each(forest.roots, check);
  for (const Forest::Split& split : forest.splits) {
    if (split.feature < 0 || split.feature > INT32_MAX) fail("a tree tests the feature {}", split.feature);
    for (const int64_t link : {split.if_true, split.if_false}) {
      check(link);
      if (link >= 0) ++parents[link];
    }
  }
  Ints ordered;
  for (int64_t i = 0; i < std::ssize(parents); ++i) {
    if (parents[i] == 0) ordered.push_back(i);
  }
  for (size_t next = 0; next < ordered.size(); ++next) {
    const Forest::Split& split = forest.splits[ordered[next]];
    for (const int64_t link : {split.if_true, split.if_false}) {
      if (link >= 0 && --parents[link] == 0) ordered.push_back(link);
    }
  }
  if (ordered.size() != parents.size()) fail("one of its trees has a cycle");
  for (const auto& votes : forest.leaves) {
    for (const Forest::Vote& vote : votes) {
      if (vote.target < 0 || vote.target >= forest.targets)
        fail("a leaf votes for target {} of {}", vote.target, forest.targets);
    }
  }
}

bool passes(const Forest& forest, const Forest::Split& split, double x) {
  using enum Forest::Test;
  if (split.takes_nan && std::isnan(x)) return true;
  switch (split.test) {
    case LessEqual: return x <= split.threshold;
    case Less: return x < split.threshold;
    case GreaterEqual: return x >= split.threshold;
    case Greater: return x > split.threshold;
    case Equal: return x == split.threshold;
    case NotEqual: return x != split.threshold;
    case Member: break;
  }
  return std::ranges::count(forest.sets[size_t(split.threshold)], x) > 0;
}

// Tree by tree, so that each stays in the cache for all the samples.
void score_samples(const Forest& forest, const Tensor& x, Tensor& y) {
  using enum Forest::Aggregate;
  const std::span<double> scores = y.mutable_values<double>();
  const bool adds = forest.aggregate == Sum || forest.aggregate == Average;
  std::ranges::fill(scores, adds ? 0. : NAN);
  const double* features = x.values<double>().data();
  const int64_t samples = x.dim(0), width = x.dim(1);
  for (const int64_t root : forest.roots) {
    for (int64_t sample = 0; sample < samples; ++sample) {
      int64_t link = root;
      while (link >= 0) {
        const Forest::Split& split = forest.splits[link];
        link = passes(forest, split, features[sample * width + split.feature]) ? split.if_true : split.if_false;
      }
      for (const auto& [target, weight] : forest.leaves[~link]) {
        double& score = scores[sample * forest.targets + target];
        score = adds ? score + weight : forest.aggregate == Min ? std::fmin(score, weight) : std::fmax(score, weight);
      }
    }
  }
  for (double& score : scores) {
    if (forest.aggregate == Average) score /= double(forest.roots.size());
    if (!adds && std::isnan(score)) score = 0;  // no leaf voted for it
  }
}

class ForestScores : public Op {
 public:
  explicit ForestScores(Forest forest) : forest_(std::move(forest)) {
    require_whole_trees(forest_);
    for (const Forest::Split& split : forest_.splits) features_ = std::max(features_, split.feature + 1);
  }

  std::string name() const override { return "TreeEnsemble"; }
  // Two ensembles are one only if they are the same object.
  Attributes attributes() const override {
    return {{"trees", forest_.roots.size()},
            {"splits", forest_.splits.size()},
            {"identity", AttributeValue(reinterpret_cast<intptr_t>(this)).hidden()}};
  }

  void rules(Solver& s, Ports in, Ports out) const override {
    ops::expect(s, in[0], Type::F64, {Dim(), Dim()});
    ops::expect(s, out[0], Type::F64, {Dim(), forest_.targets});
    s.equals(out[0].shape[0], in[0].shape[0]);
    if (in[0]->dim(1).is_at_most(features_ - 1))
      fail("it needs {} features and gets {}", features_, in[0]->to_string());
  }

  AxisMap axis_map(size_t /*input*/, const Facts& /*in*/, const Facts& /*out*/) const override { return {0, kMixed}; }

  void eval(const Tensors& in, Tensors& out) const override {
    if (in[0].dim(1) < features_) fail("it needs {} features and gets {}", features_, in[0].dim(1));
    score_samples(forest_, in[0], out[0]);
  }

 private:
  Forest forest_;
  int64_t features_ = 0;
};

}  // namespace

OpPtr forest_scores(Forest forest) { return make_op<ForestScores>(std::move(forest)); }

}  // namespace tract::onnx
