#include <algorithm>

#include "core/ops/layers.h"
#include "core/ops/nn/normalise.h"
#include "tf/keras/layers/parts.h"
#include "tf/keras/layers/registry.h"

namespace tract::keras {
namespace {

using enum ops::BinaryFn;
using enum ops::UnaryFn;

/// Norms compute in f32 at least, also under mixed precision.
struct Norm : Math {
  explicit Norm(LayerCall& call) : Math{call, call.type == Type::F64 ? Type::F64 : Type::F32}, call(call) {}

  Outlet widened(Outlet x) const { return ops::cast(call, x, type); }
  Outlet narrowed(Outlet y) const { return ops::cast(call, y, call.type); }
  Tensor weight() const { return call.stored_weight().cast(type); }
  Tensor weight_if(std::string_view option) const { return call.option(option).flag(true) ? weight() : Tensor(); }
  Outlet mean(Outlet x, const Ints& axes) const { return ops::reduce(call, ops::ReduceFn::Mean, x, axes, true); }

  Outlet over_deviation(Outlet x, Outlet centred, const Ints& axes, double epsilon) const {
    return (*this)(Mul, x, (*this)(Rsqrt, (*this)(Add, mean((*this)(Square, centred), axes), epsilon)));
  }
  Outlet standardised(Outlet x, const Ints& axes, double epsilon) const {
    const Outlet centred = (*this)(Sub, x, mean(x, axes));
    return over_deviation(centred, centred, axes, epsilon);
  }

  // `values` has an axis for each of `axes`, which ascend, or for the last few of them.
  Outlet along(const Tensor& values, const Ints& axes) const {
    if (values.size() == 1) return call.constant(values.reshaped({}));
    if (values.rank() > std::ssize(axes)) fail("its weights {} do not fit its axes", to_string(values.shape()));
    Shape shape(size_t(-axes[0]), 1);
    for (int i = 1; i <= values.rank(); ++i) shape.end()[axes.end()[-i]] = values.dim(-i);
    return call.constant(values.reshaped(shape));
  }
  Outlet affine(Outlet x, const Tensor& scale, const Tensor& offset, const Ints& axes) const {
    if (scale) x = (*this)(Mul, x, along(scale, axes));
    return offset ? (*this)(Add, x, along(offset, axes)) : x;
  }

