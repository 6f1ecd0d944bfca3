// How the ops that reach along time pulse: each becomes a Delay and the same op without padding.
#include <cmath>

#include "core/control/scan.h"
#include "core/ops/array/join.h"
#include "core/ops/array/pad.h"
#include "core/ops/array/slice.h"
#include "core/ops/build.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/pool.h"
#include "core/ops/quant/integer_means.h"
#include "core/ops/quant/integer_product.h"
#include "core/pulse/pulsed_scan.h"
#include "core/pulse/pulser.h"

#include <algorithm>

namespace tract::pulsing {
namespace {

Tensor zero_like(const Fact& fact) { return Tensor::zeros(*fact.type, {}); }

bool is_spatial(const Pulser& p, size_t slot) {
  const Signal* x = p.signal(slot);
  return x && x->axis > 0 && x->axis + 1 < p.whole_input(slot).rank();
}

Ints kernel_of(const Pulser& p, size_t slot) {
  const std::optional<Shape> filter = p.whole_input(slot).fixed_shape();
  if (!filter) p.refuse("its filter grows with the stream");
  return {filter->begin(), filter->end() - 2};
}

// A window over `wide`, with its padding spelt out, and that along time taken out into a Slide.
struct SplitWindow {
  SplitWindow(const Pulser& p, const ops::Window& whole, const Fact& wide, const Ints& kernel, int time_axis)
      : window(whole), time(time_axis - 1), slide{kernel[time], whole.strides[time], whole.dilations[time]} {
    window.same = false;
    for (size_t axis = 0; axis < window.rank(); ++axis) {
      const auto [before, after] = whole.padding(axis, wide.dim(int64_t(axis) + 1), kernel[axis]);
      const std::optional<int64_t> start = p.settled(before);
      if (!start) {
        p.refuse(
            fmt::format("the padding before its strided SAME window depends on the total length, unless the "
                        "input's spec makes that a multiple of the strides, as {} does",
                        p.beat_length()));
      }
      window.before[axis] = axis == time ? 0 : *start;
      window.after[axis] = axis == time ? 0 : *after.integer();
      if (axis != time) continue;
      slide.before = *start;
      is_padded = *start > 0 || after != 0;
    }
  }

