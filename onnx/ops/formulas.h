#pragma once

#include "core/base/function_ref.h"
#include "onnx/import/import.h"

// What the importers of several families share.
namespace tract::onnx {

/// A function of each element, such as "Elu" or "HardSigmoid". A parameter that is not given has the op's default.
Term activation(std::string_view name, const Term& x, std::optional<float> alpha, std::optional<float> beta);
/// As the node's opset and attribute `axis` define it.
Term softmax(const Import& node, const Term& x, int64_t opset, bool is_logarithm = false);
/// NumPy's, in which an operand may be a vector. `multiply` takes two of rank 2 or more.
Term matrix_product(const Term& a, const Term& b, FunctionRef<Term(const Term&, const Term&)> multiply);
Term matrix_product(const Term& a, const Term& b);
/// Over the last axis. `scale` and `offset` are vectors.
Term layer_norm(const Term& x, const Term& scale, const std::optional<Term>& offset, float epsilon, bool centres);

/// With the axes before `axis` as rows, and the others as columns.
Term flattened(const Term& x, int axis);
Term filled(const Term& shape, const Term& scalar);
/// A negative index counts from the end of `size`, which is of i64.
Term wrapped_indices(const Term& indices, const Term& size);
/// `x` at those positions of one axis, and at its own on the others.
Term gather_elements(const Term& x, const Term& indices, int64_t axis);
/// The position of the first greatest element.
Term arg_max(const Term& x, int64_t axis);
/// `margins` has the amounts before and after each axis in turn.
Term padded(const Term& x, const std::vector<Operand>& margins, double value = 0);
/// The value for each key, which is an integer, a float or a string.
Term look_up(const Term& x, const Tensor& keys, const Tensor& values, const Tensor& otherwise);

}  // namespace tract::onnx
