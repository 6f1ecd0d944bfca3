#include "onnx/ops/windows.h"

#include "core/base/limits.h"
#include "core/ops/layers.h"

namespace tract::onnx {

Term channels_last(const Term& x, size_t spatial_rank) {
  return spatial_rank == 0 ? x : Term(x.builder(), ops::to_channels_last(x.builder(), x, spatial_rank));
}

Term channels_first(const Term& x, size_t spatial_rank) {
  return spatial_rank == 0 ? x : Term(x.builder(), ops::to_channels_first(x.builder(), x, spatial_rank));
}

WindowAttributes::WindowAttributes(const Attrs& attrs, size_t spatial_rank)
    : auto_pad(AutoPad(attrs.text("auto_pad", "").empty()
                           ? 0
                           : attrs.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}))) {
  if (spatial_rank < 1 || spatial_rank > kMaxRank) fail("its window needs from 1 to {} axes", kMaxRank - 2);
  const auto listed = [&](std::string_view name, size_t count, int64_t usual) {
    const Ints values = attrs.ints(name);
    if (!values.empty() && values.size() != count)
      fail("its attribute '{}' has {} values and needs {}", name, values.size(), count);
    return values.empty() ? Ints(count, usual) : values;
  };
  window = ops::Window::plain(spatial_rank);
  window.strides = listed("strides", spatial_rank, 1);
  window.dilations = listed("dilations", spatial_rank, 1);
  window.same = auto_pad == AutoPad::SameUpper;
  if (const Ints pads = listed("pads", 2 * spatial_rank, 0); auto_pad == AutoPad::NotSet) {
    window.before.assign(pads.begin(), pads.begin() + ptrdiff_t(spatial_rank));
    window.after.assign(pads.begin() + ptrdiff_t(spatial_rank), pads.end());
  }
  window.check();
}

void WindowAttributes::split_padding(size_t axis, int64_t total) {
  const int64_t half = std::max<int64_t>(total, 0) / 2;
  window.before[axis] = auto_pad == AutoPad::SameUpper ? half : std::max<int64_t>(total, 0) - half;
  window.after[axis] = total - window.before[axis];
  window.same = false;
}

void WindowAttributes::spell_out_padding(const Term& x, const Ints& kernel) {
  if (!is_same()) return;
  ops::Window same = window;
  same.same = true;
  for (size_t axis = 0; axis < same.rank(); ++axis) {
    const Dim size = same.strides[axis] == 1 ? Dim() : Dim(x.dim(int64_t(axis) + 1));
    const auto [before, after] = same.padding(axis, size, kernel.at(axis));
    split_padding(axis, (before + after).integer().value());
  }
}

std::vector<Operand> spatial_margins(const Ints& before, const Ints& after) {
  std::vector<Operand> margins(2 * before.size() + 4, 0);
  for (size_t axis = 0; axis < before.size(); ++axis) {
    margins[2 * axis + 2] = before[axis];
    margins[2 * axis + 3] = after[axis];
  }
  return margins;
}

}  // namespace tract::onnx
