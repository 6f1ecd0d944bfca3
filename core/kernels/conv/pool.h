#pragma once

#include "core/kernels/conv/layer.h"
#include "core/kernels/isa.h"

namespace tract::kernels {

/// The maximum or the average of each window of an NHWC image. Padding counts in neither, and a NaN wins.
class PoolLayer final : public Layer {
 public:
  enum class Kind { Max, Average };

  PoolLayer(Kind kind, const WindowGeometry& window, size_t channels, Epilogue epilogue = {});

  size_t scratch_floats(size_t) const override { return 0; }
  void run(const LayerRun& run) const override;

 private:
  Isa isa_ = current_isa();
  Kind kind_;
  WindowGeometry window_;
  size_t channels_;
  Epilogue epilogue_;
};

}  // namespace tract::kernels
