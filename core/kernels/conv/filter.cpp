#include "core/kernels/conv/filter.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/kernels/conv/winograd_transforms.h"
#include "core/kernels/inner_product/inner_product.h"
#include "core/kernels/scaled/scaled_weights.h"
#include "core/kernels/tuning.h"

namespace tract::kernels {

Taps Taps::dense(const void* data, size_t height, size_t width, size_t inputs, size_t outputs) {
  const auto tap = static_cast<ptrdiff_t>(inputs * outputs);
  return {{data, inputs, outputs, outputs}, height, width, tap * static_cast<ptrdiff_t>(width), tap};
}

Matrix Taps::at(size_t y, size_t x) const {
  Matrix tap = first;
  tap.data = first.at(0, 0) + static_cast<ptrdiff_t>(y) * y_stride + static_cast<ptrdiff_t>(x) * x_stride;
  return tap;
}

PackedTaps::PackedTaps(const Taps& taps, const float* scale, Points points, std::function<void()> after_reading)
    : taps_(taps),
      scale_(scale),
      points_(points),
      after_reading_(std::move(after_reading)),
      layout_((points.count() > 1 ? points.count() : taps.width) * points.plain_lines(taps.height) * taps.inputs(),
              taps.outputs()) {}

bool PackedTaps::begin_run(bool can_pack) {
  if (stored_.load(std::memory_order_acquire)) return true;
  if (can_pack && !used_.exchange(true)) return false;
  const std::lock_guard lock(storing_);
  if (!stored_) {
    memory_ = AlignedFloats(layout_.size());
    store();
    finite_ = all_finite(memory_.data(), layout_.size());
    stored_ = true;
  }
  return true;
}

const float* PackedTaps::stored_cross_sums() {
  std::call_once(surveyed_, [&] {
    cross_sums_.resize(cross_sum_floats(layout_.depth, layout_.padded_columns()));
    if (!survey_columns(stored(), typical_weight(), cross_sums_.data())) cross_sums_.clear();
  });
  return cross_sums_.empty() ? nullptr : cross_sums_.data();
}

float PackedTaps::typical_weight() {
  std::call_once(sampled_, [&] {
    constexpr size_t kRows = 8, kColumns = 32;
    constexpr float kMedianOfNormal = 0.6745F;  // of the magnitudes, over their RMS
    std::array<float, kRows * kColumns> sizes;
    for (size_t i = 0; i < sizes.size(); ++i) {
      const size_t row = i / kColumns * layout_.depth / kRows, column = i % kColumns * layout_.columns / kColumns;
      const size_t tap = row / taps_.inputs();
      const void* const weight = taps_.at(tap / taps_.width, tap % taps_.width).at(row % taps_.inputs(), column);
      std::memcpy(&sizes[i], weight, sizeof(float));
      sizes[i] = std::fmin(std::abs(sizes[i] * (scale_ != nullptr ? scale_[column] : 1)), INFINITY);
    }
    std::ranges::nth_element(sizes, sizes.begin() + sizes.size() / 2);
    typical_weight_ = sizes[sizes.size() / 2] / kMedianOfNormal;
  });
  return typical_weight_;
}

size_t PackedTaps::panels_per_packing() const {
  const size_t cached = layout_.panels_within(tuning::kPackedPanelsOfL2.of(cache_sizes().l2));
  return std::max(cached,
                  std::min(tuning::kMinPackedColumns / layout_.width, layout_.panels_within(tuning::kMaxPackedBytes)));
}

void PackedTaps::store() {
  if (points_.count() > 1 || taps_.height * taps_.width > 1) {
    pack({0, layout_.panels}, memory_.data());
    return done_packing();
  }
  // The largest weights are those of one matrix. They are let go piece by piece, or both forms would be in memory.
  Matrix piece = taps_.first;
  for (size_t row = 0; row < taps_.inputs(); row += piece.rows) {
    piece.data = taps_.first.at(row, 0);
    piece.rows = std::min(taps_.inputs() - row,
                          piece.column_stride == 1 ? divide_up(tuning::kStoredPieceFloats, piece.columns) : SIZE_MAX);
    pack_rows(piece, row, layout_, memory_.data(), scale_);
    done_packing();
  }
}

Panels PackedTaps::pack(Interval panels, float* to) const {
  const Interval columns = layout_.span(panels);
  const PanelLayout layout = layout_.slice(panels);
  const float* scale = scale_ == nullptr ? nullptr : scale_ + columns.begin;
  Taps taps = taps_;
  taps.first = taps.first.slice(columns);
  if (points_.count() > 1) {
    winograd::transform_taps(taps, scale, points_, layout, to);
  } else {
    for (size_t tap = 0; tap < taps.height * taps.width; ++tap) {
      pack_rows(taps.at(tap / taps.width, tap % taps.width), tap * taps.inputs(), layout, to, scale);
    }
  }
  return {layout, to};
}

void PackedTaps::done_packing() const {
  if (after_reading_) after_reading_();
}

Filter::Filter(const Taps& taps, std::vector<float> scale, std::vector<float> bias, std::function<void()> after_reading)
    : taps_(taps), scale_(std::move(scale)), bias_(std::move(bias)), after_reading_(std::move(after_reading)) {
  // As in a plain sum, which starts from +0, no kernel then gives -0 for a window of zeros.
  for (float& value : bias_) value += 0.0F;
}

PackedTaps& Filter::packed(const Taps& part, size_t channel, Points points) const {
  const FormKey key = {part.first.data, part.height, part.width, part.y_stride, part.x_stride,
                       part.outputs(),  points.y,    points.x,   current_isa()};
  const std::lock_guard lock(mutex_);
  return forms_.try_emplace(key, part, scale(channel), points, after_reading_).first->second;
}

const ScaledWeights& Filter::scaled(const Taps& part, size_t channel, const BlockFormat& format) const {
  const IsaScope scope(format.isa);
  const PackedTaps& floats = packed(part, channel);
  const std::lock_guard lock(mutex_);
  auto& form = scaled_forms_[{&floats, static_cast<int>(format.operands)}];
  if (!form) form = std::make_shared<const ScaledWeights>(floats, part.height * part.width, format);
  return *form;
}

}  // namespace tract::kernels
