#include "core/control/list_arithmetic.h"
#include "core/ops/array/select.h"
#include "core/ops/build.h"
#include "core/ops/math/equality.h"
#include "tf/graph/importer.h"
#include "tf/graph/ops/layouts.h"

namespace tract::tf {
namespace {

using ops::BinaryFn;
using ops::UnaryFn;

// A function is TensorFlow's op of the same name, unless TensorFlow has none or its op has attributes.
void register_unary(Registry& r) {
  using enum UnaryFn;
  for (const UnaryFn fn : ops::kUnaryFns) {
    const bool is_ours_alone = fn == Swish || fn == HardSwish || fn == Gelu || fn == GeluTanh;
    if (!is_ours_alone && fn != LeakyRelu) r.add(ops::function_name(row_of(fn)), 1, make_op<ops::Unary>(fn));
  }
  r.add("Inv", 1, make_op<ops::Unary>(Reciprocal));
  r.add("Rint", 1, make_op<ops::Unary>(Round));
  r.add("LeakyRelu", 1,
        [](Import& node) { return node.add_as_is(make_op<ops::Unary>(LeakyRelu, node.attrs.real("alpha", 0.2f))); });
  r.add("Cast", 1, [](Import& node) {
     const Type to = node.attrs.type("DstT");
     if (node.attrs.flag("Truncate", false) && (is_float(to) || is_complex(to))) {
       fail("its attribute 'Truncate' is set, which tract does not support");
     }
     return node.add_as_is(make_op<ops::Cast>(to));
   }).limits = "no `Truncate` to a float type";
}

Importer equality(BinaryFn fn) {
  return [=](Import& node) {
    const bool is_strict = node.attrs.flag("incompatible_shape_error", true) ||
                           ops::do_broadcast(node.fact(node.input(0)), node.fact(node.input(1))).value_or(false);
    return node.add_all(is_strict ? make_op<ops::Binary>(fn) : make_op<ops::LenientEquality>(fn), node.inputs);
  };
}

void register_binary(Registry& r) {
  using enum BinaryFn;
  for (const BinaryFn fn : ops::kBinaryFns) {
    if (fn != Prelu && fn != Equal && fn != NotEqual)
      r.add(ops::function_name(row_of(fn)), 2, make_op<ops::Binary>(fn));
  }
  r.add("AddV2", 2, make_op<ops::Binary>(Add));
  r.add("RealDiv", 2, make_op<ops::Binary>(Div));
  r.add("Mod", 2, make_op<ops::Binary>(TruncateMod));
  r.add("Equal", 2, equality(Equal));
  r.add("NotEqual", 2, equality(NotEqual));
}

Outlets import_bias_add(Import& node) {
  const OpPtr add = make_op<ops::Binary>(BinaryFn::Add, ops::Operands::Bias);
  if (!is_channels_first(node)) return node.add_all(add, node.inputs);
  // The rank is not known yet, so the graph itself works out the bias's shape [channels, 1, 1...].
  return {ops::binary(node, BinaryFn::Add, node.input(0), ops::along_second_axis(node, node.input(1), node.input(0)))};
}

Outlets import_add_n(Import& node) {
  const bool adds_lists = node.attrs.type("T", Type::F32) == Type::Variant;
  const OpPtr add = adds_lists ? ops::list_sum() : make_op<ops::Binary>(BinaryFn::Add, ops::Operands::SameShape);
  Outlet sum = node.input(0);
  for (size_t i = 1; i < node.inputs.size(); ++i) sum = node.add(add, {sum, node.input(i)});
  return {sum};
}

Outlets import_clip(Import& node) {
  const Outlet capped = ops::binary(node, BinaryFn::Minimum, node.input(0), node.input(2));
  return {ops::binary(node, BinaryFn::Maximum, capped, node.input(1))};
}

}  // namespace

void register_elementwise(Registry& r) {
  register_unary(r);
  register_binary(r);
  r.add("BiasAdd", 2, import_bias_add);
  r.add("BiasAddV1", 2, import_bias_add);
  r.add("AddN", Registry::kAnyInputs, import_add_n);
  r.add("ClipByValue", 3, import_clip);
  r.add("Select", 3, make_op<ops::Select>(true));
  r.add("SelectV2", 3, make_op<ops::Select>());
}

}  // namespace tract::tf
