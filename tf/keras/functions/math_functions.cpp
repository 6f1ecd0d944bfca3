// Arithmetic on tensors: the operations of Keras 3, and TensorFlow's functions and ops in Keras 2.
#include <algorithm>

#include "core/base/parse.h"
#include "core/ops/math/einsum.h"
#include "core/ops/math/matmul.h"
#include "tf/keras/functions/operands.h"
#include "tf/keras/layers/registry.h"

namespace tract::keras {
namespace {

using enum ops::BinaryFn;
using enum ops::UnaryFn;

template <class Fn>
using Named = std::pair<std::string_view, Fn>;

/// These also take integers or booleans.
constexpr Named<ops::UnaryFn> kExactFunctions[] = {
    {"abs absolute", Abs}, {"neg negative", Neg}, {"sign", Sign}, {"square", Square}, {"logicalnot", LogicalNot}};

// clang-format off
constexpr Named<ops::UnaryFn> kFloatFunctions[] = {
    {"sqrt", Sqrt}, {"rsqrt", Rsqrt}, {"reciprocal", Reciprocal}, {"exp", Exp}, {"expm1", Expm1}, {"log", Log},
    {"log1p", Log1p}, {"ceil", Ceil}, {"floor", Floor}, {"sin", Sin}, {"cos", Cos}, {"tan", Tan}, {"asin arcsin", Asin},
    {"acos arccos", Acos}, {"atan arctan", Atan}, {"sinh", Sinh}, {"cosh", Cosh}, {"asinh arcsinh", Asinh},
    {"acosh arccosh", Acosh}, {"atanh arctanh", Atanh}, {"erf", Erf}, {"erfc", Erfc}, {"erfinv", Erfinv},
    {"isnan", IsNan}, {"isinf", IsInf}, {"isfinite", IsFinite}};

constexpr Named<ops::BinaryFn> kBinaryFunctions[] = {
    {"add addv2", Add}, {"subtract sub", Sub}, {"multiply mul", Mul}, {"pow power", Pow}, {"maximum", Maximum},
    {"minimum", Minimum}, {"floordiv floordivide", FloorDiv}, {"mod floormod", FloorMod}, {"atan2 arctan2", Atan2},
    {"squareddifference", SquaredDifference}, {"dividenonan divnonan", DivNoNan}, {"multiplynonan", MulNoNan},
    {"equal eq", Equal}, {"notequal ne", NotEqual}, {"less", Less}, {"lessequal", LessEqual}, {"greater", Greater},
    {"greaterequal", GreaterEqual}};

constexpr Named<ops::ReduceFn> kReductions[] = {
    {"sum reducesum", ops::ReduceFn::Sum}, {"mean reducemean", ops::ReduceFn::Mean},
    {"prod reduceprod", ops::ReduceFn::Prod}, {"max amax reducemax", ops::ReduceFn::Max},
    {"min amin reducemin", ops::ReduceFn::Min}, {"all reduceall", ops::ReduceFn::All},
    {"any reduceany", ops::ReduceFn::Any}};
// clang-format on

constexpr std::string_view kActivationFunctions =
    "relu relu6 selu tanh sigmoid softplus softsign silu swish hard_silu hard_swish hard_sigmoid hard_tanh log_sigmoid "
    "tanh_shrink sparse_plus sparse_sigmoid mish";

Outlets two_operands(LayerCall& call) {
  call.ignore({"incompatible_shape_error"});
  return operands(call, {call.argument(0, {"x", "x1"}), call.argument(1, {"y", "x2", "b", "other"})});
}

Outlet true_divide(LayerCall& call) {
  const Outlets given = two_operands(call);
  const Type own = type_of(call, given[0]);
  const Type type = is_inexact(own) ? own : call.generation >= 3 || size_of(own) <= 2 ? Type::F32 : Type::F64;
  return call.add(make_op<ops::Binary>(Div), {ops::cast(call, given[0], type), ops::cast(call, given[1], type)});
}

Outlet logical(LayerCall& call, ops::BinaryFn fn) {
  const Outlets given = two_operands(call);
  return call.add(make_op<ops::Binary>(fn),
                  {ops::cast(call, given[0], Type::Bool), ops::cast(call, given[1], Type::Bool)});
}

/// The axes of a reduction, which are all unless some are given.
struct Reduction {
  Reduction(LayerCall& call, Outlet x, size_t position = 1) : call(call) {
    const Config given = call.argument(position, {"axis", "reduction_indices"});
    axes = given ? given.ints() : axes_in_order(call.rank(x));
    keeps_dims = call.argument(position + 1, {"keepdims", "keep_dims"}).flag();
  }
  Outlet operator()(ops::ReduceFn fn, Outlet x) const { return ops::reduce(call, fn, x, axes, keeps_dims); }
  Outlet keeping_dims(ops::ReduceFn fn, Outlet x) const { return ops::reduce(call, fn, x, axes, true); }