  LayerCall& call;
};

// Counted from the end, and ascending.
Ints axes_option(LayerCall& call, Outlet x) {
  Ints axes = call.layer.config.has("axis") ? call.option("axis").ints() : Ints{-1};
  for (int64_t& axis : axes) {
    if (axis >= 0 || axis < -kMaxRank) axis = resolve_axis(axis, call.rank(x)) - call.rank(x);
  }
  std::ranges::sort(axes);
  return axes;
}

Ints some_axes(LayerCall& call, Outlet x) {
  Ints axes = axes_option(call, x);
  if (axes.empty()) fail("it has no axis");
  return axes;
}

int64_t only_axis(LayerCall& call, Outlet x) {
  const Ints axes = axes_option(call, x);
  if (axes.size() != 1) fail("tract supports it only over one axis");
  return axes[0];
}

Outlet batch_normalisation(LayerCall& call, Outlet x) {
  call.ignore({"momentum", "synchronized", "fused", "renorm_clipping", "renorm_momentum", "virtual_batch_size"});
  const Norm n(call);
  const int64_t axis = only_axis(call, x);
  const Tensor scale = n.weight_if("scale"), offset = n.weight_if("center"), mean = n.weight(), variance = n.weight();
  // Renormalisation keeps more statistics, for training.
  for (size_t used = 2 + bool(scale) + bool(offset); call.option("renorm").flag() && used < call.layer.weights.size();
       ++used)
    call.stored_weight();
  const auto vector = [&](const Tensor& values) { return call.constant(values.reshaped({values.size()})); };
  const ops::BatchNorm norm = {vector(mean), vector(variance), n(call.option("epsilon").real(1e-3)),
                               scale ? std::optional(vector(scale)) : std::nullopt,
                               vector(offset ? offset : Tensor::zeros(n.type, mean.shape()))};
  return n.narrowed(move_axis(call, ops::batch_norm(call, move_axis(call, n.widened(x), axis, -1), norm), -1, axis));
}

Outlet norm_over(const Norm& n, Outlet x, const Ints& axes, double epsilon, bool centres, const Tensor& scale,
                 const Tensor& offset) {
  if (axes != Ints{-1} || !scale) {
    return n.affine(centres ? n.standardised(x, axes, epsilon) : n.over_deviation(x, x, axes, epsilon), scale, offset,
                    axes);
  }
  const Outlet shift = n.call.constant(offset ? offset : Tensor::zeros(n.type, scale.shape()));
  return n.call.add(make_op<ops::LayerNorm>(epsilon, centres), {x, n.call.constant(scale), shift});
}

Outlet layer_normalisation(LayerCall& call, Outlet given) {
  const Norm n(call);
  const Outlet x = n.widened(given);
  const Ints axes = some_axes(call, x);
  const double epsilon = call.option("epsilon").real(1e-3);
  if (call.option("rms_scaling").flag()) {
    // In spite of its name, it divides by the standard deviation.
    call.ignore({"scale", "center"});
    return n.narrowed(n.affine(n.over_deviation(x, n(Sub, x, n.mean(x, axes)), axes, epsilon), n.weight(), {}, axes));
  }
  const Tensor scale = n.weight_if("scale"), offset = n.weight_if("center");
  return n.narrowed(norm_over(n, x, axes, epsilon, true, scale, offset));
}

Outlet rms_normalisation(LayerCall& call, Outlet x) {
  const Norm n(call);
  const double epsilon = call.option("epsilon").real(1e-6);
  return n.narrowed(norm_over(n, n.widened(x), some_axes(call, x), epsilon, false, n.weight(), {}));
}

Values group_normalisation(LayerCall& call) {
  const Norm n(call);
  const auto [given, mask] = call.only_input();
  if (mask && call.generation < 3) fail("tract does not support it on a masked input");
  const int64_t axis = only_axis(call, given), groups = call.option("groups").integer(32);
  const Outlet x = move_axis(call, n.widened(given), axis, -1), channels = sizes_of(call, x, -1);
  const Outlet count = groups == -1 ? channels : call.ints({groups});
  const Outlet grouped =
      reshape_to(call, x, {sizes_of(call, x, 0, 1), call.ints({-1}), count, n(FloorDiv, channels, count)});
  const Outlet standard = n.standardised(grouped, {1, 3}, call.option("epsilon").real(1e-3));
  const Tensor scale = n.weight_if("scale"), offset = n.weight_if("center");
  const Outlet y = n.affine(reshape_to(call, standard, {ops::shape_of(call, x)}), scale, offset, {-1});
  return {{n.narrowed(move_axis(call, y, -1, axis)), mask}};
}

Outlet unit_normalisation(LayerCall& call, Outlet x) {
  return l2_normalise(call, ops::cast(call, x, call.type), some_axes(call, x), call.generation >= 3 ? 1e-24 : 1e-12);
}

// With statistics from its config, or from `adapt`.
Outlet feature_normalisation(LayerCall& call, Outlet given) {
  const Norm n(call);
  const Outlet x = n.widened(given);
  const Ints axes = axes_option(call, x);
  const auto statistic = [&](std::string_view key) {
    const Config fixed = call.option(key);
    const Tensor values = fixed ? fixed.tensor().cast(n.type) : n.weight();
    return n.along(axes.size() == 1 ? values.reshaped({values.size()}) : values, axes);
  };
  const Outlet mean = statistic("mean"), deviation = n(Maximum, n(Sqrt, statistic("variance")), 1e-7);
  if (call.layer.weights.size() == 3) call.stored_weight();  // how many samples it has seen
  return n.narrowed(call.option("invert").flag() ? n(Add, n(Mul, x, deviation), mean)
                                                 : n(Div, n(Sub, x, mean), deviation));
}

Outlet rescaling(LayerCall& call, Outlet x) {
  const auto numbers = [&](const Config& value) { return call.constant(value.tensor().cast(call.type)); };
  const Math m = call.math();
  const Outlet scaled = m(Mul, ops::cast(call, x, call.type), numbers(call.option("scale")));
  return call.option("offset") ? m(Add, scaled, numbers(call.option("offset"))) : scaled;
}

// Keras 2 drops the mask at its preprocessing layers.
Importer keeping_masks_since_keras3(Outlet (*importer)(LayerCall&, Outlet)) {
  return [=](LayerCall& call) {
    const auto [x, mask] = call.only_input();
    return Values{{importer(call, x), call.generation >= 3 ? mask : std::nullopt}};
  };
}

}  // namespace

Outlet l2_normalise(LayerCall& call, Outlet x, const Ints& axes, double least_sum) {
  const Math m = {call, call.fact(x).type.value_or(call.type)};
  return m(Mul, x, m(Rsqrt, m(Maximum, ops::reduce(call, ops::ReduceFn::Sum, m(Square, x), axes, true), least_sum)));
}

void register_normalisation(Registry& r) {
  r.add("BatchNormalization", Masks::Kept, batch_normalisation);
  r.add("SyncBatchNormalization", Masks::Kept, batch_normalisation);
  r.add("LayerNormalization", Masks::Kept, layer_normalisation);
  r.add("RMSNormalization", Masks::Dropped, rms_normalisation);
  r.add("GroupNormalization", group_normalisation);
  r.add("UnitNormalization", Masks::Kept, unit_normalisation);
  r.add("Normalization", keeping_masks_since_keras3(feature_normalisation));
  r.add("Rescaling", keeping_masks_since_keras3(rescaling));
}

}  // namespace tract::keras
