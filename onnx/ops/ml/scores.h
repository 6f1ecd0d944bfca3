#pragma once

#include "onnx/import/import.h"

// What the classifiers and regressors of ai.onnx.ml share.
namespace tract::onnx {

/// The first input as [samples, features]. A vector is one sample.
Term feature_rows(const Import& node);
/// The values of an attribute, as a vector.
Term listed_floats(const Import& node, std::string_view attribute);

enum class PostTransform { None, Softmax, Logistic, SoftmaxZero, Probit };
PostTransform post_transform_of(const Import& node);
/// Of scores [samples, classes].
Term transformed_scores(const Term& scores, PostTransform transform);

/// A classifier's labels: strings or integers.
Tensor class_labels(const Import& node);

}  // namespace tract::onnx
