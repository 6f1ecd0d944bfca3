// Dense layers, embeddings, and layers that do nothing at inference.
#include "core/base/parse.h"
#include "core/ops/array/gather.h"
#include "core/ops/layers.h"
#include "core/ops/math/einsum.h"
#include "core/ops/math/matmul.h"
#include "tf/keras/layers/parts.h"
#include "tf/keras/layers/registry.h"

namespace tract::keras {
namespace {

using enum ops::BinaryFn;

constexpr std::string_view kRegularisers =
    "Dropout SpatialDropout{}D GaussianDropout GaussianNoise AlphaDropout ActivityRegularization";

constexpr std::string_view kAugmentations =
    "AugMix CutMix MixUp RandAugment RandomBrightness RandomColorDegeneration RandomColorJitter RandomContrast "
    "RandomElasticTransform RandomErasing RandomFlip RandomGaussianBlur RandomGrayscale RandomHeight RandomHue "
    "RandomInvert RandomPerspective RandomRotation RandomSaturation RandomSharpness RandomShear RandomTranslation "
    "RandomWidth RandomZoom";

// A saved kernel has its low-rank update merged in.
void ignore_lora(LayerCall& call) { call.ignore({"lora_rank", "lora_alpha"}); }

Outlet kernel_of_width(LayerCall& call, std::string_view key) {
  const Outlet kernel = call.weight();
  const int64_t width = call.option(key).integer();
  if (call.rank(kernel) != 2 || call.fact(kernel).dim(1) != width)
    fail("its weights are {}, which does not fit {}={}", call.fact(kernel).to_string(), key, width);
  return kernel;
}

Outlet dense(LayerCall& call, Outlet x) {
  ignore_lora(call);
  const Outlet rows = ops::cast(call, x, call.type);
  return activate(call, add_bias(call, call.add(make_op<ops::MatMul>(), {rows, kernel_of_width(call, "units")})));
}

Outlet einsum_dense(LayerCall& call, Outlet x) {
  ignore_lora(call);
  call.ignore({"output_shape"});
  Outlet y = call.add(make_op<ops::Einsum>(call.option("equation").text()), {x, call.weight()});
  if (call.option("bias_axes")) y = call.math()(Add, y, call.weight());
  return activate(call, y);
}

Values embedding(LayerCall& call) {
  ignore_lora(call);
  const Outlet given = call.only_input().tensor, table = kernel_of_width(call, "output_dim");
  const Type type = call.fact(given).type.value_or(Type::I32);
  const Outlet ids = type == Type::I64 ? given : ops::cast(call, given, Type::I32);
  Value y = {call.add(make_op<ops::Gather>(), {table, ids, call.constant(Type::I32, 0)})};
  if (call.option("mask_zero").flag()) y.mask = Math{call, type}(NotEqual, ops::cast(call, given, type), 0.);
  return {y};
}

Values masking(LayerCall& call) {
  const Outlet x = call.autocast(call.only_input().tensor);
  const Math m = {call, call.fact(x).type.value_or(call.type)};
  const Outlet differs = m(NotEqual, x, call.option("mask_value").real(0));
  const Outlet kept = ops::reduce(call, ops::ReduceFn::Any, differs, {-1}, true);
  const Outlet y = call.generation >= 3 ? m.select(kept, x, 0.) : m(Mul, x, ops::cast(call, kept, m.type));
  return {{y, squeeze(call, kept, {-1})}};
}

Outlet regulariser(LayerCall& call, Outlet x) {
  call.ignore({"rate", "noise_shape", "stddev", "data_format", "l1", "l2"});
  return x;
}

Outlet augmentation(LayerCall& call, Outlet x) {
  call.ignore_all_options();
  return ops::cast(call, x, call.type);
}

}  // namespace

Outlet add_bias(LayerCall& call, Outlet x) {
  return call.option("use_bias").flag(true) ? ops::per_channel(call, Add, x, call.weight()) : x;
}

void register_dense(Registry& r) {
  r.add("Dense", Masks::Kept, dense);
  r.add("EinsumDense", Masks::Dropped, einsum_dense);
  r.add("Embedding", embedding);
  r.add("Masking", masking);
  r.add("Identity", [](LayerCall& call) {
    Values values = call.first_argument();
    for (Value& value : values) value.mask = call.generation >= 3 ? value.mask : std::nullopt;
    return values;
  });
  for (const std::string& name : split(kRegularisers, ' ')) r.add(name, Masks::Kept, regulariser);
  for (const std::string& name : split(kAugmentations, ' ')) r.add(name, Masks::Dropped, augmentation);
}

}  // namespace tract::keras