  LayerCall& call;
  Ints axes;
  bool keeps_dims;
};

Outlet reduce(LayerCall& call, ops::ReduceFn fn) {
  Outlet x = subject(call);
  const Type type = type_of(call, x);
  if (fn == ops::ReduceFn::All || fn == ops::ReduceFn::Any) x = ops::cast(call, x, Type::Bool);
  if (call.generation >= 3 && fn == ops::ReduceFn::Mean) x = as_floats(call, x);
  if (call.generation >= 3 && (fn == ops::ReduceFn::Sum || fn == ops::ReduceFn::Prod) && !is_float(type) &&
      size_of(type) < 4)
    x = ops::cast(call, x, is_unsigned(type) ? Type::U32 : Type::I32);
  if (fn == ops::ReduceFn::Prod) x = ops::cast(call, x, call.option("dtype").type(type_of(call, x)));
  return Reduction(call, x)(fn, x);
}

Outlet variance(LayerCall& call) {
  const Outlet x = as_floats(call, subject(call));
  const Reduction over(call, x);
  return over(ops::ReduceFn::Mean, ops::binary(call, SquaredDifference, x, over.keeping_dims(ops::ReduceFn::Mean, x)));
}

Outlet log_sum_exp(LayerCall& call) {
  const Outlet x = as_floats(call, subject(call));
  const Reduction over(call, x);
  const Math m = {call, type_of(call, x)};
  const Outlet greatest = over.keeping_dims(ops::ReduceFn::Max, x),
               shift = m.select(m(IsFinite, greatest), greatest, 0.);
  const Outlet log = m(Log, over(ops::ReduceFn::Sum, m(Exp, m(Sub, x, shift))));
  return m(Add, log, over(ops::ReduceFn::Sum, shift));
}

Outlet euclidean_norm(LayerCall& call) {
  const Outlet x = as_floats(call, subject(call));
  const Config order = call.argument(1, {"ord"});
  const Reduction over(call, x, 2);
  if (order && !(order == "euclidean") && !(order == "fro") && (order.real() != 2 || over.axes.size() != 1))
    fail("tract supports only the Euclidean norm");
  return ops::unary(call, Sqrt, over(ops::ReduceFn::Sum, ops::unary(call, Square, x)));
}

Outlet arg_extreme(LayerCall& call, bool greatest) {
  Outlet x = subject(call);
  const Config axis = call.argument(1, {"axis", "dimension"});
  const bool is_of_keras = call.layer.is_operation;
  if (!axis && is_of_keras) x = ops::reshape(call, x, {-1});
  const Type type = is_of_keras ? Type::I32 : call.keyword("output_type").type(Type::I64);
  const Outlet y =
      call.add(make_op<ops::ArgExtreme>(greatest, type), {x, call.constant(Type::I32, double(axis.integer(0)))});
  return axis && call.option("keepdims").flag() ? ops::expand_dims(call, y, axis.integer()) : y;
}

Outlet running(LayerCall& call, ops::RunningFn fn) {
  Outlet x = subject(call);
  const Config axis = call.argument(1, {"axis"});
  if (call.layer.is_operation) {
    x = ops::cast(call, x, call.option("dtype").type(type_of(call, x) == Type::Bool ? Type::I32 : type_of(call, x)));
    if (!axis) x = ops::reshape(call, x, {-1});
  }
  return call.add(ops::running_total(fn, call.keyword("exclusive").flag(), call.keyword("reverse").flag()),
                  {x, call.constant(Type::I32, double(axis.integer(0)))});
}

// A vector counts as a row on the left, and as a column on the right.
Outlet matmul(LayerCall& call) {
  Outlets given = two_operands(call);
  const auto is_set = [&](std::initializer_list<std::string_view> names) { return call.named(names).flag(); };
  const bool turns_left = is_set({"transpose_a", "adj_x"}) != is_set({"adjoint_a"});
  const bool turns_right = is_set({"transpose_b", "adj_y"}) != is_set({"adjoint_b"});
  Ints added;
  for (const int side : {0, 1}) {
    if (call.fact(given[side]).rank() == 1)
      given[side] = ops::expand_dims(call, given[side], added.emplace_back(side - 2));
  }
  const Outlet y = call.add(make_op<ops::MatMul>(turns_left, turns_right), given);
  return added.empty() ? y : squeeze(call, y, added);
}

Outlet einsum(LayerCall& call) {
  return call.add(make_op<ops::Einsum>(call.named({"subscripts", "equation"}).text()), all_arguments(call));
}

Outlet clip(LayerCall& call) {
  const Outlets given = operands(call, {call.argument(0, {"x"}), call.argument(1, {"x_min", "clip_value_min"}),
                                        call.argument(2, {"x_max", "clip_value_max"})});
  return call.math().clip(given[0], given[1], given[2]);
}

Outlet round_to_whole(LayerCall& call) {
  if (call.option("decimals").integer(0) != 0) fail("tract supports it only with decimals=0");
  return ops::unary(call, Round, subject(call));
}

Outlet softmax_function(LayerCall& call, bool log) {
  const Outlet x = as_floats(call, subject(call));
  const Config axis = call.argument(1, {"axis"});
  if (axis || !call.layer.is_operation) return softmax_over(call, x, axis ? axis.ints() : Ints{-1}, log);
  return softmax_over(call, x, Reduction(call, x).axes, log);
}

void register_activation_functions(Registry& r) {
  for (const std::string& name : split(kActivationFunctions, ' ')) {
    std::string key = name;
    std::erase(key, '_');
    r.add_function(key, [name](LayerCall& call) {
      const Outlet x = name == "relu" ? subject(call) : as_floats(call, subject(call));
      if (call.keyword("beta").real(1) != 1) fail("tract supports it only with beta=1");
      return (*activation_named(name, type_of(call, x), call.generation))(call, x);
    });
  }
  r.add_function("elu", [](LayerCall& call) {
    if (call.option("alpha").real(1) != 1) fail("tract supports it only with alpha=1");
    return ops::unary(call, Elu, as_floats(call, subject(call)));
  });
  r.add_function("gelu", [](LayerCall& call) {
    return ops::unary(call, call.argument(1, {"approximate"}).flag() ? GeluTanh : Gelu, as_floats(call, subject(call)));
  });
  r.add_function("leakyrelu", [](LayerCall& call) {
    const auto slope = float(call.argument(1, {"negative_slope", "alpha"}).real(0.2));
    return call.add(make_op<ops::Unary>(LeakyRelu, slope), {as_floats(call, subject(call))});
  });
  r.add_function("softmax", [](LayerCall& call) { return softmax_function(call, false); });
  r.add_function("logsoftmax", [](LayerCall& call) { return softmax_function(call, true); });
}

void register_norms(Registry& r) {
  r.add_function("var reducevariance", variance);
  r.add_function("std reducestd", [](LayerCall& call) { return ops::unary(call, Sqrt, variance(call)); });
  r.add_function("logsumexp reducelogsumexp", log_sum_exp);
  r.add_function("norm", euclidean_norm);
  r.add_function("l2normalize", [](LayerCall& call) {
    const Outlet x = subject(call);
    return l2_normalise(call, x, Reduction(call, x).axes, call.keyword("epsilon").real(1e-12));
  });
  r.add_function("normalize", [](LayerCall& call) {
    if (call.option("order").integer(2) != 2) fail("tract supports only the Euclidean norm");
    const Outlet x = as_floats(call, subject(call));
    const double epsilon = call.option("epsilon").real(1e-7);
    return l2_normalise(call, x, Reduction(call, x).axes, epsilon * epsilon);
  });
}

}  // namespace

void register_math_functions(Registry& r) {
  for (const auto& [names, fn] : kExactFunctions)
    r.add_function(names, [fn = fn](LayerCall& call) { return ops::unary(call, fn, subject(call)); });
  for (const auto& [names, fn] : kFloatFunctions)
    r.add_function(names, [fn = fn](LayerCall& call) { return ops::unary(call, fn, as_floats(call, subject(call))); });
  for (const auto& [names, fn] : kBinaryFunctions)
    r.add_function(names,
                   [fn = fn](LayerCall& call) { return call.add(make_op<ops::Binary>(fn), two_operands(call)); });
  for (const auto& [names, fn] : kReductions)
    r.add_function(names, [fn = fn](LayerCall& call) { return reduce(call, fn); });
  r.add_function("divide truedivide truediv realdiv", true_divide);
  r.add_function("logicaland", [](LayerCall& call) { return logical(call, LogicalAnd); });
  r.add_function("logicalor", [](LayerCall& call) { return logical(call, LogicalOr); });
  r.add_function("logicalxor", [](LayerCall& call) { return logical(call, NotEqual); });
  r.add_function("argmax", [](LayerCall& call) { return arg_extreme(call, true); });
  r.add_function("argmin", [](LayerCall& call) { return arg_extreme(call, false); });
  r.add_function("cumsum", [](LayerCall& call) { return running(call, ops::RunningFn::Sum); });
  r.add_function("cumprod", [](LayerCall& call) { return running(call, ops::RunningFn::Prod); });
  r.add_function("matmul batchmatmul batchmatmulv2", matmul);
  r.add_function("einsum", einsum);
  r.add_function("clip clipbyvalue", clip);
  r.add_function("round", round_to_whole);
  register_activation_functions(r);
  register_norms(r);
}

}  // namespace tract::keras
