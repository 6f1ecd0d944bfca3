#include <algorithm>
#include <cmath>

#include "core/ops/array/gather.h"
#include "core/ops/array/join.h"
#include "core/ops/array/layout.h"
#include "core/ops/array/pad.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/select.h"
#include "core/ops/array/shape.h"
#include "core/ops/array/slice.h"
#include "core/ops/array/view.h"
#include "core/ops/deferred.h"
#include "core/ops/math/einsum.h"
#include "core/ops/math/equality.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/normalise.h"
#include "core/ops/nn/pool.h"
#include "core/ops/state/random.h"
#include "core/passes/declutter/rewrites.h"
#include "core/passes/idioms/idioms.h"
#include "test/core/passes/sketch.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"

using namespace tract;
using namespace tract::test;
using enum ops::BinaryFn;
using enum ops::UnaryFn;
using enum ops::ReduceFn;

namespace {

const Dim kN = Dim::symbol("N"), kS = Dim::symbol("S");

/// `build` makes a graph on which the rewrite fires and which ends up as `result`, or else its near miss.
struct Example {
  std::string rewrite, result;
  Term (*build)(Sketch& s, bool miss);
};

Term shape_of(Term x) { return x.sketch->add<ops::ShapeOf>({x}); }

Term uniform_like(Term x) {
  return x.sketch->wrap(x.sketch->builder.add(ops::random(ops::Distribution::Uniform, Type::F32, {}), {shape_of(x)}));
}

Term max_pool(Term x, const Ints& kernel) {
  return x.sketch->add<ops::Pool>({x}, ops::PoolFn::Max, kernel, ops::Window::plain(kernel.size()));
}

// As TensorFlow dilates by 3, with margins that make the length a whole number of blocks.
Term through_batch(Term x, int64_t before, int64_t crop, Term (*inner)(Term)) {
  Sketch& s = *x.sketch;
  const Dim spare = (-before - x.fact().dim(1)) % 3;
  const auto margins = [&](int64_t front) { return ops::dims_constant(s.builder, {front, spare}, {1, 2}); };
  const Term blocks = s.add<ops::SpaceToBatch>({x, s.ints({3}), margins(before)});
  return s.add<ops::BatchToSpace>({inner(blocks), s.ints({3}), margins(crop)});
}

Term inverse_deviation(Term x, Term mean, int64_t axis) {
  return apply(Rsqrt, reduce(Mean, apply(SquaredDifference, x, mean), {axis}) + 0.001);
}

const std::vector<Example> kNormalisation = {
    {"drop_identity", "Exp",
     [](Sketch& s, bool miss) { return apply(Exp, s.add<ops::Cast>({s.input({3})}, miss ? Type::F64 : Type::F32)); }},
    {"expand_deferred", "Max",
     [](Sketch& s, bool miss) {
       const ops::Deferred::Expansion last_axis = [](Builder& b, const Outlets& in) {
         const std::optional<int> rank = b.fact(in[0]).rank();
         if (!rank) throw ops::NotYetKnown("its rank is not known");
         return Outlets{ops::reduce(b, Max, in[0], {*rank - 1}, false)};
       };
       const Term x =
           s.input(miss ? Fact(Type::F32, std::nullopt) : Fact(Type::F32, Dims{2, 3}), random_tensor({2, 3}, 1));
       return s.add<ops::Deferred>({x}, ops::Deferred::Description{.name = "LastMax", .outputs_of_input_type = 1},
                                   last_axis);
     }},
    {"fold_constants", "Sub",
     [](Sketch& s, bool miss) {
       return s.input({3}) - s.add<ops::Fill>({s.ints({miss ? 5000 : 2, 3}), s.scalar(2)});
     }},
    {"fold_symbolic_shapes", "",
     [](Sketch& s, bool miss) {
       const Term x = s.input(Fact(Type::F32, Dims{miss ? Dim() : kN, 3}), random_tensor({2, 3}, 1));
       return shape_of(x) * s.ints({2});
     }},
    {"drop_idle_copy", "",
     [](Sketch& s, bool miss) {
       return s.add<ops::StridedSlice>({s.input({kN, 3}), s.ints({0}), s.ints({0}), s.ints({miss ? -1 : 1})},
                                       ops::StridedSlice::Masks{1, 1});
     }},
    {"drop_rejoin", "",
     [](Sketch& s, bool miss) {
       const Outlets rows = s.builder.add_all(make_op<ops::Unpack>(0, 3), {s.input({3, 3})});
       return s.add<ops::Pack>(rows, miss ? 1 : -2);
     }},
    {"drop_decided_select", "",
     [](Sketch& s, bool miss) {
       const Outlet always = s.builder.constant(Tensor::filled(Type::Bool, {miss ? 2 : 1, 3}, 1));
       return s.add<ops::Select>({always, s.input({1, 3}), s.input({3})});
     }},
    {"detach_fill", "",
     [](Sketch& s, bool miss) {
       return s.add<ops::FillLike>({s.input({miss ? kN : 2, 3})}, true);
     }},
    {"gather_before_fill", "Add",
     [](Sketch& s, bool miss) {
       const Term x = s.input({kN, kS, 3}), one = s.wrap(s.builder.constant(Type::I32, 1));
       const Term indices = s.add<ops::Fill>({s.wrap(ops::dims_constant(s.builder, {kN, kS}, {2})), one});
       const Term axis = s.wrap(s.builder.constant(Type::I32, miss));
       const Term rows = s.add<ops::Gather>({s.weights({3, 3}), indices, axis}, 0);
       return miss ? rows : x + rows;
     }},
    {"compute_before_fill", "Shape Fill",
     [](Sketch& s, bool miss) {
       const Term shape = shape_of(s.input(Fact(Type::F32, Dims(2)), random_tensor({2, 3}, 1)));
       return apply(Exp,
                    miss ? s.add<ops::BroadcastTo>({s.weights({3}), shape}) : s.add<ops::Fill>({shape, s.scalar(2)}));
     }},
    {"drop_leniency", "Equal",
     [](Sketch& s, bool miss) {
       return s.add<ops::LenientEquality>({s.input({kN, 3}), s.input({miss ? 2 : 3})}, Equal);
     }},
    {"drop_unit_batch", "MatMul",
     [](Sketch& s, bool miss) {
       return matmul(s.input(miss ? Dims{2, 3} : Dims{kN, 2, 3}), s.weights({1, 3, 4}));
     }},
    {"drop_broadcast", "Sub",
     [](Sketch& s, bool miss) {
       const Term x = s.input({kN, 3});
       return (miss ? s.input({3}) : x) - s.add<ops::Fill>({shape_of(x), s.scalar(2)});
     }},
    {"drop_checks", "",
     [](Sketch& s, bool miss) {
       const Term x = s.input({6}), shape = s.input(Fact(Type::I32, Dims{2}), ints({2}, {2, 3}));
       return s.add<ops::Ensure>({miss ? s.add<ops::Reshape>({x, shape}) : x}, Fact({}, miss ? Dims{2, 3} : Dims{6}));
     }},
    {"merge_twins", "Mul Atan2",
     [](Sketch& s, bool miss) {
       const Term a = s.input({3}), b = s.input({3});
       return miss ? apply(Atan2, a - b, b - a) : apply(Atan2, a * b, b * a);
     }},
    {"drop_neutral_operand", "",
     [](Sketch& s, bool miss) {
       return s.input({1, 3}) * s.weights({miss ? 2 : 1, 3}, 1, 1);
     }},
    {"drop_double_negation", "", [](Sketch& s, bool miss) { return -apply(miss ? Abs : Neg, s.input({3})); }},
    {"drop_repeated_function", "Relu6",
     [](Sketch& s, bool miss) { return apply(miss ? Relu6 : Relu, apply(miss ? Relu : Relu6, s.input({9}))); }},
    {"recognise_square", "Square", [](Sketch& s, bool miss) { return apply(Pow, s.input({9}), miss ? 3 : 2); }},
    {"recognise_squared_difference", "SquaredDifference",
     [](Sketch& s, bool miss) {
       const Term difference = s.input({3}) - s.input({3});
       return apply(Square, miss ? s.fetch(difference) : difference);
     }},
    {"tidy_constant_operand", "Mul",
     [](Sketch& s, bool miss) {
       return s.input({2, 3}) * s.weights(miss ? Shape{1, 1, 3} : Shape{1, 3});
     }},

    {"merge_reshapes", "Reshape",
     [](Sketch& s, bool miss) {
       const Term flat = reshape(s.input({kN, 2, 3}), {-1, 6});
       return reshape(miss ? s.add<ops::Pad>({flat, s.ints({0, 0, 3, 3}, {2, 2})}) : flat, {-1, 3, 2});
     }},
    {"simplify_target_shape", "Reshape",
     [](Sketch& s, bool miss) {
       return reshape(s.input({kN, miss ? kS : 4, 2, 3}), {kN, miss ? kS : 4, 6});
     }},
    {"merge_reshape_into_reduction", "Sum",
     [](Sketch& s, bool miss) {
       return expand(reduce(Sum, s.input({3, 3, 3}), {1}, false), miss ? 2 : 1);
     }},
    {"sink_reshape", "Add Reshape",
     [](Sketch& s, bool miss) {
       return reshape(s.input({kN, 6}), {-1, 2, 3}) + s.weights({2, miss ? 1 : 3});
     }},
    {"sink_reshape_past_rows", "MatMul Add Relu",
     [](Sketch& s, bool miss) {
       const Term rows = reshape(s.input({kN, kS, 4}), {-1, miss ? 2 : 4});
       const Term y = matmul(rows, s.weights({miss ? 2 : 4, miss ? 3 : 6}));
       return apply(Relu, reshape(y, {kN, kS, 6}) + s.weights({6}));
     }},
    {"sink_reshape_past_pad", "Pad",
     [](Sketch& s, bool miss) {
       const Term padded = pad(reshape(s.input({2, 5, 1}), {2, 1, 5}), {0, 0, miss, 0, 2, 1});
       return reshape(padded, {2, -1, 1});
     }},

    {"merge_transposes", "",
     [](Sketch& s, bool miss) {
       const Term turned = transpose(s.input({3, 3, 3}), {1, 2, 0});
       return transpose(miss ? s.add<ops::Softmax>({turned}) : turned, {2, 0, 1});
     }},
    {"drop_idle_transpose", "Reshape",
     [](Sketch& s, bool miss) {
       return transpose(s.input({2, miss ? 3 : 1, 3}), {0, 2, 1});
     }},
    {"merge_transpose_into_product", "MatMul",
     [](Sketch& s, bool miss) {
       return matmul(transpose(s.input({3, 3, 3}), miss ? Ints{1, 0, 2} : Ints{0, 2, 1}), s.input({3, 3, 3}));
     }},
    {"sink_transpose", "Sub",
     [](Sketch& s, bool miss) {
       const Term other = miss ? s.input({3, 3}) : s.weights({3, 3});
       return transpose(transpose(s.input({3, 3, 3}), {1, 2, 0}) - other, {2, 0, 1});
     }},
    {"sink_transpose_past_concat", "Concat Transpose",
     [](Sketch& s, bool miss) {
       const Term a = transpose(s.input({3, 3, 3}), {1, 2, 0});
       const Term b = transpose(s.input({3, 3, 3}), miss ? Ints{2, 0, 1} : Ints{1, 2, 0});
       return s.wrap(ops::concat(s.builder, {a, b}, -1));
     }},
    {"sink_transpose_past_pad", "Pad Transpose",
     [](Sketch& s, bool miss) {
       const Term turned = transpose(s.input({3, 3, 3}), {1, 2, 0});
       return pad(miss ? s.fetch(turned) : turned, {1, 0, 0, 2, 0, 0});
     }},
    {"sink_transpose_past_reduction", "Max Transpose",
     [](Sketch& s, bool miss) {
       const Term turned = transpose(s.input({2, 3, 4, 5}), {3, 1, 2, 0});
       return reduce(Max, miss ? s.fetch(turned) : turned, {1}, false);
     }},
    {"sink_transpose_past_slice", "StridedSlice",
     [](Sketch& s, bool miss) {
       const Term turned = transpose(s.input({3, 4, 5}), {1, 2, 0});
       return transpose(s.wrap(ops::slice(s.builder, miss ? s.fetch(turned) : turned, 1, 1, 4)), {2, 0, 1});
     }},
    {"sink_transpose_past_split", "Split",
     [](Sketch& s, bool miss) {
       const Term turned = transpose(s.input({3, 4, 6}), {1, 2, 0});
       const Outlet axis = s.builder.constant(Type::I32, 1);
       const Outlets halves = s.builder.add_all(make_op<ops::Split>(2), {miss ? s.fetch(turned) : turned, axis});
       s.fetch(transpose(s.wrap(halves[0]), {2, 0, 1}));
       return transpose(s.wrap(halves[1]), {2, 0, 1});
     }},
    {"cancel_transposes_around", "Transpose Sub",
     [](Sketch& s, bool miss) {
       const Term turned = transpose(s.input({3, 3, 3}), {1, 2, 0});
       return transpose(turned - s.input({3, 3, 3}), miss ? Ints{1, 0, 2} : Ints{2, 0, 1});
     }},
    {"merge_transpose_chain", "Reshape Transpose",
     [](Sketch& s, bool miss) {
       const Term turned = transpose(s.input({5, 6, 7}), {1, 2, 0});
       return transpose(reshape(turned, miss ? Dims{5, 2, 3, 7} : Dims{2, 3, 7, 5}), {1, 3, 0, 2});
     }},

    {"merge_concatenations", "Concat",
     [](Sketch& s, bool miss) {
       const Outlet inner = ops::concat(s.builder, {s.input({2, 2}), s.input({2, 2})}, miss ? 0 : 1);
       return s.wrap(ops::concat(s.builder, {s.input({miss ? 4 : 2, 3}), inner}, -1));
     }},
    {"share_activation", "Relu MaxPool Concat Relu",
     [](Sketch& s, bool miss) {
       const Term pooled = max_pool(apply(miss ? Tanh : Relu, s.input({1, 3, 2})), {2});
       const Term a = apply(Relu, s.input({1, 2, 2})), b = apply(Relu, s.input({1, 2, 3}));
       return s.wrap(ops::concat(s.builder, {a, b, pooled}, 2));
     }},

    {"merge_affine_chain", "Mul Add",
     [](Sketch& s, bool miss) {
       const Term x = s.input({4, 3});
       return miss ? (1 - x) * 2 + 1e-7 : (x - s.weights({3})) / s.weights({3}, 1, 2) + s.weights({3});
     }},
    {"merge_affine_chain", "Mul Exp",
     [](Sketch& s, bool miss) { return apply(miss ? Floor : Exp, s.input({9}) / 49 * 7); }},
    {"merge_affine_chain", "Add",
     [](Sketch& s, bool miss) { return s.input({9}) + (miss ? 0x1.8p23 : 1) - (miss ? 0x1.8p23 : 3); }},
    {"merge_affine_into_layer_norm", "LayerNorm",
     [](Sketch& s, bool miss) {
       const Term y = s.add<ops::LayerNorm>({s.input({3, 3}), s.weights({3}), s.weights({3}, 0, 0)}, 0.01);
       return y * s.weights(miss ? Shape{3, 1} : Shape{3});
     }},
    {"fold_scale_into_weights", "Conv Add",
     [](Sketch& s, bool miss) {
       return (conv(s.input({1, 4, 4, 2}), {2, 2, 2, 3}) + s.weights({3})) * s.weights(miss ? Shape{3, 1} : Shape{3});
     }},
    {"fold_scale_into_weights", "DepthwiseConv",
     [](Sketch& s, bool miss) {
       const Term y = conv(s.input({1, 4, 4, 2}), {2, 2, 2, 3}, {}, true);
       return (miss ? s.fetch(y) : y) * s.weights({6});
     }},
};

const std::vector<Example> kIdioms = {
    {"drop_unit_window_axis", "Conv",
     [](Sketch& s, bool miss) {
       const Term y = conv(expand(s.input({kN, kS, 2}), 1), {miss ? 2 : 1, 3, 2, 4}, same_window(2));
       return s.add<ops::Squeeze>({y}, Ints{1});
     }},
    {"drop_unit_window_axis", "MaxPool",
     [](Sketch& s, bool miss) {
       const Term x = s.input(Fact(Type::F32, Dims{Dim(), miss ? 3 : Dim(), 2}), random_tensor({2, 3, 2}, 1));
       return s.add<ops::Squeeze>({max_pool(expand(x, miss ? 3 : 2), {2, 1})}, Ints{miss ? 3 : 2});
     }},
    {"recognise_dilation", "Conv",
     [](Sketch& s, bool miss) {
       const auto alone = [](Term blocks) { return conv(blocks, {3, 2, 4}); };
       const auto fetched = [](Term blocks) { return blocks.sketch->fetch(conv(blocks, {3, 2, 4})); };
       return through_batch(s.input({kN, kS, 2}), 6, 0, miss ? +fetched : +alone);
     }},
    {"recognise_dilation", "StridedSlice DepthwiseConv",
     [](Sketch& s, bool miss) {
       const auto depthwise = [](Term blocks) { return conv(blocks, {2, 2, 3}, {}, true); };
       const auto pooled = [](Term blocks) { return max_pool(blocks, {2}); };
       return through_batch(s.input({kN, 11, 2}), 0, 2, miss ? +pooled : +depthwise);
     }},
    {"hoist_batch_to_space", "DepthwiseConv Add",
     [](Sketch& s, bool miss) {
       const auto per_channel = [](Term b) { return conv(b, {2, 2, 1}, {}, true) + b.sketch->weights({2}); };
       const auto per_frame = [](Term b) { return conv(b, {2, 2, 1}, {}, true) + b.sketch->weights({4, 2}); };
       return through_batch(s.input({1, miss ? 11 : kS, 2}), 3, 0, miss ? +per_frame : +per_channel);
     }},
    {"merge_pad_into_window", "Conv",
     [](Sketch& s, bool miss) {
       const Term x = s.input({1, kS, 4, 2}), margins = s.ints({0, 0, 3, 0, 1, 2, 0, 0}, {4, 2});
       return conv(s.add<ops::Pad>({x, margins, s.scalar(miss)}), {2, 2, 2, 3}, same_window(2));
     }},
    {"merge_pad_into_window", "Relu MaxPool",
     [](Sketch& s, bool miss) {
       return max_pool(pad(apply(miss ? Tanh : Relu, s.input({1, 4, 4, 2})), {0, 0, 1, 1, 1, 0, 0, 0}), {2, 2});
     }},

    {"recognise_relu", "Relu", [](Sketch& s, bool miss) { return apply(Maximum, s.input({9}), miss ? 0.1 : 0); }},
    {"recognise_relu6", "Relu6",
     [](Sketch& s, bool miss) { return apply(Maximum, apply(Minimum, s.input({9}), miss ? 2 : 6), 0); }},
    {"recognise_sigmoid", "Sigmoid",
     [](Sketch& s, bool miss) { return s.scalar(1) / (apply(Exp, -s.input({9})) + (miss ? 2 : 1)); }},
    {"recognise_gated_activation", "Swish",
     [](Sketch& s, bool miss) {
       const Term x = s.input({9});
       return apply(Sigmoid, (miss ? 1.702 : 1) * x) * x;
     }},
    {"recognise_gated_activation", "HardSwish",
     [](Sketch& s, bool miss) {
       const Term x = s.input({9});
       return x * apply(Relu6, x + (miss ? 2.5 : 3)) * (1. / 6);
     }},
    {"recognise_gated_activation", "Gelu",
     [](Sketch& s, bool miss) {
       const Term x = s.input({9});
       return 0.5 * x * (apply(Erf, x / (miss ? 1.42 : std::sqrt(2))) + 1);
     }},
    {"recognise_gated_activation", "GeluTanh",
     [](Sketch& s, bool miss) {
       const Term x = s.input({9});
       return x * (0.5 * (apply(Tanh, 0.7978845608 * (x + (miss ? 0.045 : 0.044715) * apply(Pow, x, 3))) + 1));
     }},
    {"recognise_leaky_relu", "LeakyRelu",
     [](Sketch& s, bool miss) {
       const Term x = s.input({9});
       return apply(Maximum, (miss ? 1.5 : 0.1) * x, x);
     }},
    {"recognise_prelu", "Prelu",
     [](Sketch& s, bool miss) {
       const Term x = s.input({3, 3});
       return apply(Relu, x) + s.weights({3}) * -apply(Relu, miss ? 1 - x : -x);
     }},
    {"recognise_prelu", "Prelu",
     [](Sketch& s, bool miss) {
       const Term x = s.input({3, 3});
       return apply(Relu, x) + s.weights({3}) * (miss ? x - apply(Abs, x) : apply(Minimum, x, 0));
     }},
    {"recognise_selected_prelu", "Prelu",
     [](Sketch& s, bool miss) {
       const Term x = s.input({3, 3});
       return s.add<ops::Select>({apply(Greater, x, miss ? 1 : 0), x, x * s.weights({3})});
     }},
    {"drop_idle_dropout", "",
     [](Sketch& s, bool miss) {
       const Term x = s.input({kN, 3}), keep = s.scalar(miss ? 2 : 1);
       return x / keep * apply(Floor, keep + uniform_like(x));
     }},
    {"drop_idle_dropout", "",
     [](Sketch& s, bool miss) {
       const Term x = s.input({kN, 3});
       return x * s.add<ops::Cast>({apply(GreaterEqual, uniform_like(x), miss ? 1 : 0)}, Type::F32);
     }},

    {"recognise_softmax", "Softmax",
     [](Sketch& s, bool miss) {
       const Term x = s.input({3, 3}), exponentials = apply(Exp, x - reduce(Max, x, {miss ? 0 : 1}));
       return exponentials / reduce(Sum, exponentials, {-1});
     }},
    {"recognise_softmax", "LogSoftmax",
     [](Sketch& s, bool miss) {
       const Term x = s.input({3, 3}), shifted = miss ? x : x - reduce(Max, x, {1});
       return shifted - apply(Log, reduce(Sum, apply(Exp, shifted), {1}));
     }},
    {"recognise_layer_norm", "LayerNorm",
     [](Sketch& s, bool miss) {
       const Term x = s.input({kN, 4, 4}), centred = x - reduce(Mean, x, {2});
       const Term variance = reduce(Mean, apply(Square, centred), {2});
       return centred / (miss ? apply(Sqrt, variance) + 0.1 : apply(Sqrt, variance + 0.1)) * s.weights({4});
     }},
    {"recognise_layer_norm", "LayerNorm",
     [](Sketch& s, bool miss) {
       const Term x = s.input({4, 4}), centred = x - reduce(Mean, x, {1});
       const Term correction = apply(Square, reduce(Mean, miss ? x : centred, {1}));
       const Term variance = apply(Maximum, reduce(Mean, apply(Square, centred), {1}) - correction, 0);
       return centred * (apply(Rsqrt, variance + 0.001) * s.weights({4})) + s.weights({4});
     }},
    {"recognise_layer_norm", "RmsNorm",
     [](Sketch& s, bool miss) {
       const Term x = s.input({kN, 4, 4}), squares = apply(Square, miss ? x + 1 : x);
       return s.weights({4}) * (x * apply(Rsqrt, reduce(Mean, squares, {2}) + 0.001));
     }},
    {"recognise_layer_norm", "RmsNorm",
     [](Sketch& s, bool miss) {
       const Term x = s.input({4, 4});
       return x / apply(Sqrt, reduce(miss ? Sum : Mean, x * x, {1}) + 0.001);
     }},
    {"recognise_expanded_layer_norm", "LayerNorm",
     [](Sketch& s, bool miss) {
       const Term x = s.input({kN, 4, 4}), mean = reduce(Mean, x, {2});
       const Term factor = inverse_deviation(x, mean, miss ? 1 : 2) * s.weights({4});
       return x * factor + (s.weights({4}) - mean * factor);
     }},
};

void check(const Example& example, bool miss) {
  INFO(example.rewrite << " to '" << example.result << (miss ? "', near miss" : "'"));
  Sketch s;
  s.fetch(example.build(s, miss));
  PassLog log;
  const Graph result = decluttered(s.graph, &log);
  const auto fired = [&](const PassLog::Entry& entry) {
    return entry.rewrite == example.rewrite && entry.declined.empty();
  };
  CHECK(std::ranges::any_of(log.entries, fired) == !miss);
  if (!miss) CHECK(op_names(result) == example.result);
  // A sketch has no file from which a random or a deferred op could be written back.
  if (op_names(result).find("Random") != std::string::npos || op_names(result) == "LastMax") return;
  CHECK(stages_differ(s.graph, s.values) == "");
  for (const float special : {NAN, INFINITY, -INFINITY}) {
    INFO("with " << special);
    s.values[0].mutable_values<float>()[1] = special;
    CHECK(stages_differ(s.graph, s.values) == "");
  }
}

}  // namespace

