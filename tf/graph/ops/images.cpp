// Resizing, detection, picture files and colours.
#include "core/ops/build.h"
#include "core/ops/image/pictures.h"
#include "core/ops/image/resize.h"
#include "core/ops/image/suppression.h"
#include "core/ops/image/warp.h"
#include "tf/graph/ops/as_is.h"

namespace tract::tf {
namespace {

ops::ResizeGrid resize_grid(A a) {
  const bool corners = a.flag("align_corners", false), half_pixel = a.flag("half_pixel_centers", false);
  if (corners && half_pixel) fail("its attributes 'align_corners' and 'half_pixel_centers' are both set");
  using enum ops::ResizeGrid;
  return corners ? Corners : half_pixel ? HalfPixel : Legacy;
}

template <ops::ResizeMethod kMethod>
OpPtr resize(A a) {
  return make_op<ops::Resize>(kMethod, resize_grid(a));
}

template <ops::ResizeMethod kMethod>
OpPtr resize_gradient(A a) {
  return ops::resize_gradient(kMethod, resize_grid(a));
}

template <OpPtr (*kMake)(media::Filter, bool)>
OpPtr with_filter(A a) {
  const size_t filter = a.choice(
      "kernel_type", {"box", "triangle", "gaussian", "keyscubic", "mitchellcubic", "lanczos1", "lanczos3", "lanczos5"},
      "lanczos3");
  return kMake(media::Filter(filter), a.flag("antialias", true));
}

OpPtr crop_and_resize(A a) {
  return ops::crop_and_resize(a.choice("method", {"bilinear", "nearest"}, "bilinear") == 1,
                              a.real("extrapolation_value", 0));
}

OpPtr warp_projectively(A a) {
  return ops::warp_projectively(
      a.choice("interpolation", {"NEAREST", "BILINEAR"}) == 1,
      ops::WarpFill(a.choice("fill_mode", {"CONSTANT", "REFLECT", "WRAP", "NEAREST"}, "CONSTANT")));
}

template <ops::SuppressionResults kResults>
OpPtr suppress(A a) {
  return ops::suppress_boxes(kResults, a.flag("pad_to_max_output_size", false), a.real("iou_threshold", 0.5));
}

media::Decoding decoding_of(A a) {
  const int64_t channels = a.integer("channels", 0), shrink = a.integer("ratio", 1);
  const Type type = a.type("dtype", Type::U8);
  if (channels < 0 || channels > 4) fail("it cannot decode to {} channels", channels);
  if (shrink != 1 && shrink != 2 && shrink != 4 && shrink != 8) fail("its ratio {} is not 1, 2, 4 or 8", shrink);
  if (type != Type::U8 && type != Type::U16 && type != Type::F32) fail("it cannot decode to {}", name_of(type));
  return {int(channels), type, int(shrink), a.flag("fancy_upscaling", true),
          a.choice("dct_method", {"", "INTEGER_FAST", "INTEGER_ACCURATE"}, "") == 2};
}

// (x - mean) * factor + mean, for each channel of each image
Outlets import_adjust_contrast(Import& node) {
  using enum ops::BinaryFn;
  const Outlet x = node.input(0), mean = ops::reduce(node, ops::ReduceFn::Mean, x, {-3, -2}, true);
  const Outlet factor = ops::cast(node, node.input(1), node.attrs.type("T", Type::F32));
  return {ops::binary(node, Add, ops::binary(node, Mul, ops::binary(node, Sub, x, mean), factor), mean)};
}

void register_files(Registry& r) {
  using enum ops::Frames;
  const auto still = [](A a) { return ops::decode_picture(decoding_of(a), First); };
  constexpr std::string_view kLimits = "a truncated file is an error, even with `try_recover_truncated`";
  r.add("DecodeJpeg", 1, as_is(still)).limits = kLimits;
  r.add("DecodeAndCropJpeg", 2, as_is([](A a) { return ops::decode_jpeg_crop(decoding_of(a)); })).limits = kLimits;
  r.add("ExtractJpegShape", 1, as_is([](A a) { return ops::jpeg_shape(index_type(a, "output_type", Type::I32)); }));
  r.add("DecodePng", 1, as_is(still));
  r.add("DecodeBmp", 1, as_is(still));
  r.add("DecodeGif", 1, as_is([] { return ops::decode_picture({.channels = 3}, All); }));
  r.add("DecodeImage", 1, as_is([](A a) {
          return ops::decode_picture(decoding_of(a), a.flag("expand_animations", true) ? AsStored : First);
        }))
      .limits = "JPEG, PNG, GIF and BMP";
  r.add("EncodePng", 1, as_is([](A a) { return ops::encode_png(a.integer("compression", -1)); }));
}

}  // namespace

void register_images(Registry& r) {
  r.add("ResizeNearestNeighbor", 2, as_is(resize<ops::ResizeMethod::Nearest>));
  r.add("ResizeBilinear", 2, as_is(resize<ops::ResizeMethod::Bilinear>));
  r.add("ResizeBicubic", 2, as_is(resize<ops::ResizeMethod::Bicubic>));
  r.add("ResizeArea", 2, as_is(resize<ops::ResizeMethod::Area>));
  r.add("ResizeNearestNeighborGrad", 2, as_is(resize_gradient<ops::ResizeMethod::Nearest>));
  r.add("ResizeBilinearGrad", 2, as_is(resize_gradient<ops::ResizeMethod::Bilinear>));
  r.add("ResizeBicubicGrad", 2, as_is(resize_gradient<ops::ResizeMethod::Bicubic>));
  r.add("ScaleAndTranslate", 4, as_is(with_filter<ops::scale_and_translate>));
  r.add("ScaleAndTranslateGrad", 4, as_is(with_filter<ops::scale_and_translate_gradient>));
  r.add("CropAndResize", 4, as_is(crop_and_resize));
  r.add("ImageProjectiveTransformV2", 3, as_is(warp_projectively));
  r.add("ImageProjectiveTransformV3", 4, as_is(warp_projectively));

  using enum ops::SuppressionResults;
  r.add("NonMaxSuppression", 3, as_is(suppress<Nothing>));
  r.add("NonMaxSuppressionV2", 4, as_is(suppress<Nothing>));
  r.add("NonMaxSuppressionV3", 5, as_is(suppress<Nothing>));
  r.add("NonMaxSuppressionV4", 5, as_is(suppress<Count>));
  r.add("NonMaxSuppressionV5", 6, as_is(suppress<ScoresAndCount>));
  r.add("CombinedNonMaxSuppression", 6,
        as_is([](A a) { return ops::suppress_by_class(a.flag("pad_per_class", false), a.flag("clip_boxes", true)); }));

  r.add("RGBToHSV", 1, as_is([] { return ops::change_colours(ops::ColourChange::RgbToHsv); }));
  r.add("HSVToRGB", 1, as_is([] { return ops::change_colours(ops::ColourChange::HsvToRgb); }));
  r.add("AdjustHue", 2, as_is([] { return ops::change_colours(ops::ColourChange::TurnHue); }));
  r.add("AdjustSaturation", 2, as_is([] { return ops::change_colours(ops::ColourChange::ScaleSaturation); }));
  r.add("AdjustContrastv2", 2, import_adjust_contrast);
  register_files(r);
}

}  // namespace tract::tf
