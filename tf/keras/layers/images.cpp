// The preprocessing layers that resize and crop pictures.
#include <cmath>

#include "core/ops/array/slice.h"
#include "core/ops/array/view.h"
#include "core/ops/image/resize.h"
#include "core/ops/layers.h"
#include "tf/keras/layers/parts.h"
#include "tf/keras/layers/registry.h"

namespace tract::keras {
namespace {

using enum ops::BinaryFn;

Ints target_size(LayerCall& call) { return {call.option("height").integer(), call.option("width").integer()}; }

Outlet crop_centre(LayerCall& call, Outlet x, Outlet size) {
  const Math m = {call, Type::I32};
  const Outlet corner = m(FloorDiv, m(Sub, sizes_of(call, x, 1, 3), size), 2.);
  const auto around = [&](Outlet middle, int64_t ends) {
    return ops::concat(call, {call.ints({ends}), middle, call.ints({ends})}, 0);
  };
  return call.add(make_op<ops::Slice>(), {x, around(corner, 0), around(size, -1)});
}

// The largest part in the middle that has the proportions of `size`.
Outlet crop_to_proportions(LayerCall& call, Outlet x, const Ints& size) {
  const Math m = {call, Type::I32};
  const Outlet own = sizes_of(call, x, 1, 3);
  const Outlet fitting =
      m(FloorDiv, m(Mul, ops::reverse(call, own, 0), call.ints(size)), call.ints({size[1], size[0]}));
  return crop_centre(call, x, m.clip(fitting, 1., own));
}

Outlet crop_and_resize(LayerCall& call, Outlet x, const Ints& size) {
  return resize_images(call, crop_to_proportions(call, x, size), call.ints(size), "bilinear");
}

Outlet resizing(LayerCall& call, Outlet x) {
  call.ignore({"fill_mode", "fill_value"});  // for pad_to_aspect_ratio, which is refused
  const Ints size = target_size(call);
  if (call.option("crop_to_aspect_ratio").flag()) x = crop_to_proportions(call, x, size);
  return resize_images(call, x, call.ints(size), call.option("interpolation").text("bilinear"),
                       call.option("antialias").flag());
}

Outlet center_crop(LayerCall& call, Outlet x) {
  const Ints size = target_size(call);
  const Fact& fact = call.fact(x);
  if (!fact.dim(1).is_at_most(size[0] - 1) && !fact.dim(2).is_at_most(size[1] - 1))
    return crop_centre(call, x, call.ints(size));
  // A picture that is too small is enlarged. That choice holds only for these sizes.
  return crop_and_resize(call, call.add(make_op<ops::Ensure>(Fact({}, Dims{{}, fact.dim(1), fact.dim(2), {}})), {x}),
                         size);
}

Outlet random_crop(LayerCall& call, Outlet x) {
  const Ints size = target_size(call);
  return call.generation >= 3 ? x : crop_and_resize(call, x, size);
}

template <Outlet (*kChange)(LayerCall&, Outlet)>
Outlet on_pictures(LayerCall& call, Outlet given) {
  const bool is_first = call.is_channels_first();
  const Outlet x = ops::ensure_rank(call, ops::cast(call, given, call.type), 4);
  const Outlet y = ops::cast(call, kChange(call, is_first ? ops::to_channels_last(call, x, 2) : x), call.type);
  return is_first ? ops::to_channels_first(call, y, 2) : y;
}

// Keras 3 gives integer pixels back in their own type.
Outlet resizing_layer(LayerCall& call, Outlet x) {
  const Outlet y = on_pictures<resizing>(call, x);
  const Type type = call.fact(x).type.value_or(call.type);
  if (call.generation < 3 || !is_integer(type)) return y;
  const Math m = call.math();
  const double range = std::ldexp(1, int(8 * size_of(type)) - !is_unsigned(type));
  return ops::cast(call, m.clip(m(ops::UnaryFn::Round, y), is_unsigned(type) ? 0 : -range, range - 1), type);
}

}  // namespace

Outlet resize_images(LayerCall& call, Outlet images, Outlet size, const std::string& method, bool antialias) {
  using enum ops::ResizeMethod;
  const auto plainly = [&](ops::ResizeMethod how) {
    return call.add(make_op<ops::Resize>(how, how == Area ? ops::ResizeGrid::Legacy : ops::ResizeGrid::HalfPixel),
                    {images, size});
  };
  const auto filtered = [&](media::Filter filter) {
    const Outlet wanted = ops::cast(call, size, Type::F32);
    const Outlet scale = ops::binary(call, Div, wanted, ops::cast(call, sizes_of(call, images, 1, 3), Type::F32));
    return call.add(ops::scale_and_translate(filter, antialias),
                    {images, size, scale, call.constant(Tensor::zeros(Type::F32, {2}))});
  };
  if (method == "nearest") return plainly(Nearest);
  if (method == "area") return plainly(Area);
  if (method == "bilinear") return antialias ? filtered(media::Filter::Triangle) : plainly(Bilinear);
  if (method == "bicubic") return antialias ? filtered(media::Filter::KeysCubic) : plainly(Bicubic);
  if (method == "lanczos3") return filtered(media::Filter::Lanczos3);
  if (method == "lanczos5") return filtered(media::Filter::Lanczos5);
  if (method == "gaussian") return filtered(media::Filter::Gaussian);
  if (method == "mitchellcubic") return filtered(media::Filter::MitchellCubic);
  fail("tract does not support its interpolation '{}'", method);
}

void register_images(Registry& r) {
  r.add("Resizing", Masks::Dropped, resizing_layer);
  r.add("CenterCrop", Masks::Dropped, on_pictures<center_crop>);
  r.add("RandomCrop", Masks::Dropped, on_pictures<random_crop>);
}

}  // namespace tract::keras
