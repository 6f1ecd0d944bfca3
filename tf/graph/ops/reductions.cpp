// Reductions, softmax and matrix products.
#include "core/ops/build.h"
#include "core/ops/math/einsum.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/normalise.h"
#include "tf/graph/ops/as_is.h"

namespace tract::tf {
namespace {

Importer arg_extreme(bool greatest) {
  return [=](Import& node) {
    return node.add_as_is(make_op<ops::ArgExtreme>(greatest, index_type(node.attrs, "output_type", Type::I64)));
  };
}

Outlets import_matmul(Import& node) {
  const bool transpose_a = node.attrs.flag("transpose_a", false), transpose_b = node.attrs.flag("transpose_b", false);
  return node.add_all(make_op<ops::MatMul>(transpose_a, transpose_b, true), node.inputs);
}

Outlets import_batch_matmul(Import& node) {
  const bool adjoint[] = {node.attrs.flag("adj_x", false), node.attrs.flag("adj_y", false)};
  const bool converts = node.attrs.has("Tout");
  const Type type = node.attrs.type(converts ? "Tout" : "T", Type::F32);
  Outlets operands = node.inputs;
  for (const size_t i : {0, 1}) {
    if (converts) operands[i] = ops::cast(node, operands[i], type);
    if (adjoint[i] && is_complex(type)) operands[i] = ops::unary(node, ops::UnaryFn::Conj, operands[i]);
  }
  return node.add_all(make_op<ops::MatMul>(adjoint[0], adjoint[1]), operands);
}

}  // namespace

void register_reductions(Registry& r) {
  using enum ops::ReduceFn;
  for (const auto& [op, fn] : {std::pair{"Sum", Sum},
                               {"Mean", Mean},
                               {"Prod", Prod},
                               {"Max", Max},
                               {"Min", Min},
                               {"All", All},
                               {"Any", Any}}) {
    r.add(op, 2, [fn = fn](Import& node) {
      return node.add_as_is(make_op<ops::Reduce>(fn, node.attrs.flag("keep_dims", false)));
    });
  }
  r.add("ArgMax", 2, arg_extreme(true));
  r.add("ArgMin", 2, arg_extreme(false));
  r.add("Softmax", 1, make_op<ops::Softmax>());
  r.add("LogSoftmax", 1, make_op<ops::Softmax>(true));
  r.add("MatMul", 2, import_matmul);
  r.add("Einsum", Registry::kAnyInputs,
        [](Import& node) { return node.add_as_is(make_op<ops::Einsum>(node.attrs.text("equation"))); });
  for (const char* op : {"BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}) r.add(op, 2, import_batch_matmul);
}

}  // namespace tract::tf
