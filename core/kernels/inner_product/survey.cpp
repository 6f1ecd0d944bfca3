// Finds the panels on which Winograd's inner product is as good as plain sums.

#include <algorithm>
#include <cmath>

#include "core/kernels/dispatch.h"
#include "core/kernels/inner_product/inner_product.h"
#include "core/kernels/short_fraction.h"

#define HWY_TARGET_INCLUDE "core/kernels/inner_product/survey.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;

// The error of an output grows with the ratio of its row's norm to its column's, either way.
constexpr float kMaxNormRatio = 8;
// Each input adds rounding error to each output, whatever their weight. So no input may have only weights below this
// share of a typical one, as one in other units has. Nor may a column have many below that share, as a mask has.
constexpr float kLeastWeightOfInput = 1.0F / 32, kNegligibleWeight = 1.0F / 256, kMaxNegligibleShare = 1.0F / 8;

struct PanelSurvey {
  float squares[kWidestPanel * kLanes];
  float greatest[kWidestPanel * kLanes];
  float negligible[kWidestPanel * kLanes];
};

/// Gives false as soon as it meets an input whose weights are all small.
template <size_t Vectors>
bool survey_panel(const float* b, size_t depth, float typical, PanelSurvey& survey) {
  Vector squares[Vectors], greatest[Vectors], negligible[Vectors];
  TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) squares[v] = greatest[v] = negligible[v] = splat(0);
  for (size_t k = 0; k < depth; ++k) {
    Vector of_input = splat(0);
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v, b += kLanes) {
      const Vector size = hn::Abs(load(b));
      squares[v] = hn::MulAdd(size, size, squares[v]);
      greatest[v] = hn::Max(greatest[v], size);
      negligible[v] =
          hn::Add(negligible[v], hn::IfThenElseZero(hn::Lt(size, splat(typical * kNegligibleWeight)), splat(1)));
      of_input = hn::Max(of_input, size);
    }
    if (hn::AllFalse(Floats(), hn::Gt(of_input, splat(typical * kLeastWeightOfInput)))) return false;
  }
  TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
    store(squares[v], survey.squares + v * kLanes);
    store(greatest[v], survey.greatest + v * kLanes);
    store(negligible[v], survey.negligible + v * kLanes);
  }
  return true;
}

/// Whole numbers, short fractions and weights of one magnitude often have exact sums, which must stay so.
bool has_exact_sums(const float* column, size_t depth, size_t width, float squares, float greatest) {
  size_t k = 0;
  while (k < depth && is_short_fraction(column[k * width])) ++k;
  return k == depth || greatest * greatest * static_cast<float>(depth) < 1.01F * squares;
}

template <size_t Vectors>
bool sum_cross_terms(const float* b, size_t depth, size_t columns, float typical, float* cross_sums) {
  constexpr size_t kWidth = Vectors * kLanes;
  PanelSurvey survey;
  if (!survey_panel<Vectors>(b, depth, typical, survey)) return false;
  for (size_t column = 0; column < columns; ++column) {
    const float ratio = std::sqrt(survey.squares[column] / static_cast<float>(depth)) / typical;
    if (!(ratio < kMaxNormRatio && ratio > 1 / kMaxNormRatio) ||
        survey.negligible[column] > kMaxNegligibleShare * static_cast<float>(depth) ||
        has_exact_sums(b + column, depth, kWidth, survey.squares[column], survey.greatest[column]))
      return false;
  }
  Vector sums[Vectors];
  TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) sums[v] = splat(0);
  for (size_t group = 0; group < depth / kInnerProductGroup; ++group, b += kInnerProductGroup * kWidth) {
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
      const float* at = b + v * kLanes;
      sums[v] = hn::MulAdd(load(at), load(at + kWidth), sums[v]);
      sums[v] = hn::NegMulAdd(load(at + 3 * kWidth), load(at + 4 * kWidth), sums[v]);
    }
  }
  TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) store(sums[v], cross_sums + v * kLanes);
  return true;
}

template <size_t Vectors = kPanelVectors>
bool survey_slabs(const float* b, size_t depth, size_t columns, float typical, float* cross_sums) {
  if constexpr (Vectors < 2) {
    return false;
  } else {
    if (divide_up(columns, kLanes) != Vectors) return survey_slabs<Vectors - 1>(b, depth, columns, typical, cross_sums);
    const DepthSlabs slabs(depth);
    for (size_t i = 0; i < slabs.count; ++i, cross_sums += Vectors * kLanes) {
      if (!sum_cross_terms<Vectors>(b + slabs[i].begin * Vectors * kLanes, slabs[i].size(), columns, typical,
                                    cross_sums))
        return false;
    }
    return true;
  }
}

}  // namespace

bool survey_panels(const Panels& b, float typical, float* cross_sums) {
  // Beyond these, the squares of the weights or of the scaled rows could leave the range of f32.
  const bool is_in_range = typical > 0x1p-24F && typical < 0x1p24F;
  const size_t depth = b.layout.depth;
  bool any = false;
  for (size_t index = 0; index < b.layout.panels; ++index) {
    const Interval columns = b.layout.panel(index);
    float* const sums = cross_sums + cross_sum_floats(depth, columns.begin);
    const bool suits =
        is_in_range && survey_slabs(b.data + columns.begin * depth, depth, columns.size(), typical, sums);
    if (!suits) *sums = NAN;
    any = any || suits;
  }
  return any;
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

bool survey_columns(const Panels& b, float typical_weight, float* cross_sums) {
  return TRACT_DISPATCH_TO(b.layout.isa, survey_panels)(b, typical_weight, cross_sums);
}

}  // namespace tract::kernels
#endif
