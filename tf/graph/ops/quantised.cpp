#include <cmath>

#include "core/ops/array/repeat.h"
#include "core/ops/array/select.h"
#include "core/ops/array/view.h"
#include "core/ops/build.h"
#include "tf/graph/arithmetic/eight_bit.h"
#include "tf/graph/arithmetic/quantise.h"
#include "tf/graph/ops/as_is.h"
#include "tf/graph/ops/layouts.h"

namespace tract::tf {
namespace {

std::optional<int64_t> axis_of(A a) {
  const int64_t axis = a.integer("axis", -1);
  return axis == -1 ? std::nullopt : std::optional(axis);
}

ops::Coding coding_of(A a) {
  return {ops::CodeMode(a.choice("mode", {"MIN_COMBINED", "MIN_FIRST", "SCALED"}, "MIN_COMBINED")),
          a.flag("narrow_range", false), axis_of(a)};
}

OpPtr quantise(A a) {
  const bool to_even = a.choice("round_mode", {"HALF_AWAY_FROM_ZERO", "HALF_TO_EVEN"}, "HALF_AWAY_FROM_ZERO") == 1;
  return ops::quantise(coding_of(a), a.type("T"), to_even, a.real("ensure_minimum_range", 0.01f));
}

OpPtr fake_quantise(A a, bool per_channel, std::optional<std::pair<float, float>> range = {}) {
  return ops::fake_quantise(a.integer("num_bits", 8), a.flag("narrow_range", false), per_channel, range);
}

// (dy, x, perhaps the range). Between the lowest and the highest level the gradient goes to x, and beyond to that end.
Importer fake_quantise_gradient(bool per_channel) {
  return [=](Import& node) {
    using enum ops::BinaryFn;
    const bool has_range = node.inputs.size() > 2;
    const Outlet dy = node.input(0), x = node.input(1);
    const Outlet low = has_range ? node.input(2) : node.constant(Type::F32, node.attrs.real("min", -6));
    const Outlet high = has_range ? node.input(3) : node.constant(Type::F32, node.attrs.real("max", 6));
    const Outlet is_off = ops::binary(node, Equal, low, high);  // as before training, when both are 0
    const auto last_level = [&](double beyond) {
      const Outlet far = node.add(make_op<ops::Fill>(), {ops::shape_of(node, low), node.constant(Type::F32, beyond)});
      const Outlet level = node.add(fake_quantise(node.attrs, per_channel), {far, low, high});
      return node.add(make_op<ops::Select>(), {is_off, far, level});
    };
    const auto share = [&](Outlet mask) { return ops::binary(node, Mul, dy, ops::cast(node, mask, Type::F32)); };
    const Outlet first = last_level(-INFINITY), last = last_level(INFINITY);
    const Outlet is_above_first = ops::binary(node, GreaterEqual, x, first);
    Outlets results = {share(ops::binary(node, LogicalAnd, is_above_first, ops::binary(node, LessEqual, x, last)))};
    if (!has_range) return results;
    const Outlet rows = ops::concat(node, {node.ints({-1}), ops::shape_of(node, low)}, 0);
    for (const Outlet is_beyond : {ops::binary(node, Less, x, first), ops::binary(node, Greater, x, last)}) {
      const Outlet shares = node.add(make_op<ops::Reshape>(), {share(is_beyond), rows});
      results.push_back(ops::reduce(node, ops::ReduceFn::Sum, shares, {0}, false));
    }
    return results;
  };
}

// Each version has its own inputs and defaults.
Outlets import_symmetric_rounding(Import& node) {
  A a = node.attrs;
  const size_t inputs = node.inputs.size();
  const bool to_even = a.choice("round_mode", {"HALF_TO_EVEN", "HALF_UP"}, "HALF_TO_EVEN") == 0;
  return node.add_as_is(
      ops::round_symmetrically({.bits = inputs == 4 ? std::nullopt : std::optional(a.integer("num_bits", 8)),
                                .is_signed = a.flag("signed_input", true),
                                .narrow = a.flag("narrow_range", false),
                                .ties_to_even = to_even,
                                .range_given = a.flag("range_given", inputs == 4),
                                .range = {a.real("input_min", 0), a.real("input_max", 0)},
                                .axis = inputs > 1 ? axis_of(a) : std::nullopt}));
}

Importer pooling(ops::PoolFn fn) {
  return [=](Import& node) {
    const Ints kernel = spatial_entries(node, "ksize", 2);
    return node.add_as_is(ops::quantised_pool(fn, kernel, read_window(node, 2)));
  };
}

void register_eight_bit(Registry& r) {
  r.add("QuantizedMatMul", 6,
        as_is([](A a) { return ops::quantised_matmul(a.flag("transpose_a", false), a.flag("transpose_b", false)); }));
  r.add("QuantizedConv2D", 6, [](Import& node) { return node.add_as_is(ops::quantised_conv(read_window(node, 2))); });
  r.add("QuantizedMul", 6, as_is(ops::quantised_mul));
  r.add("QuantizedAdd", 6, as_is([] { return ops::quantised_add(false); }));
  r.add("QuantizedBiasAdd", 6, as_is([] { return ops::quantised_add(true); }));
  r.add("QuantizedRelu", 3, as_is([] { return ops::quantised_relu(INFINITY); }));
  r.add("QuantizedRelu6", 3, as_is([] { return ops::quantised_relu(6); }));
  r.add("QuantizedMaxPool", 3, pooling(ops::PoolFn::Max));
  r.add("QuantizedAvgPool", 3, pooling(ops::PoolFn::Average));
  r.add("QuantizedConcat", Registry::kAnyInputs, as_is(ops::quantised_concat));
  r.add("QuantizedReshape", 4, [](Import& node) -> Outlets {
    const OpPtr identity = make_op<ops::Identity>();
    return {node.add(make_op<ops::Reshape>(), {node.input(0), node.input(1)}), node.add(identity, {node.input(2)}),
            node.add(identity, {node.input(3)})};
  });
  r.add("RequantizationRange", 3, as_is(ops::used_range));
  r.add("Requantize", 5, as_is(ops::requantise));
  r.add("QuantizeDownAndShrinkRange", 3, as_is(ops::requantise));
}

}  // namespace

void register_quantised(Registry& r) {
  r.add("QuantizeV2", 3, as_is(quantise));
  r.add("Dequantize", 3, as_is([](A a) { return ops::dequantise(coding_of(a), a.type("dtype", Type::F32)); }));
  r.add("FakeQuantWithMinMaxArgs", 1,
        as_is([](A a) { return fake_quantise(a, false, std::pair(a.real("min", -6), a.real("max", 6))); }));
  r.add("FakeQuantWithMinMaxVars", 3, as_is([](A a) { return fake_quantise(a, false); }));
  r.add("FakeQuantWithMinMaxVarsPerChannel", 3, as_is([](A a) { return fake_quantise(a, true); }));
  r.add("FakeQuantWithMinMaxArgsGradient", 2, fake_quantise_gradient(false));
  r.add("FakeQuantWithMinMaxVarsGradient", 4, fake_quantise_gradient(false));
  r.add("FakeQuantWithMinMaxVarsPerChannelGradient", 4, fake_quantise_gradient(true));
  r.add("QuantizeAndDequantize", 1, import_symmetric_rounding);
  r.add("QuantizeAndDequantizeV2", 3, import_symmetric_rounding);
  r.add("QuantizeAndDequantizeV3", 4, import_symmetric_rounding);
  r.add("QuantizeAndDequantizeV4", 3, import_symmetric_rounding);
  register_eight_bit(r);
}

}  // namespace tract::tf
