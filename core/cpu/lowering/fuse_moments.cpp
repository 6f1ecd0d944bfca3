// Group and instance norms average over the pixels, which are not the last axis, and so are no layer norm.
#include <algorithm>

#include "core/cpu/lowering/lowering.h"
#include "core/cpu/lowering/strided_view.h"
#include "core/cpu/ops/floats.h"
#include "core/graph/kernel.h"
#include "core/kernels/deviations.h"
#include "core/ops/array/repeat.h"
#include "core/passes/declutter/value.h"

namespace tract {
namespace {

using declutter::Value;

class DeviationKernel : public Kernel {
 public:
  DeviationKernel(kernels::AroundAxis shape, float factor) : shape_(shape), factor_(factor) {}

  void run(const Call& call) const override {
    kernels::sum_deviations(ops::floats_of(call.in[0]), ops::floats_of(call.in[1]), shape_, factor_,
                            ops::mutable_floats(call.out[0].mutable_data()),
                            ops::mutable_floats(call.out[1].mutable_data()), &call.session.threads);
  }

 private:
  kernels::AroundAxis shape_;
  float factor_;
};

/// (x, centres) -> each band's share of the mean of x - centres, and of the mean of its square.
class FusedDeviations : public Op {
 public:
  /// The results have the shape `bands`, and the means are over `count` elements.
  FusedDeviations(kernels::AroundAxis shape, Dims bands, int64_t count)
      : shape_(shape), bands_(std::move(bands)), count_(count) {}
  std::string name() const override { return "FusedDeviations"; }
  Attributes attributes() const override { return {{"bands", to_string(bands_)}, {"count", count_}}; }
  size_t output_count() const override { return 2; }
  bool has_eval() const override { return false; }

  void rules(Solver& s, Ports /*in*/, Ports out) const override {
    for (size_t i = 0; i < output_count(); ++i) {
      s.equals(out[i].type, Type::F32);
      s.equals(out[i].shape, bands_);
    }
  }

  std::unique_ptr<Kernel> prepare(const Preparation& /*preparation*/) const override {
    return std::make_unique<DeviationKernel>(shape_, 1 / float(count_));
  }

 private:
  kernels::AroundAxis shape_;
  Dims bands_;
  int64_t count_;
};

bool is_fixed_mean(Value y) {
  const auto* reduce = y.as<ops::Reduce>();
  return reduce && reduce->fn == ops::ReduceFn::Mean && y.fact().type == Type::F32 && y[0].fact().is_fixed() &&
         y[1].fact().ints();
}

/// The means of `x - centres` and of its square over `axes`, by way of sums over bands of the first run of those.
struct Moments {
  Outlet first, second;
};

std::optional<Moments> add_moments(Patch& patch, Value x, Value centres, const Ints& axes, bool keeps_dims) {
  const Shape shape = *x.fact().fixed_shape();
  const std::vector<bool> reduced = ops::listed_axes(axes, shape.size());
  const auto begin = std::ranges::find(reduced, true) - reduced.begin();
  const auto end = std::find(reduced.begin() + begin, reduced.end(), false) - reduced.begin();
  const auto size = [&](ptrdiff_t from, ptrdiff_t to) {
    return size_t(volume({shape.begin() + from, shape.begin() + to}));
  };
  const kernels::AroundAxis around = {size(0, begin), size(begin, end), size(end, std::ssize(shape))};
  if (!kernels::deviations_pay(around)) return std::nullopt;

  Dims one_row = *x.fact().shape;
  std::fill(one_row.begin() + begin, one_row.begin() + end, 1);
  if (!declutter::fits_in(centres.fact(), Fact(Type::F32, one_row))) return std::nullopt;
  const Outlet target = ops::dims_constant(patch, one_row, {std::ssize(one_row)});
  const bool is_whole = centres.fact().size() == product(one_row);
  const Outlet rows = is_whole ? Outlet(centres) : patch.add(make_op<ops::BroadcastTo>(), {centres, target});

  Dims bands = one_row;
  bands[begin] = int64_t(kernels::deviation_bands(around.count));
  int64_t count = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) count *= reduced[axis] ? shape[axis] : 1;
  const Outlets shares = patch.add_all(make_op<FusedDeviations>(around, bands, count), {x, rows});
  const auto total = [&](Outlet share) { return ops::reduce(patch, ops::ReduceFn::Sum, share, axes, keeps_dims); };
  return Moments{total(shares[0]), total(shares[1])};
}

// mean(square(x - centres)), and mean(x - centres) if there is one, in one pass that stores no difference
std::optional<Patch> fuse_moments(Match& match) {
  const Value y(match);
  if (!is_fixed_mean(y) || !y[0].has_one_use()) return std::nullopt;
  const bool is_square = y[0].is(ops::UnaryFn::Square) && y[0][0].is(ops::BinaryFn::Sub);
  if (!is_square && !y[0].is(ops::BinaryFn::SquaredDifference)) return std::nullopt;
  const Value difference = is_square ? y[0][0] : y[0], x = difference[0], centres = difference[1];
  if (x.fact().shape != y[0].fact().shape || !centres.fact().is_fixed()) return std::nullopt;

  const Ints axes = *y[1].fact().ints();
  const bool keeps_dims = y.as<ops::Reduce>()->keep_dims;
  Patch patch(match.graph);
  const std::optional<Moments> moments = add_moments(patch, x, centres, axes, keeps_dims);
  if (!moments) return std::nullopt;
  for (const NodeId id : match.graph.output(difference).readers) {
    const Value mean(match.graph, {id, 0});
    if (id != match.id && is_fixed_mean(mean) && mean[1].fact().ints() == axes &&
        mean.as<ops::Reduce>()->keep_dims == keeps_dims)
      patch.replace(mean, moments->first);
  }
  return match.replace(patch, moments->second);
}

}  // namespace

Pass moment_fusion() { return {"fuse-moments", {{"fuse-moments", fuse_moments}}}; }

}  // namespace tract
