#pragma once

// The weights of a convolution or product, and the packed forms of them that all its plans share.

#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>
#include <vector>

#include "core/kernels/matmul.h"
#include "core/kernels/tuning.h"

namespace tract::kernels {

struct BlockFormat;
class ScaledWeights;

/// One matrix, inputs by outputs, for each tap of a window.
struct Taps {
  Matrix first;
  size_t height = 1;
  size_t width = 1;
  ptrdiff_t y_stride = 0;
  ptrdiff_t x_stride = 0;

  /// Floats laid out as [height][width][inputs][outputs].
  static Taps dense(const void* data, size_t height, size_t width, size_t inputs, size_t outputs);

  size_t inputs() const { return first.rows; }
  size_t outputs() const { return first.columns; }
  Matrix at(size_t y, size_t x) const;
};

/// How many points of a Winograd transform each axis has. One by one means no transform.
struct Points {
  size_t y = 1;
  size_t x = 1;

  size_t count() const { return y * x; }
  /// The lines of a kernel that stay untransformed, and so add to the depth of each point's product.
  size_t plain_lines(size_t height) const { return y == 1 ? height : 1; }
};

/// Taps, or their Winograd transform, as one tall matrix in panels.
///
/// Fresh memory costs more than one use of large weights does. So the first run may pack them a few panels at a
/// time into scratch memory, and only a second run stores them. Both give the same bits.
class PackedTaps {
 public:
  PackedTaps(const Taps& taps, const float* scale, Points points, std::function<void()> after_reading);

  const PanelLayout& layout() const { return layout_; }

  /// Begins a run. False means that it must pack for itself, which happens only if it `can_pack`.
  bool begin_run(bool can_pack);
  /// After `begin_run` gave true.
  Panels stored() const { return {layout_, memory_.data()}; }
  bool stored_all_finite() const { return finite_; }
  /// For Winograd's inner product. Null if it suits no panel.
  const float* stored_cross_sums();
  /// The RMS of a typical column of untransformed taps, judged from a sample.
  float typical_weight();

  /// Packs some panels for a run that does so itself. It calls `done_packing` at its end.
  Panels pack(Interval panels, float* to) const;
  void done_packing() const;
  /// How many it had best pack at once.
  size_t panels_per_packing() const;

  /// Whether the weights are so few that storing them at once costs nothing to speak of.
  bool is_small() const { return layout_.size() * sizeof(float) <= tuning::kSmallWeightsBytes; }

 private:
  void store();

  Taps taps_;
  const float* scale_;
  Points points_;
  std::function<void()> after_reading_;
  PanelLayout layout_;
  AlignedFloats memory_;
  bool finite_ = false;
  std::atomic<bool> used_ = false;
  std::atomic<bool> stored_ = false;
  std::mutex storing_;
  std::vector<float> cross_sums_;
  float typical_weight_ = 0;
  std::once_flag surveyed_, sampled_;
};

/// Computes `taps * scale + bias`, where `scale` and `bias` have one float for each output channel, or none.
class Filter {
 public:
  /// `after_reading` is told when the taps will not be needed for a while. It may also be what keeps them alive.
  Filter(const Taps& taps, std::vector<float> scale, std::vector<float> bias, std::function<void()> after_reading = {});

  const Taps& taps() const { return taps_; }
  const float* scale(size_t channel) const { return scale_.empty() ? nullptr : &scale_[channel]; }
  const float* bias(size_t channel) const { return bias_.empty() ? nullptr : &bias_[channel]; }

  /// The shared form of some of the taps, whose outputs start at `channel`. It lives as long as the filter.
  PackedTaps& packed(const Taps& part, size_t channel, Points points = {}) const;
  /// The same, rounded for block-scaled products.
  const ScaledWeights& scaled(const Taps& part, size_t channel, const BlockFormat& format) const;

 private:
  using FormKey = std::tuple<const void*, size_t, size_t, ptrdiff_t, ptrdiff_t, size_t, size_t, size_t, Isa>;

  Taps taps_;
  std::vector<float> scale_;
  std::vector<float> bias_;
  std::function<void()> after_reading_;
  mutable std::mutex mutex_;
  mutable std::map<FormKey, PackedTaps> forms_;
  mutable std::map<std::pair<const PackedTaps*, int>, std::shared_ptr<const ScaledWeights>> scaled_forms_;
};

}  // namespace tract::kernels
