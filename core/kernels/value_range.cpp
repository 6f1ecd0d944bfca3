#include "core/kernels/value_range.h"

#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/value_range.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/folds-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {

ValueRange range_of_rows(const Matrix& matrix) {
  using namespace lanes;
  const Vector first = splat(*matrix.at(0, 0));
  Vector low = first, high = first;
  auto nans = hn::IsNaN(first);
  const size_t step = matrix.column_stride == 1 ? kCount : 1;
  for (size_t row = 0; row < matrix.rows; ++row) {
    for (size_t column = 0; column < matrix.columns; column += step) {
      const size_t count = std::min(step, matrix.columns - column);
      const Vector values =
          count == kCount ? load(matrix.at(row, column)) : load_first(matrix.at(row, column), count, first);
      low = hn::Min(low, values);
      high = hn::Max(high, values);
      nans = hn::Or(nans, hn::IsNaN(values));
    }
  }
  if (!hn::AllFalse(Floats(), nans)) return ValueRange::unknown();
  return {fold_lanes<Least>(Floats(), low), fold_lanes<Greatest>(Floats(), high)};
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

ValueRange range_of(const Matrix& matrix) {
  Matrix rows = matrix.row_stride == 1 ? matrix.transposed() : matrix;
  if (rows.row_stride == 0) rows.rows = 1;
  if (rows.column_stride == 0) rows.columns = 1;
  return TRACT_DISPATCH(range_of_rows)(rows);
}

}  // namespace tract::kernels
#endif
