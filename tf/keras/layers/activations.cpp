#include <algorithm>

#include "core/ops/nn/normalise.h"
#include "tf/keras/layers/parts.h"
#include "tf/keras/layers/registry.h"

namespace tract::keras {
namespace {

using enum ops::BinaryFn;
using enum ops::UnaryFn;

using Formula = Outlet (*)(const Math& m, Outlet x);

template <ops::UnaryFn kFn>
Outlet as_unary(const Math& m, Outlet x) {
  return m(kFn, x);
}

Outlet leaky_relu(const Math& m, Outlet x, double slope) {
  return m.b.add(make_op<ops::Unary>(LeakyRelu, float(slope)), {x});
}

Outlet old_hard_sigmoid(const Math& m, Outlet x) { return m.clip(m(Add, m(Mul, x, 0.2), 0.5), 0., 1.); }

Outlet gated_linear_unit(const Math& m, Outlet x) {
  const Outlets halves = ops::split_gates(m.b, x, 2);
  return m(Mul, halves[0], m(Sigmoid, halves[1]));
}

Outlet soft_shrink(const Math& m, Outlet x) {
  const Outlet below = m.select(m(Less, x, -0.5), m(Add, x, 0.5), 0.);
  return m.select(m(Greater, x, 0.5), m(Sub, x, 0.5), below);
}

Outlet sparse_plus(const Math& m, Outlet x) {
  const Outlet bend = m(Mul, m(Square, m(Add, x, 1.)), 0.25);
  const Outlet above = m.select(m(Less, x, 1.), bend, x);
  return m.select(m(LessEqual, x, -1.), 0., above);
}

constexpr std::pair<std::string_view, Formula> kActivations[] = {
    {"linear", [](const Math&, Outlet x) { return x; }},
    {"relu", as_unary<Relu>},
    {"relu6", as_unary<Relu6>},
    {"elu", as_unary<Elu>},
    {"celu", as_unary<Elu>},
    {"selu", as_unary<Selu>},
    {"gelu", as_unary<Gelu>},
    {"tanh", as_unary<Tanh>},
    {"sigmoid", as_unary<Sigmoid>},
    {"softplus", as_unary<Softplus>},
    {"softsign", as_unary<Softsign>},
    {"swish", as_unary<Swish>},
    {"silu", as_unary<Swish>},
    {"hard_swish", as_unary<HardSwish>},
    {"hard_silu", as_unary<HardSwish>},
    {"exponential", as_unary<Exp>},
    {"softmax", [](const Math& m, Outlet x) { return m.b.add(make_op<ops::Softmax>(), {x}); }},
    {"log_softmax", [](const Math& m, Outlet x) { return m.b.add(make_op<ops::Softmax>(true), {x}); }},
    {"leaky_relu", [](const Math& m, Outlet x) { return leaky_relu(m, x, 0.2); }},
    {"hard_sigmoid", [](const Math& m, Outlet x) { return m(Div, m(Relu6, m(Add, x, 3.)), 6.); }},
    {"hard_tanh", [](const Math& m, Outlet x) { return m.clip(x, -1., 1.); }},
    {"hard_shrink", [](const Math& m, Outlet x) { return m.select(m(Greater, m(Abs, x), 0.5), x, 0.); }},
    {"tanh_shrink", [](const Math& m, Outlet x) { return m(Sub, x, m(Tanh, x)); }},
    {"soft_shrink", soft_shrink},
    {"log_sigmoid", [](const Math& m, Outlet x) { return m(Neg, m(Softplus, m(Neg, x))); }},
    {"mish", [](const Math& m, Outlet x) { return m(Mul, x, m(Tanh, m(Softplus, x))); }},
    {"glu", gated_linear_unit},
    {"sparse_plus", sparse_plus},
    {"sparse_sigmoid", [](const Math& m, Outlet x) { return m.clip(m(Mul, m(Add, x, 1.), 0.5), 0., 1.); }},
    {"squareplus", [](const Math& m, Outlet x) { return m(Mul, m(Add, x, m(Sqrt, m(Add, m(Square, x), 4.))), 0.5); }},
};

Outlet relu_layer(LayerCall& call, Outlet x) {
  const Math m = call.math();
  const double slope = call.option("negative_slope").real(0), threshold = call.option("threshold").real(0);
  const Config most = call.option("max_value");
  if (threshold == 0 && !most) return slope == 0 ? m(Relu, x) : leaky_relu(m, x, slope);
  const bool is_relu6 = threshold == 0 && most.real() == 6;
  Outlet y = threshold != 0 ? m.select(m(Greater, x, threshold), x, 0.) : m(is_relu6 ? Relu6 : Relu, x);
  if (most && !is_relu6) y = m.clip(y, 0., most.real());
  return slope == 0 ? y : m(Sub, y, m(Mul, m(Relu, m(Sub, threshold, x)), slope));
}

Outlet elu_layer(LayerCall& call, Outlet x) {
  const Math m = call.math();
  const double alpha = call.option("alpha").real(1);
  const Outlet y = m(Elu, x);
  if (alpha == 1) return y;
  const Outlet scaled = m(Mul, y, alpha);
  return m.select(m(Greater, x, 0.), y, scaled);
}

Values softmax_layer(LayerCall& call) {
  Value x = call.only_input();
  if (const Config mask = call.argument(1)) x.mask = call.as_mask(mask);
  const Config axis = call.option("axis");
  const MaskStyle style = call.generation >= 3                   ? MaskStyle::Zeroed
                          : call.option("robust_masking").flag() ? MaskStyle::Replaced
                                                                 : MaskStyle::Added;
  return {{masked_softmax(call, call.autocast(x.tensor), axis ? axis.ints() : Ints{-1}, x.mask, style), x.mask}};
}

}  // namespace

std::optional<ops::Activation> activation_named(std::string_view name, Type type, int generation) {
  const auto* found = std::ranges::find(kActivations, name, [](const auto& entry) { return entry.first; });
  if (found == std::end(kActivations)) return std::nullopt;
  const Formula formula = name == "hard_sigmoid" && generation < 3 ? old_hard_sigmoid : found->second;
  return [=](Builder& b, Outlet x) { return formula({b, type}, x); };
}

ops::Activation activation_option(LayerCall& call, std::string_view key, std::string_view otherwise) {
  Config value = call.option(key);
  if (value["class_name"] == "function" && value["module"].describe().find("keras.") != std::string::npos)
    value = value["config"];
  if (value["config"].is_object()) {
    // A layer, such as LeakyReLU(0.1), serves as the function.
    const auto layer = std::make_shared<const Layer>(read_layer(value, call.generation));
    return [layer, site = call.site](Builder& b, Outlet x) {
      ImportState own;
      return import_call({b, site.origin, own, site.generation}, *layer, {{x}}, first_argument_of(1)).at(0).tensor;
    };
  }
  const std::string name = !value            ? std::string(call.layer.config.has(key) ? "linear" : otherwise)
                           : value.is_text() ? value.text()
                                             : value["config"].describe();
  const std::optional<ops::Activation> activation = activation_named(name, call.type, call.generation);
  if (!activation || value.is_object())
    fail("its {} '{}' is a custom function, whose code is not in the file", key, name);
  return *activation;
}

Outlet activate(LayerCall& call, Outlet x) { return activation_option(call, "activation", "linear")(call, x); }

Outlet softmax_over(LayerCall& call, Outlet x, const Ints& axes, bool log) {
  if (axes.size() == 1) {
    const Outlet y = call.add(make_op<ops::Softmax>(log), {move_axis(call, x, axes[0], -1)});
    return move_axis(call, y, -1, axes[0]);
  }
  const Math m = call.math();
  const Outlet shifted = m(Sub, x, ops::reduce(call, ops::ReduceFn::Max, x, axes, true)), powers = m(Exp, shifted);
  const Outlet sum = ops::reduce(call, ops::ReduceFn::Sum, powers, axes, true);
  return log ? m(Sub, shifted, m(Log, sum)) : m(Div, powers, sum);
}

Outlet masked_softmax(LayerCall& call, Outlet x, const Ints& axes, std::optional<Outlet> mask, MaskStyle style) {
  if (!mask) return softmax_over(call, x, axes);
  const Math m = call.math();
  const double very_low = call.type == Type::F16 ? -3e4 : -1e9;
  x = style == MaskStyle::Added ? m(Add, x, m(Mul, m(Sub, 1., ops::cast(call, *mask, call.type)), very_low))
                                : m.select(*mask, x, very_low);
  const Outlet weights = softmax_over(call, x, axes);
  return style == MaskStyle::Zeroed ? m.select(*mask, weights, 0.) : weights;
}

void register_activations(Registry& r) {
  r.add("Activation", Masks::Kept, activate);
  r.add("ReLU", Masks::Kept, relu_layer);
  r.add("ELU", Masks::Kept, elu_layer);
  r.add("Softmax", softmax_layer);
  r.add("LeakyReLU", Masks::Kept, [](LayerCall& call, Outlet x) {
    return leaky_relu(call.math(), x, call.option("negative_slope").real(call.option("alpha").real(0.3)));
  });
  r.add("PReLU", Masks::Kept, [](LayerCall& call, Outlet x) {
    call.ignore({"shared_axes"});
    Tensor slopes = call.stored_weight().cast(call.type);
    // Slopes that differ only by channel can join a convolution.
    if (slopes.rank() > 1 && slopes.size() == slopes.dim(-1)) slopes = slopes.reshaped({slopes.size()});
    return call.math()(Prelu, x, call.constant(slopes));
  });
  r.add("ThresholdedReLU", Masks::Kept, [](LayerCall& call, Outlet x) {
    const Math m = call.math();
    return m(Mul, x, ops::cast(call, m(Greater, x, call.option("theta").real(1)), call.type));
  });
}

}  // namespace tract::keras
