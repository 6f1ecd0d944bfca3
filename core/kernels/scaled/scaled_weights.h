#pragma once

#include "core/kernels/conv/filter.h"
#include "core/kernels/scaled/block_format.h"

namespace tract::kernels {

/// Rounded weights in panels, in memory that someone else owns. A step of the layout's depth is one word of the input.
struct ScaledPanels {
  const BlockFormat& format;
  PanelLayout layout;
  const std::byte* data;
  const float* column_scales;  ///< up to a whole vector

  ScaledPanels slice(Interval indices) const {
    const size_t column = indices.begin * layout.width;
    return {format, layout.slice(indices), data + column * layout.depth * format.weight_bytes(),
            column_scales + column};
  }
};

/// The finite weights of a convolution or product, rounded with a scale for each output channel.
class ScaledWeights {
 public:
  /// `floats` are those of `taps` taps, and were laid out for the format's instruction set.
  ScaledWeights(const PackedTaps& floats, size_t taps, const BlockFormat& format);

  ScaledPanels panels() const { return {format_, layout_, memory_.data(), column_scales_.data()}; }

 private:
  BlockFormat format_;
  PanelLayout layout_;
  AlignedBytes memory_;
  AlignedFloats column_scales_;
};

}  // namespace tract::kernels
