#pragma once

#include "core/graph/op.h"
#include "core/media/resample.h"

namespace tract::ops {

enum class ResizeMethod { Nearest, Bilinear, Bicubic, Area };

/// Where the samples of a resized axis lie on the original.
enum class ResizeGrid {
  /// From the first pixel on, at steps of the ratio of the sizes.
  Legacy,
  /// The first and the last pixels coincide.
  Corners,
  /// The outer edges of the first and the last pixels coincide.
  HalfPixel,
};

/// (images [batch, rows, columns, channels], size [2]). All but `Nearest` give f32.
class Resize : public Op {
 public:
  Resize(ResizeMethod method, ResizeGrid grid) : method(method), grid(grid) {}
  std::string name() const override;
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;
  Dim multiply_adds(const Facts& in, const Facts& out) const override;

  const ResizeMethod method;
  const ResizeGrid grid;
};

/// The gradient of a `Resize` by any method but `Area`, from (that of its result, its images). For `Nearest` the second
/// is the images' size [2].
OpPtr resize_gradient(ResizeMethod method, ResizeGrid grid);

/// (images, size, scale [2], shift [2]).
OpPtr scale_and_translate(media::Filter filter, bool antialias);
/// (gradient of its result, images, scale, shift).
OpPtr scale_and_translate_gradient(media::Filter filter, bool antialias);

/// (images, boxes [count, 4], image of each box, size). Samples outside the image are `outside`.
OpPtr crop_and_resize(bool nearest, float outside);

}  // namespace tract::ops
