#include "core/ops/nn/normalise.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"

namespace tract::onnx {
namespace {

// `logs` are [batch, classes, ...], and the node's other inputs are the labels and the classes' weights.
Term negative_log_likelihood(const Import& node, const Term& logs) {
  Term labels = node.input(1);
  std::optional<Term> counts;
  if (node.attrs.has("ignore_index")) {
    counts = labels.cast(Type::I64).apply(BinaryFn::NotEqual, node.attrs.integer("ignore_index"));
    labels = counts->select(labels, 0);
  }
  const auto counted = [&](const Term& values) { return counts ? counts->select(values, 0) : values; };
  const std::optional<Term> by_class = node.optional_input(2);
  const Term weights = by_class ? by_class->gather(labels) : filled(labels.shape(), logs.constant(1));
  const Term losses = counted(-gather_elements(logs, labels.unsqueeze(1), 1).squeeze(1) * weights);
  const size_t reduction = node.attrs.choice("reduction", {"mean", "sum", "none"});
  const auto total = [](const Term& x) { return x.reduce(ReduceFn::Sum, axes_between(0, x.rank()), false); };
  return reduction == 0 ? total(losses) / total(counted(weights)) : reduction == 1 ? total(losses) : losses;
}

Terms import_cross_entropy(Import& node) {
  const Term logs = node.input(0).move_axis(1, -1).then(make_op<ops::Softmax>(true)).move_axis(-1, 1);
  return {negative_log_likelihood(node, logs), logs};
}

}  // namespace

void register_losses(Registry& r) {
  r.add("NegativeLogLikelihoodLoss", [](Import& node) { return Terms{negative_log_likelihood(node, node.input(0))}; });
  r.add("SoftmaxCrossEntropyLoss", import_cross_entropy).keeps_type_in_all();
}

}  // namespace tract::onnx
