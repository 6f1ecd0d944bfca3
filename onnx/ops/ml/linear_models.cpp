#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"
#include "onnx/ops/ml/scores.h"

namespace tract::onnx {
namespace {

Term linear_scores(const Import& node, int64_t targets) {
  const Term weights = listed_floats(node, "coefficients").reshape({targets, -1});
  const Term scores = feature_rows(node).cast(Type::F32).matmul(weights, true);
  return node.attrs.reals("intercepts").empty() ? scores : scores + listed_floats(node, "intercepts");
}

Terms import_linear_regressor(Import& node) {
  return {transformed_scores(linear_scores(node, node.attrs.integer("targets", 1)), post_transform_of(node))};
}

Terms import_linear_classifier(Import& node) {
  node.attrs.ignore({"multi_class"});  // how it was trained
  const Tensor labels = class_labels(node);
  const auto intercepts = std::ssize(node.attrs.reals("intercepts"));
  Term scores = linear_scores(node, intercepts > 0 ? intercepts : labels.size());
  if (intercepts == 1 && labels.size() == 2) scores = concat({-scores, scores}, 1);
  return {node.constant(labels).gather(arg_max(scores, 1)), transformed_scores(scores, post_transform_of(node))};
}

// tract has no maps, so the scores stay a matrix, with a column for each label.
Terms import_zip_map(Import& node) {
  class_labels(node);
  return {feature_rows(node)};
}

}  // namespace

void register_linear_models(Registry& r) {
  r.add(kMlDomain, "LinearRegressor", import_linear_regressor).changes_type();
  r.add(kMlDomain, "LinearClassifier", import_linear_classifier).changes_type();
  r.add(kMlDomain, "ZipMap", import_zip_map)
      .limited_to("gives a matrix with a column for each label, in place of maps");
}

}  // namespace tract::onnx
