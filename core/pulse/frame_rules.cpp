// Pulsing of ops that treat each frame separately. They stay as they are, and only their shapes change.
#include <numeric>

#include "core/base/checked.h"
#include "core/control/loop.h"
#include "core/ops/array/layout.h"
#include "core/ops/array/repeat.h"
#include "core/ops/build.h"
#include "core/pulse/pulser.h"

namespace tract::pulsing {
namespace {

using ops::BinaryFn;

int64_t volume_of(std::span<const Dim> dims) { return *product(dims).integer(); }

// Both shapes are [outer, time, inner]. What lay before time must stay there, or be merged into its axis as lanes.
void pulse_view(Pulser& p) {
  const Signal& whole = *p.signal(0);
  const int axis = p.time_axis();
  const std::span<const Dim> from = *p.whole_input(0).shape, to = *p.whole_output().shape;
  const int64_t rows = volume_of(from.first(whole.axis)) * whole.lanes, new_rows = volume_of(to.first(axis));
  const int64_t inner = volume_of(from.subspan(whole.axis + 1)), new_inner = volume_of(to.subspan(axis + 1));
  if (rows * inner == 0 || new_rows * new_inner == 0) p.refuse("its frames are empty");
  if (rows % new_rows != 0) p.refuse("it deals the signal out over an axis before time");
  const Flow x = p.in_groups(new_inner / std::gcd(inner, new_inner));
  const Signal y{
      axis, checked_mul(x.frames, inner) / new_inner, checked_mul(x.delay, inner) / new_inner, {}, rows / new_rows};
  p.require_equal(x.length * inner, to[axis] / y.lanes * new_inner, "it changes the number of elements");
  const Dims shape = p.pulsed_shape(y.frames * y.lanes);
  p.give(p.fact(x.outlet).shape == shape ? x.outlet : ops::reshape(p, x.outlet, shape), y);
}

// Along its height or its width, a block of frames becomes one, or the reverse.
void pulse_blocks(Pulser& p, const ops::SpaceToDepth& op) {
  Flow x = op.inverse ? p.flow(0) : p.in_groups(op.block);
  const Outlet y = p.add(p.node().op, {x.outlet});
  for (int64_t* count : {&x.frames, &x.delay}) *count = op.inverse ? checked_mul(*count, op.block) : *count / op.block;
  p.give(y, x);
}

void pulse_broadcast(Pulser& p, const Signal& signal) {
  const Dims shape = p.pulsed_shape(signal.frames * signal.lanes);
  p.give(p.add(make_op<ops::BroadcastTo>(), {p.operand(p.node().as<ops::Fill>() ? 1 : 0), p.ints(*to_ints(shape))}),
         signal);
}

// start + step * (the frames before this pulse + 0, 1, 2...)
void pulse_range(Pulser& p, const Signal& signal) {
  Ints offsets(signal.frames);
  std::iota(offsets.begin(), offsets.end(), 0);
  const Outlet per_beat = p.constant(Type::I64, double(p.extent(signal).frames_per_beat));
  Outlet y = ops::binary(p, BinaryFn::Mul, ops::slice(p, p.clock(), 0, 0, 1), per_beat);
  y = ops::binary(p, BinaryFn::Add, y, p.constant(Tensor::of({signal.frames}, offsets)));
  y = ops::binary(p, BinaryFn::Mul, ops::cast(p, y, *p.whole_output().type), p.operand(2));
  p.give(ops::binary(p, BinaryFn::Add, y, p.operand(0)), signal);
}

// The shapes come first, since a time axis that goes or changes its length makes the clearer message.
void require_whole_signal(Pulser& p, const Signal& signal) {
  for (size_t port = 0; port < p.node().outputs.size(); ++port) {
    const Dim length = p.whole_output(port).dim(p.time_axis(port)) / signal.lanes;
    p.require_equal(signal.length, length, "it changes the length of the signal");
  }
}

// Refuses unless the op maps the time axis of each input to that of its outputs.
void require_separate_frames(Pulser& p, const std::vector<AxisMap>& maps) {
  for (size_t slot = 0; slot < maps.size(); ++slot) {
    const Signal* x = p.signal(slot);
    if (!x) continue;
    const int time = maps[slot][x->axis];
    if (time == kIndexed) p.refuse("it picks frames from anywhere in the signal");
    if (time == kReversed) p.refuse("it reverses time");
    if (time == p.time_axis()) continue;
    require_whole_signal(p, *x);
    p.refuse("it works across the whole time axis");
  }
}

}  // namespace

void pulse_each_frame(Pulser& p) {
  for (size_t port = 0; port < p.node().outputs.size(); ++port) p.time_axis(port);
  Signal signal;
  Outlets operands = p.operands_in_step(signal);
  require_whole_signal(p, signal);
  const Facts inputs = p.whole_inputs();
  for (size_t slot = 0; slot < operands.size(); ++slot) {
    const std::optional<double> value = p.signal(slot) ? p.node().op->harmless_value(slot, inputs) : std::nullopt;
    if (!value) continue;
    Flow x{signal, operands[slot]};
    x.axis = p.flow(slot).axis;
    operands[slot] = p.masked(x, Tensor::filled(*p.whole_input(slot).type, {}, *value));
  }
  for (const Outlet y : p.add_all(p.node().op, operands)) p.give(y, signal, y.port);
}

bool pulse_frames(Pulser& p) {
  const Node& node = p.node();
  if (node.as<ops::While>()) p.refuse("it is a loop that does not go through the frames once, from first to last");
  if (node.op->is_view() && p.signal(0)) {
    pulse_view(p);
    return true;
  }
  if (node.as<ops::BroadcastTo>() && p.signal(0)) {
    pulse_broadcast(p, *p.signal(0));
    return true;
  }
  if (node.as<ops::SpaceToDepth>() && (p.signal(0)->axis == 1 || p.signal(0)->axis == 2)) {
    pulse_blocks(p, *node.as<ops::SpaceToDepth>());
    return true;
  }
  const std::optional<std::vector<AxisMap>> maps = p.whole_axis_maps();
  if (!maps) {
    if (!p.whole_output().shape) p.time_axis();  // says that the shape is to blame, and not the op
    return false;
  }
  require_separate_frames(p, *maps);
  pulse_each_frame(p);
  return true;
}

bool pulse_generator(Pulser& p) {
  const Node& node = p.node();
  if (!node.as<ops::Fill>() && !node.as<ops::BroadcastTo>() && !node.as<ops::Range>()) return false;
  Signal signal{.axis = p.time_axis(), .length = p.whole_output().dim(p.time_axis())};
  signal.frames = p.growth(signal.length);
  node.as<ops::Range>() ? pulse_range(p, signal) : pulse_broadcast(p, signal);
  return true;
}

}  // namespace tract::pulsing
