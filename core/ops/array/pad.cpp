#include "core/ops/array/pad.h"

#include <array>

#include "core/ops/index_type.h"

namespace tract::ops {

Attributes Pad::attributes() const { return {{"mode", std::array{"constant", "reflect", "symmetric"}[size_t(mode)]}}; }

void Pad::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, in[0].type);
  s.equals(out[0].rank, in[0].rank);
  require_index_type(s, in[1], "integer paddings");
  s.equals(in[1].rank, 2);
  s.equals(in[1].shape[0], in[0].rank, "rows of paddings");
  s.equals(in[1].shape[1], 2);
  if (in.size() > 2) {
    s.equals(in[2].type, in[0].type);
    s.equals(in[2].rank, 0);
  }
  for (int64_t axis = 0; axis < in[0]->rank().value_or(0); ++axis) {
    for (const int64_t side : {0, 1}) {
      const Dim margin = in[1].value[2 * axis + side].get();
      if (margin.is_at_most(-1)) fail("a padding is negative ({})", margin.to_string());
      const Dim spare = in[0]->dim(axis) - margin - int64_t(mode == PadMode::Reflect);
      if (mode != PadMode::Constant && margin.is_at_least(1) && spare.is_at_most(-1)) {
        fail("it cannot mirror {} frames on axis {} of {}", margin.to_string(), axis, in[0]->to_string());
      }
    }
    s.equals(out[0].shape[axis], in[0].shape[axis] + (in[1].value[2 * axis].get() + in[1].value[2 * axis + 1].get()));
  }
}

// The input goes to the middle. Then the margins of each axis are filled, last axis first, around what is there.
std::vector<Copy> Pad::copies(const Facts& in, const Facts& out) const {
  const Ints margins = *in[1].ints(), strides = strides_of(*out[0].fixed_shape());
  Shape filled = *in[0].fixed_shape();
  int64_t corner = 0;
  for (size_t axis = 0; axis < filled.size(); ++axis) corner += margins[2 * axis] * strides[axis];
  std::vector<Copy> copies = {{0, 0, filled, 0, strides_of(filled), corner, strides}};
  for (size_t axis = filled.size(); axis-- > 0;) {
    const int64_t before = margins[2 * axis], after = margins[2 * axis + 1], size = filled[axis];
    const int64_t skipped = mode == PadMode::Reflect;
    const auto fill_margin = [&](int64_t count, int64_t first, int64_t mirrored) {
      Copy copy{in.size() > 2 ? 2 : Copy::kZeros, 0,      filled, 0, Ints(filled.size()),
                corner + first * strides[axis],   strides};
      copy.shape[axis] = count;
      if (mode != PadMode::Constant) {
        copy.input = Copy::kOutput;
        copy.from = corner + mirrored * strides[axis];
        copy.from_strides = strides;
        copy.from_strides[axis] *= -1;
      }
      copies.push_back(copy);
    };
    fill_margin(before, -before, before - 1 + skipped);
    fill_margin(after, size, size - 1 - skipped);
    filled[axis] += before + after;
    corner -= before * strides[axis];
  }
  return copies;
}

}  // namespace tract::ops
