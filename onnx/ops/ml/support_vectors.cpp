#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"
#include "onnx/ops/ml/scores.h"

namespace tract::onnx {
namespace {

using enum BinaryFn;
using enum UnaryFn;

// Between each sample and each of `count` vectors, which that attribute lists.
Term kernel_values(const Import& node, std::string_view attribute, int64_t count, bool is_linear = false) {
  const size_t kind = node.attrs.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
  std::vector<float> parameters = node.attrs.reals("kernel_params");
  parameters.resize(3);
  const float gamma = parameters[0], offset = parameters[1], degree = parameters[2];
  const Term x = feature_rows(node).cast(Type::F32), vectors = listed_floats(node, attribute).reshape({count, -1});
  if (is_linear || kind == 0) return x.matmul(vectors, true);
  if (kind == 2)
    return (x.unsqueeze(1).apply(SquaredDifference, vectors).reduce(ReduceFn::Sum, {2}, false) * -gamma).apply(Exp);
  const Term affine = x.matmul(vectors, true) * gamma + offset;
  return kind == 1 ? affine.apply(Pow, degree) : affine.apply(Tanh);
}

Terms import_svm_regressor(Import& node) {
  node.attrs.choice("post_transform", {"NONE"});
  node.attrs.ignore({"support_vectors"});  // a linear one has none
  const int64_t count = node.attrs.integer("n_supports", 0);
  const Term sums =
      count == 0
          ? kernel_values(node, "coefficients", 1, true)
          : kernel_values(node, "support_vectors", count).matmul(listed_floats(node, "coefficients").unsqueeze(1));
  const Term y = sums + listed_floats(node, "rho");
  return {node.attrs.flag("one_class") ? y.apply(Greater, 0).select(y.constant(1), -1) : y};
}

// Each pair of classes has a score, and gives a vote to one of the two.
Terms import_svm_classifier(Import& node) {
  constexpr int64_t kMaxClasses = 256;
  if (!node.attrs.reals("prob_a").empty() || !node.attrs.reals("prob_b").empty())
    fail("tract does not support its attribute 'prob_a'");
  node.attrs.choice("post_transform", {"NONE"});
  const Tensor labels = class_labels(node);
  const int64_t classes = labels.size();
  Ints starts = {0};
  for (const int64_t count : node.attrs.ints("vectors_per_class"))
    starts.push_back((Dim(starts.back()) + count).integer().value());
  if (classes < 2 || classes > kMaxClasses || std::ssize(starts) != classes + 1)
    fail("it needs from 2 to {} classes, each with its 'vectors_per_class'", kMaxClasses);
  const Term kernels = kernel_values(node, "support_vectors", starts.back());
  const Term coefficients = listed_floats(node, "coefficients").reshape({classes - 1, starts.back()});
  // For each class, its vectors' share in the score against each other class.
  Terms shares;
  for (int64_t i = 0; i < classes; ++i)
    shares.push_back(
        kernels.slice(1, starts[i], starts[i + 1]).matmul(coefficients.slice(1, starts[i], starts[i + 1]), true));
  Ints firsts, seconds, of_first, of_second;
  for (int64_t i = 0; i < classes; ++i) {
    for (int64_t j = i + 1; j < classes; ++j) {
      firsts.push_back(i);
      seconds.push_back(j);
      of_first.push_back(i * (classes - 1) + j - 1);
      of_second.push_back(j * (classes - 1) + i);
    }
  }
  const Term all = concat(shares, 1);
  const Term scores =
      all.gather(node.ints(of_first), 1) + all.gather(node.ints(of_second), 1) + listed_floats(node, "rho");
  const Term winners = scores.apply(Greater, 0).select(node.ints(firsts), node.ints(seconds));
  const Term votes = winners.unsqueeze(2)
                         .apply(Equal, node.ints(axes_between(0, classes)))
                         .cast(Type::I32)
                         .reduce(ReduceFn::Sum, {1}, false);
  return {node.constant(labels).gather(arg_max(votes, 1)), classes == 2 ? concat({-scores, scores}, 1) : scores};
}

}  // namespace

void register_support_vectors(Registry& r) {
  r.add(kMlDomain, "SVMRegressor", import_svm_regressor).changes_type().limited_to("no `post_transform`");
  r.add(kMlDomain, "SVMClassifier", import_svm_classifier)
      .changes_type()
      .limited_to("with support vectors; no probabilities or `post_transform`");
}

}  // namespace tract::onnx