  ops::Window window;
  size_t time;
  Slide slide;
  bool is_padded = false;
};

SplitWindow split_window(const Pulser& p, const ops::Window& window, const Ints& kernel) {
  const Signal& x = *p.signal(0);
  p.require_multiple(x.frames, window.strides[x.axis - 1]);
  return {p, window, p.whole_input(0), kernel, x.axis};
}

Tensor zero_point_of(const Pulser& p) {
  const Tensor& zero_point = p.whole_input(ops::IntegerProduct::kXZeroPoint).value;
  if (zero_point.size() != 1) p.refuse("it pads with a zero point that is not constant");
  return zero_point.reshaped({});
}

void pulse_conv(Pulser& p, const ops::Conv& conv) {
  auto [window, time, slide, is_padded] = split_window(p, conv.window, kernel_of(p, 1));
  const auto* integer = p.node().as<ops::IntegerProduct>();
  if (is_padded) slide.padding = integer ? zero_point_of(p) : zero_like(p.whole_input(0));
  const Reached x = p.reach(p.flow(0), slide);
  window.dilations[time] = x.dilation;
  Outlets operands = {x.outlet};
  for (size_t slot = 1; slot < p.node().inputs.size(); ++slot) operands.push_back(p.operand(slot));
  const OpPtr op = make_op<ops::Conv>(window, conv.depthwise);
  p.give(p.add(integer ? integer->with_product(op) : op, operands), x.result);
}

// The share of each window along time that lies on the signal: the average of ones padded with zeros.
Outlet covered_share(Pulser& p, Flow x, const SplitWindow& split) {
  const size_t rank = split.window.rank();
  Shape shape(rank + 2, 1);
  shape[x.axis] = x.frames;
  x.outlet = p.constant(Tensor::filled(*p.whole_input(0).type, shape, 1));
  const Reached ones = p.reach(x, split.slide);
  Ints kernel(rank, 1);
  ops::Window window = ops::Window::plain(rank);
  kernel[split.time] = split.slide.taps;
  window.strides[split.time] = split.slide.stride;
  window.dilations[split.time] = ones.dilation;
  return p.add(make_op<ops::Pool>(ops::PoolFn::Average, kernel, window), {ones.outlet});
}

void pulse_pool(Pulser& p, const ops::Pool& pool) {
  SplitWindow split = split_window(p, pool.window, pool.kernel);
  const Type type = *p.whole_input(0).type;
  const bool is_max = pool.fn == ops::PoolFn::Max;
  if (split.is_padded && !is_float(type)) p.refuse("tract pads a pool along time only for floats");
  if (split.is_padded) split.slide.padding = Tensor::filled(type, {}, is_max ? -INFINITY : 0);
  const Reached x = p.reach(p.flow(0), split.slide);
  split.window.dilations[split.time] = x.dilation;
  const OpPtr op = p.node().as<ops::Pool>() ? make_op<ops::Pool>(pool.fn, pool.kernel, split.window)
                                            : make_op<ops::IntegerAveragePool>(pool.kernel, split.window);
  Outlet y = p.add(op, {x.outlet});
  if (split.is_padded && !is_max) y = ops::binary(p, ops::BinaryFn::Div, y, covered_share(p, p.flow(0), split));
  p.give(y, x.result);
}

// Each frame spreads over `span` results, so those of a pulse are whole once the frames that overlap them are there.
void pulse_transposed_conv(Pulser& p, const ops::ConvTranspose& conv) {
  const Flow x = p.flow(2);
  const auto [window, time, slide, is_padded] = SplitWindow(p, conv.window, p.whole_output(), kernel_of(p, 1), x.axis);
  const int64_t span = (slide.taps - 1) * slide.dilation + 1, overlap = (span - 1) / slide.stride;
  const Reached reached = p.reach(x, {.taps = overlap + 1, .before = overlap, .padding = zero_like(p.whole_input(2))});
  const Dims shape = p.pulsed_shape((x.frames + overlap - 1) * slide.stride + std::max(span, slide.stride));
  const Outlet spread = p.add(make_op<ops::ConvTranspose>(window, conv.depthwise),
                              {p.ints(*to_ints(shape)), p.operand(1), reached.outlet});
  p.give(ops::slice(p, spread, x.axis, overlap * slide.stride, (overlap + x.frames) * slide.stride),
         {x.axis, x.frames * slide.stride, x.delay * slide.stride + slide.before});
}

void pulse_pad(Pulser& p, const ops::Pad& pad) {
  const size_t time = 2 * size_t(p.signal(0)->axis);
  Dims margins = p.whole_input(1).dims().value_or(Dims(time + 2));
  if (margins[time] == 0 && margins[time + 1] == 0) return pulse_each_frame(p);
  if (pad.mode != ops::PadMode::Constant) p.refuse("it mirrors the signal at its ends");
  const std::optional<int64_t> before = margins[time].integer();
  margins[time] = margins[time + 1] = 0;
  if (!before || !to_ints(margins)) p.refuse("its padding depends on the total length, or on an input");
  const Tensor value = p.node().inputs.size() > 2 ? p.whole_input(2).value : zero_like(p.whole_input(0));
  if (!value) p.refuse("it pads with a value that is not constant");
  Reached y = p.reach(p.flow(0), {.before = *before, .padding = value});
  if (std::ranges::count(margins, Dim(0)) < std::ssize(margins)) {
    const Outlet paddings = ops::dims_constant(p, margins, {std::ssize(margins) / 2, 2});
    y.outlet = p.add(p.node().op, {y.outlet, paddings, p.constant(value)});
  }
  p.give(y.outlet, y.result);
}

// concat(c, x, c) along time is a Pad, if every element of the constants is the same.
void pulse_concat(Pulser& p) {
  std::optional<Flow> x;
  Slide slide;
  for (size_t slot = 0; slot + 1 < p.node().inputs.size(); ++slot) {
    const Tensor& part = p.whole_input(slot).value;
    if (p.signal(slot) && x) p.refuse("it puts one signal after another");
    if (p.signal(slot)) x = p.flow(slot);
    if (!p.signal(slot) && !part) p.refuse("it extends the signal with frames that are not constant");
    for (int64_t i = 0; i < part.size(); ++i) {
      Tensor element(part.type(), {});
      copy_elements(element, 0, part, i, 1);
      if (slide.padding && slide.padding != element) p.refuse("it extends the signal with more than one value");
      slide.padding = element;
    }
    if (!x) slide.before += part.dim(p.time_axis());
  }
  const Reached y = p.reach(*x, slide);
  p.give(y.outlet, y.result);
}

Outlet take_ranges(Pulser& p, Outlet x, const std::vector<ops::AxisRange>& ranges) {
  Ints begin, end, steps;
  ops::StridedSlice::Masks masks;
  bool takes_all = true;
  for (const auto& [start, count, step] : ranges) {
    if (!start.integer() || !count.integer()) p.refuse("its bounds depend on the total length, or on an input");
    takes_all &= step == 1 && count == p.fact(x).dim(std::ssize(begin));
    begin.push_back(count == 0 ? 0 : *start.integer());
    end.push_back(count == 0 ? 0 : begin.back() + (*count.integer() - 1) * step + (step > 0 ? 1 : -1));
    masks.end |= int64_t(end.back() < 0) << steps.size();
    steps.push_back(step);
  }
  return takes_all ? x : p.add(make_op<ops::StridedSlice>(masks), {x, p.ints(begin), p.ints(end), p.ints(steps)});
}

void pulse_slice(Pulser& p, const ops::SliceOp& slice) {
  std::optional<ops::SliceLayout> layout = slice.layout(p.whole_inputs());
  if (!layout || !p.signal(0)) p.refuse("its bounds depend on an input");
  Reached x{p.operand(0), 1, *p.signal(0)};
  ops::AxisRange& time = layout->ranges[x.result.axis];
  if (time.step < 0) p.refuse("it reverses time");
  p.time_axis();
  if (!time.start.integer()) p.refuse("where it starts depends on the total length");
  if (time.start != 0 || time.step > 1) x = p.reach(p.flow(0), {.stride = time.step, .before = -*time.start.integer()});
  time = {0, x.result.frames * x.result.lanes, time.step};
  const Outlet y = take_ranges(p, x.outlet, layout->ranges);
  const Dims shape = p.pulsed_shape(*time.count.integer());
  p.give(p.fact(y).shape == shape ? y : ops::reshape(p, y, shape), x.result);
}

void pulse_scan(Pulser& p, const ops::Scan& scan) {
  const size_t carried = scan.layout.carried;
  for (size_t slot = 0; slot < p.node().inputs.size(); ++slot) {
    const bool is_scanned = slot >= carried && slot < carried + scan.layout.scanned;
    if (is_scanned && (!p.signal(slot) || p.flow(slot).axis != 0)) p.refuse("it loops over another axis than time");
    if (!is_scanned && p.signal(slot)) p.refuse("each step of its loop reads the whole signal");
  }
  Signal signal;
  Outlets operands = p.operands_in_step(signal);
  operands.push_back(p.clock());
  if (scan.output_count() == carried) return;
  for (const Outlet y : p.add_all(make_op<ops::PulsedScan>(p.node().op, p.extent(signal)), operands))
    p.give(y, signal, carried + y.port);
}

bool joins_along_time(const Pulser& p) {
  const std::optional<int64_t> axis = p.whole_input(p.node().inputs.size() - 1).integer();
  return axis && resolve_axis(*axis, p.whole_output().rank().value_or(0)) == p.time_axis();
}

}  // namespace

bool pulse_window(Pulser& p) {
  const Node& node = p.node();
  if (const ops::Conv* conv = ops::convolution_in(*node.op); conv && is_spatial(p, 0)) {
    pulse_conv(p, *conv);
  } else if (node.as<ops::Pool>() && is_spatial(p, 0)) {
    pulse_pool(p, *node.as<ops::Pool>());
  } else if (node.as<ops::IntegerAveragePool>() && is_spatial(p, 0)) {
    pulse_pool(p, node.as<ops::IntegerAveragePool>()->pool);
  } else if (node.as<ops::ConvTranspose>() && is_spatial(p, 2)) {
    pulse_transposed_conv(p, *node.as<ops::ConvTranspose>());
  } else if (node.as<ops::Pad>() && p.signal(0)) {
    pulse_pad(p, *node.as<ops::Pad>());
  } else if (node.as<ops::Concat>() && joins_along_time(p)) {
    pulse_concat(p);
  } else if (const auto* slice = dynamic_cast<const ops::SliceOp*>(node.op.get())) {
    pulse_slice(p, *slice);
  } else if (node.as<ops::Scan>()) {
    pulse_scan(p, *node.as<ops::Scan>());
  } else {
    return false;
  }
  return true;
}

}  // namespace tract::pulsing