TEST_CASE("each rewrite fires, spares its near miss, and keeps the values") {
  for (const auto* examples : {&kNormalisation, &kIdioms}) {
    for (const Example& example : *examples) {
      check(example, false);
      check(example, true);
    }
  }
}

TEST_CASE("no rewrite lacks an example") {
  using namespace declutter;
  const Pass all = pass_of("all", {identities(),
                                   neutral_arithmetic(),
                                   reshapes(),
                                   transposes(),
                                   affine_chains(),
                                   weight_folding(),
                                   {concatenation_merging(), activation_sharing()},
                                   idioms::window_idioms(),
                                   idioms::activation_idioms(),
                                   idioms::normalisation_idioms()});
  for (const Rewrite& rewrite : all.rewrites) {
    INFO(rewrite.name);
    CHECK(std::ranges::count(kNormalisation, rewrite.name, &Example::rewrite) +
              std::ranges::count(kIdioms, rewrite.name, &Example::rewrite) >
          0);
  }
}

TEST_CASE("a large fill is folded only where it serves as weights") {
  Sketch s;
  s.fetch(matmul(s.input({2, 100}), s.add<ops::Fill>({s.ints({100, 100}), s.scalar(2)})));
  CHECK(op_names(decluttered(s.graph)) == "MatMul");
}

