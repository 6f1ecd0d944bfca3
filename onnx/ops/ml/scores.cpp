#include "onnx/ops/ml/scores.h"

#include <cmath>

#include "core/ops/nn/normalise.h"

namespace tract::onnx {

Term feature_rows(const Import& node) {
  const Term x = node.input(0);
  return x.rank() == 1 ? x.unsqueeze(0) : x;
}

Term listed_floats(const Import& node, std::string_view attribute) {
  return node.constant(node.attrs.any_tensor({attribute}));
}

PostTransform post_transform_of(const Import& node) {
  return PostTransform(node.attrs.choice("post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}));
}

Term transformed_scores(const Term& scores, PostTransform transform) {
  switch (transform) {
    case PostTransform::None: break;
    case PostTransform::Softmax: return scores.then(make_op<ops::Softmax>());
    case PostTransform::Logistic: return scores.apply(UnaryFn::Sigmoid);
    case PostTransform::SoftmaxZero:
      return scores.apply(UnaryFn::Abs)
          .apply(BinaryFn::Greater, 1e-7)
          .select(scores, -INFINITY)
          .then(make_op<ops::Softmax>());
    case PostTransform::Probit: return scores.apply(UnaryFn::Ndtri);
  }
  return scores;
}

Tensor class_labels(const Import& node) {
  return node.attrs.any_tensor({"classlabels_strings", "classlabels_ints", "classlabels_int64s"});
}

}  // namespace tract::onnx
