#include "core/ops/nn/window.h"

#include <algorithm>

#include "core/base/limits.h"
#include "core/facts/polynomial.h"

namespace tract::ops {

namespace {

// max(frames / stride, 0). An earlier window's max(x, 0) in `frames` is left out where that changes nothing, which
// keeps the length after many windows short.
Dim whole_strides(const Dim& frames, int64_t stride) {
  const Polynomial* sum = frames.expression();
  if (sum && sum->terms.size() == 1 && sum->terms[0].coefficient == 1 && sum->terms[0].factors.size() == 1) {
    const Atom& atom = sum->terms[0].factors[0];
    if (atom.kind == Atom::Kind::Max && atom.right == 0 && sum->constant < stride)
      return max((atom.left + sum->constant) / stride, 0);
  }
  return max(frames / stride, 0);
}

// The frames that are left for strides to take, the first included. TensorFlow divides them towards zero, so a window
// that is too large by less than two strides gives no frames, and only a larger one is an error.
Dim room_for_strides(const Window& window, size_t axis, const Dim& size, const Dim& kernel) {
  return size + window.before[axis] + window.after[axis] - window.span(axis, kernel) + window.strides[axis];
}

}  // namespace

Window Window::plain(size_t rank) { return {Ints(rank, 1), Ints(rank, 1), Ints(rank, 0), Ints(rank, 0)}; }

void Window::check() const {
  const auto require = [&](const Ints& values, int64_t least, const char* what) {
    const auto is_valid = [&](int64_t value) { return value >= least && value <= INT32_MAX; };
    if (values.size() == rank() && std::ranges::all_of(values, is_valid)) return;
    fail("its {} are {}, and must be {} numbers from {} to {}", what, to_string(values), rank(), least, INT32_MAX);
  };
  require(strides, 1, "strides");
  require(dilations, 1, "dilations");
  require(before, 0, "paddings");
  require(after, 0, "paddings");
}

Dim Window::span(size_t axis, const Dim& kernel) const { return (kernel - 1) * dilations[axis] + 1; }

std::pair<Dim, Dim> Window::padding(size_t axis, const Dim& size, const Dim& kernel) const {
  if (!same) return {before[axis], after[axis]};
  const Dim uncovered = strides[axis] == 1 ? 1 : size - (output_size(axis, size, kernel) - 1) * strides[axis];
  const Dim total = max(span(axis, kernel) - uncovered, 0);
  return {total / 2, total - total / 2};
}

Dim Window::output_size(size_t axis, const Dim& size, const Dim& kernel) const {
  if (same) return ceil_div(size, strides[axis]);
  const Dim room = room_for_strides(*this, axis, size, kernel);
  return strides[axis] == 1 ? room : whole_strides(room, strides[axis]);
}

void Window::rules(Solver& s, const Port& x, const Port& y, const Dims& kernel) const {
  s.equals(x.rank, int64_t(rank()) + 2);
  s.equals(y.rank, x.rank);
  s.equals(y.shape[0], x.shape[0]);
  for (int axis = 0; axis < int(rank()); ++axis) {
    const DimRef size = x.shape[axis + 1];
    const Dim result = output_size(axis, size.get(), kernel[axis]);
    if (kernel[axis].is_at_most(0)) fail("its window {} is empty", to_string(kernel));
    if (!same && room_for_strides(*this, axis, size.get(), kernel[axis]).is_at_most(-strides[axis])) {
      Conflict conflict(fmt::format("its window {} does not fit in {}", to_string(kernel), x->to_string()));
      conflict.sides = {size};
      throw conflict;
    }
    if (result.integer() && result == y->dim(axis + 1)) continue;
    if (strides[axis] == 1) {  // linear, so it works backwards too
      s.equals(y.shape[axis + 1], size + output_size(axis, 0, kernel[axis]));
    } else {
      s.equals(y.shape[axis + 1], result);
    }
  }
}

Attributes Window::attributes() const {
  const Window usual = plain(rank());
  Attributes attributes;
  if (strides != usual.strides) attributes.emplace_back("strides", strides);
  if (dilations != usual.dilations) attributes.emplace_back("dilations", dilations);
  const bool is_padded = before != usual.before || after != usual.after;
  attributes.emplace_back("padding", same ? "same" : is_padded ? to_string(before) + to_string(after) : "valid");
  return attributes;
}

WindowPositions::WindowPositions(const Window& window, const Shape& input, const Shape& output, Ints kernel)
    : window_(window),
      input_(input.begin() + 1, input.end() - 1),
      output_(output.begin() + 1, output.end() - 1),
      kernel_(std::move(kernel)) {
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    window_.before[axis] = *window.padding(axis, input_[axis], kernel_[axis]).first.integer();
  }
  require_memory(std::min<size_t>(volume(kernel_), SIZE_MAX / 8) * 8, "its window");
  taps_.resize(volume(kernel_));
}

int64_t WindowPositions::outputs() const { return volume(output_); }

int64_t WindowPositions::inputs() const { return volume(input_); }

const Ints& WindowPositions::at(int64_t output) {
  // From the last axis to the first. Each repeats the taps so far, once for each of its own.
  int64_t known = 1, stride = 1;
  if (taps_.empty()) return taps_;
  taps_[0] = 0;
  for (size_t axis = input_.size(); axis-- > 0; known *= kernel_[axis], stride *= input_[axis]) {
    const int64_t first = output % output_[axis] * window_.strides[axis] - window_.before[axis];
    output /= output_[axis];
    for (int64_t tap = kernel_[axis]; tap-- > 0;) {
      const int64_t frame = first + tap * window_.dilations[axis];
      const bool is_inside = frame >= 0 && frame < input_[axis];
      for (int64_t i = 0; i < known; ++i)
        taps_[tap * known + i] = is_inside && taps_[i] >= 0 ? taps_[i] + frame * stride : -1;
    }
  }
  return taps_;
}

}  // namespace tract::ops