TEST_CASE("a new node stays in a scope that has a dot in its name") {
  Sketch s;
  const Term x = s.input({4, 4});
  s.builder.name = "layers.0/norm.1";
  s.fetch(x * apply(Rsqrt, reduce(Mean, x * x, {1}) + 0.001) * 2);
  const Graph graph = decluttered(s.graph);
  for (const NodeId id : graph.order()) {
    if (id != Outlet(x).node) CHECK(graph.node(id).name.starts_with("layers.0/norm.1"));
  }
}

TEST_CASE("an op that is only moved keeps its name and its origin") {
  Sketch s;
  const auto from = [&](const std::string& name) {
    s.builder.name = name;
    s.builder.origins = {std::make_shared<const Origin>(Origin{name, "Op"})};
  };
  const Term x = s.input({2, 3});
  from("turn");
  const Term turned = transpose(x, {1, 0});
  from("squash");
  s.fetch(apply(Tanh, turned));
  const Graph graph = decluttered(s.graph);
  const Node& tanh = graph.node(graph.node(graph.outputs()[0].outlet).inputs[0]);
  REQUIRE(op_names(graph) == "Tanh Transpose");
  CHECK(tanh.name == "squash");
  REQUIRE(tanh.origins.size() == 1);
  CHECK(tanh.origins[0]->name == "squash");
}

