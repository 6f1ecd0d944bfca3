// Reductions, searches, transforms and random numbers.
#include <set>

#include "core/ops/array/pad.h"
#include "core/ops/array/search.h"
#include "core/ops/build.h"
#include "core/ops/math/segment.h"
#include "core/ops/signal/audio.h"
#include "core/ops/signal/fourier.h"
#include "core/ops/state/random.h"
#include "tf/lite/file/custom_options.h"
#include "tf/lite/ops/operator.h"
#include "tf/lite/ops/registry.h"

namespace tract::lite {
namespace {

// LiteRT lets the list name an axis twice.
Outlet reduced_axes(Operator& op) {
  const std::optional<Ints> listed = op.fact(op.input(1)).ints();
  const std::optional<int> rank = op.fact(op.input(0)).rank();
  if (!listed || rank.value_or(0) == 0) return op.input(1);
  std::set<int64_t> axes;
  for (const int64_t axis : *listed) axes.insert(int64_t(resolve_axis(axis, *rank)));
  return axes.size() == listed->size() ? op.input(1) : op.ints(Ints(axes.begin(), axes.end()));
}

Importer reduction(ops::ReduceFn fn) {
  return [=](Operator& op) {
    const bool keep_dims = op.options<fb::ReducerOptions>().keep_dims();
    const Outlet axes = reduced_axes(op);
    if (!op.is_quantised(0)) return op.add_all(make_op<ops::Reduce>(fn, keep_dims), {op.input(0), axes});
    return Outlets{ops::fixed_point::reduce(op, fn, op.operand(0), axes, keep_dims, op.output_quantisation())};
  };
}

Importer arg_extreme(bool greatest) {
  return [=](Operator& op) {
    const Outlet x = op.input_type(0) == Type::Bool ? ops::cast(op, op.input(0), Type::U8) : op.input(0);
    return op.add_all(make_op<ops::ArgExtreme>(greatest, op.output_type()), {x, op.scalar(1)});
  };
}

Importer unsorted_segments(ops::SegmentFn fn) {
  return in_floats([=](Operator& op) {
    return op.add_all(ops::unsorted_segment_reduce(fn), {op.input(0), op.input(1), op.scalar(2)});
  });
}

Outlets import_cumsum(Operator& op) {
  const auto& options = op.options<fb::CumsumOptions>();
  return op.add_all(ops::running_total(ops::RunningFn::Sum, options.exclusive(), options.reverse()),
                    {op.input(0), op.scalar(1)});
}

void register_reductions(Registry& r) {
  r.add("MEAN", reduction(ops::ReduceFn::Mean));
  r.add("SUM", reduction(ops::ReduceFn::Sum));
  r.add("REDUCE_PROD", reduction(ops::ReduceFn::Prod));
  r.add("REDUCE_MAX", reduction(ops::ReduceFn::Max));
  r.add("REDUCE_MIN", reduction(ops::ReduceFn::Min));
  r.add("REDUCE_ALL", reduction(ops::ReduceFn::All));
  r.add("REDUCE_ANY", reduction(ops::ReduceFn::Any));
  r.add("ARG_MAX", arg_extreme(true));
  r.add("ARG_MIN", arg_extreme(false));
  r.add("CUMSUM", in_floats(import_cumsum));
  r.add("SEGMENT_SUM", in_floats(as_is(2, ops::segment_reduce(ops::SegmentFn::Sum))));
  r.add("UNSORTED_SEGMENT_SUM", unsorted_segments(ops::SegmentFn::Sum));
  r.add("UNSORTED_SEGMENT_PROD", unsorted_segments(ops::SegmentFn::Prod));
  r.add("UNSORTED_SEGMENT_MAX", unsorted_segments(ops::SegmentFn::Max));
  r.add("UNSORTED_SEGMENT_MIN", unsorted_segments(ops::SegmentFn::Min));
}

void register_searches(Registry& r) {
  r.add("TOPK_V2", [](Operator& op) {
    return op.add_all(ops::top_k({}, op.output_type(1)), {op.input(0), op.scalar(1)});
  });
  r.add("UNIQUE", [](Operator& op) { return op.add_all(ops::unique(op.output_type(1), false), op.inputs(1)); });
  r.add("WHERE", as_is(1, ops::where()));
  r.add("BUCKETIZE", [](Operator& op) {
    return op.add_all(ops::bucketize(numbers_of<float>(op.options<fb::BucketizeOptions>().boundaries())), {op.real(0)});
  });
}

Importer drawing(ops::Distribution distribution) {
  return [=](Operator& op) {
    const auto& options = op.options<fb::RandomOptions>();
    const ops::Seeding seeding{
        ops::Seeding::Source::Stream, {options.seed(), options.seed2()}, op.origin()->name, ops::Seeding::Pace::LiteRt};
    Outlets inputs = op.inputs(1);
    if (distribution == ops::Distribution::Categorical) inputs.push_back(op.scalar(1));
    return op.add_all(ops::random(distribution, op.output_type(), seeding), inputs);
  };
}

// LiteRT pads an input that is shorter than the lengths with zeros.
Outlets import_real_fourier(Operator& op) {
  Outlet x = op.input(0);
  const std::optional<Ints> lengths = op.fact(op.input(1)).ints();
  if (const int64_t rank = op.fact(x).rank().value_or(0); lengths && lengths->size() == 2 && rank >= 2) {
    Dims margins(2 * rank, Dim(0));
    for (const int axis : {-2, -1}) {
      const int64_t length = lengths->end()[axis], size = op.fact(x).dim(axis).integer().value_or(length);
      margins[2 * (rank + axis) + 1] = std::max(length, size) - size;
    }
    x = op.add(make_op<ops::Pad>(), {x, ops::dims_constant(op, margins, {rank, 2})});
  }
  return op.add_all(ops::fourier(ops::FftKind::RealForward, 2), {x, op.input(1)});
}

Outlets import_spectrogram(Operator& op) {
  const CustomOptions options(op.subgraph.container.custom_options(op.stored));
  return op.add_all(ops::spectrogram(options.integer("window_size"), options.integer("stride"),
                                     options.integer("magnitude_squared", 0) != 0),
                    op.inputs(1));
}

Outlets import_mfcc(Operator& op) {
  const CustomOptions options(op.subgraph.container.custom_options(op.stored));
  // LiteRT reads the frequencies as whole numbers.
  const ops::MelBank bank{float(options.integer("lower_frequency_limit")),
                          float(options.integer("upper_frequency_limit")), options.integer("filterbank_channel_count"),
                          options.integer("dct_coefficient_count")};
  return op.add_all(ops::mfcc(bank), {op.input(0), op.scalar(1)});
}

}  // namespace

void register_maths(Registry& r) {
  register_reductions(r);
  register_searches(r);
  r.add("RANDOM_UNIFORM", drawing(ops::Distribution::Uniform));
  r.add("RANDOM_STANDARD_NORMAL", drawing(ops::Distribution::Normal));
  r.add("MULTINOMIAL", drawing(ops::Distribution::Categorical));
  r.add("RFFT2D", import_real_fourier);
  r.add("AudioSpectrogram", import_spectrogram);
  r.add("Mfcc", import_mfcc);
}

}  // namespace tract::lite