TEST_CASE("tied weights stay one tensor, however the projection is spelt") {
  const int spelling = GENERATE(0, 1, 2, 3);
  Sketch s;
  const Term table = s.weights({300, 16}), ids = s.input({Type::I32, Dims{1, 3}}, ints({1, 3}, {7, 0, 299}));
  const Term x = s.add<ops::Gather>({table, ids, s.wrap(s.builder.constant(Type::I32, 0))});
  s.fetch(spelling == 0   ? s.add<ops::MatMul>({x, s.add<ops::Pack>({table}, 0)}, false, true)
          : spelling == 1 ? matmul(x, transpose(table, {1, 0}))
          : spelling == 2 ? s.add<ops::MatMul>({x, s.wrap(s.builder.constant(table.fact().value))}, false, true) * 0.3
                          : matmul(x, reshape(transpose(table, {1, 0}), {16, 300})));
  const Graph result = decluttered(s.graph);
  REQUIRE(op_names(result) == (spelling == 2 ? "Gather MatMul Mul" : "Gather MatMul"));
  const Outlet y = result.outputs()[0].outlet, product = spelling == 2 ? result.node(y).inputs[0] : y;
  const Tensor& projection = result.fact(result.node(product).inputs[1]).value;
  CHECK(projection.shape() == Shape{300, 16});
  CHECK(projection.unaligned_data() == table.fact().value.unaligned_data());
  CHECK(stages_differ(s.graph, s.values) == "");
}

TEST_CASE("an einsum becomes a product even where only a run can tell its sizes") {
  const std::string equation = GENERATE("bsd,dhk->bshk", "bsd,bdk->bks", "bsd,sdk->bk");
  Sketch s;
  const Term x = s.input({Type::F32, Dims{Dim(), Dim(), 4}}, random_tensor({2, 3, 4}, 1));
  const Shape other = equation[4] == 'd' ? Shape{4, 2, 5} : Shape{equation[4] == 'b' ? 2 : 3, 4, 5};
  s.fetch(s.add<ops::Einsum>({x, s.weights(other)}, equation));
  CHECK_THAT(op_names(decluttered(s.graph)), ContainsSubstring("MatMul") && !ContainsSubstring("Einsum"));
  CHECK(stages_differ(s.graph, s.values) == "");
}
