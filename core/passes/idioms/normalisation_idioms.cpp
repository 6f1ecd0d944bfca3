// Softmax, layer norm and RMS norm, spelt out in reductions.
#include <algorithm>

#include "core/ops/array/rows.h"
#include "core/ops/nn/normalise.h"
#include "core/passes/idioms/idioms.h"
#include "core/passes/idioms/terms.h"
#include "core/passes/readers.h"

namespace tract::idioms {
namespace {

using enum ops::BinaryFn;
using enum ops::UnaryFn;
using ops::ReduceFn;

/// For each axis, whether it is reduced.
using Axes = std::vector<bool>;

// The axes of a reduction whose result lines up with its input when the two are broadcast.
std::optional<Axes> reduced_axes(Value y, ReduceFn fn) {
  const auto* reduce = y.as<ops::Reduce>();
  if (!reduce || reduce->fn != fn || !y[0].fact().shape || !y[1].fact().value) return std::nullopt;
  Axes axes = ops::listed_axes(*y[1].fact().ints(), *y[0].fact().rank());
  const bool are_leading = std::is_sorted(axes.rbegin(), axes.rend());
  return reduce->keep_dims || are_leading ? std::optional(axes) : std::nullopt;
}

bool is_last_axis(const Axes& axes) { return std::count(axes.begin(), axes.end(), true) == 1 && axes.back(); }

// `shifted` is x - max(x), without which the exponentials may overflow where a softmax does not.
Result replace_by_softmax(Match& match, Value shifted, Value sum, bool log) {
  const std::optional<Axes> axes = reduced_axes(sum, ReduceFn::Sum);
  if (!axes || !shifted.is_precise()) return std::nullopt;
  if (!shifted.is(Sub) || reduced_axes(shifted[1], ReduceFn::Max) != axes || shifted[1][0] != shifted[0]) {
    return match.decline("the maximum along the same axis is not subtracted first");
  }
  // A logarithm is worth two transposes, since the op keeps the small results that the sum rounds away.
  if (log ? std::count(axes->begin(), axes->end(), true) != 1 : !is_last_axis(*axes))
    return match.decline("it is not along the last axis");
  if (match.graph.uses(sum[0]) > (log ? 1 : 2)) return match.decline("the exponentials are used elsewhere too");
  Patch patch(match.graph);
  const OpPtr softmax = make_op<ops::Softmax>(log);
  if (axes->back()) return match.replace(patch, patch.add(softmax, {shifted[0]}));
  Ints swap = ops::count_up(std::ssize(*axes));
  std::swap(swap.back(), swap[std::find(axes->begin(), axes->end(), true) - axes->begin()]);
  return match.replace(patch,
                       ops::transpose(patch, patch.add(softmax, {ops::transpose(patch, shifted[0], swap)}), swap));
}

// exp(z) / sum(exp(z)) = softmax(x) and z - log(sum(exp(z))) = log_softmax(x), for z = x - max(x)
Result recognise_softmax(Match& match) {
  const Value y(match);
  const auto sums_exponentials = [](Value sum) { return sum.as<ops::Reduce>() && sum[0].is(Exp); };
  if (y.is(Div) && sums_exponentials(y[1]) && y[1][0] == y[0]) return replace_by_softmax(match, y[0][0], y[1], false);
  if (y.is(Sub) && y[1].is(Log) && sums_exponentials(y[1][0]) && y[1][0][0][0] == y[0]) {
    return replace_by_softmax(match, y[0], y[1][0], true);
  }
  return std::nullopt;
}

/// variance(x) + epsilon, or mean(x^2) + epsilon.
struct Spread {
  Value x;
  /// Missing for the mean square.
  std::optional<Value> mean;
  Axes axes;
  double epsilon;
};

// Keras corrects a variance for the rounding of the mean: max(mean(d^2) - mean(d)^2, 0), where d = x - mean(x).
Value without_correction(Value variance) {
  const Value corrected = variance.is(Relu) ? variance[0] : variance;
  if (!corrected.is(Sub) || !corrected[1].is(Square)) return variance;
  const Value moment = corrected[0], residue = corrected[1][0];
  const std::optional<Axes> axes = reduced_axes(moment, ReduceFn::Mean);
  const bool matches =
      axes && reduced_axes(residue, ReduceFn::Mean) == axes && moment[0].is(Square) && moment[0][0] == residue[0];
  return matches ? moment : variance;
}

std::optional<Spread> spread_of(Value y) {
  const auto operands = y.is(Add) ? declutter::with_constant(y) : std::nullopt;
  const std::optional<double> epsilon = operands ? operands->constant.uniform() : std::nullopt;
  if (!(epsilon > 0)) return std::nullopt;
  const Value variance = without_correction(operands->x);
  const std::optional<Axes> axes = reduced_axes(variance, ReduceFn::Mean);
  if (!axes) return std::nullopt;
  const Value squares = variance[0];
  const bool is_square = squares.is(Square) || (squares.is(Mul) && squares[0] == squares[1]);
  if (!is_square && !squares.is(SquaredDifference)) return std::nullopt;
  const Value difference = is_square ? squares[0] : squares;
  for (size_t slot = 0; slot < 2 && (!is_square || difference.is(Sub)); ++slot) {
    const Value x = difference[slot], mean = difference[1 - slot];
    if (reduced_axes(mean, ReduceFn::Mean) == axes && mean[0] == x) return Spread{x, mean, *axes, *epsilon};
  }
  if (!is_square || variance != operands->x) return std::nullopt;
  return Spread{squares[0], std::nullopt, *axes, *epsilon};
}

// Takes the factor 1 / sqrt(variance + epsilon) out of a term.
std::optional<Spread> take_inverse_deviation(Term& term) {
  for (const Value factor : term.factors) {
    const bool is_inverse_root = factor.is(Reciprocal) && factor[0].is(Sqrt);
    if (!factor.is(Rsqrt) && !is_inverse_root) continue;
    std::optional<Spread> spread = spread_of(is_inverse_root ? factor[0][0] : factor[0]);
    if (!spread) continue;
    term.factors.erase(std::ranges::find(term.factors, factor));
    return spread;
  }
  return std::nullopt;
}

// Normalises rows that are made of the reduced axes, which must come last but for axes of size 1.
std::optional<Outlet> normalise_rows(Patch& patch, Value x, const Axes& axes, const Spread& spread) {
  const Dims& shape = *x.fact().shape;
  size_t first = shape.size();
  while (first > 0 && (axes[first - 1] || shape[first - 1] == 1)) --first;
  for (size_t axis = 0; axis < first; ++axis) {
    if (axes[axis] && shape[axis] != 1) return std::nullopt;
  }
  const std::optional<int64_t> length = product(std::span(shape).subspan(first)).integer();
  if (length.value_or(0) == 0) return std::nullopt;
  Dims rows = shape;
  if (shape.back() != *length) {
    rows.resize(first);
    rows.emplace_back(*length);
  }
  const std::optional<Outlet> input = declutter::reshaped(patch, x.graph(), x, rows);
  if (!input) return std::nullopt;
  const auto filled = [&](double value) { return patch.constant(Tensor::filled(*x.fact().type, {*length}, value)); };
  const Outlet y =
      patch.add(make_op<ops::LayerNorm>(spread.epsilon, spread.mean.has_value()), {*input, filled(1), filled(0)});
  return declutter::reshaped(patch, x.graph(), y, shape);
}

std::optional<Outlet> normalise(Patch& patch, const Spread& spread) {
  if (const std::optional<Outlet> y = normalise_rows(patch, spread.x, spread.axes, spread)) return y;
  // Keras 2 spells layer norm as a batch norm in training, channels first, which has been transposed on import.
  const std::optional<Ints> order = declutter::transpose_order(spread.x);
  if (!order || !spread.x[0].fact().shape) return std::nullopt;
  Axes axes(order->size());
  for (size_t axis = 0; axis < axes.size(); ++axis) axes[(*order)[axis]] = spread.axes[axis];
  const std::optional<Outlet> y = normalise_rows(patch, spread.x[0], axes, spread);
  return y ? std::optional(ops::transpose(patch, *y, *order)) : std::nullopt;
}

Outlet multiply(Patch& patch, Outlet y, const Term& gain) {
  for (const Value factor : gain.factors) y = ops::binary(patch, Mul, y, factor);
  return scaled(patch, y, gain.coefficient);
}

// The gain and the offset stay nodes of their own, until the arithmetic pass merges them in.
Result replace_by_layer_norm(Match& match, const Spread& spread, const Term& gain, const std::vector<Term>& offsets) {
  Patch patch(match.graph);
  const std::optional<Outlet> normalised = normalise(patch, spread);
  if (!normalised) return match.decline("it is not over the last axes, or their size is not fixed");
  Outlet y = multiply(patch, *normalised, gain);
  for (Term offset : offsets) {
    const Value first = offset.factors.back();
    offset.factors.pop_back();
    y = ops::binary(patch, Add, y, multiply(patch, first, offset));
  }
  return match.replace(patch, y);
}

bool is_centred(Value y, const Spread& spread) {
  return spread.mean ? y.is(Sub) && y[0] == spread.x && y[1] == *spread.mean : y == spread.x;
}

// (x - mean) / sqrt(variance + epsilon) = (x - mean) * rsqrt(variance + epsilon) = layer_norm(x)
// x * rsqrt(mean(x^2) + epsilon) = rms_norm(x)
Result recognise_layer_norm(Match& match) {
  const Value y(match);
  const bool divides = y.is(Div) && y[1].is(Sqrt);
  if ((!divides && !y.is(Mul)) || !y.is_precise()) return std::nullopt;
  Term term = divides && !y[0].is(Mul) ? Term{1, {y[0]}} : term_of(divides ? y[0] : y);
  const std::optional<Spread> spread = divides ? spread_of(y[1][0]) : take_inverse_deviation(term);
  if (!spread) return std::nullopt;
  const auto centred = std::ranges::find_if(term.factors, [&](Value factor) { return is_centred(factor, *spread); });
  if (centred == term.factors.end()) return std::nullopt;
  if (!spread->mean && is_zero_sign_read(match.graph, y)) return match.decline("the sign of a zero is read");
  term.factors.erase(centred);
  return replace_by_layer_norm(match, *spread, term, {});
}

// x * f + (offset - mean * f) = layer_norm(x) * gain + offset, for f = rsqrt(variance + epsilon) * gain
Result recognise_expanded_layer_norm(Match& match) {
  const Value y(match);
  if (!(y.is(Add) || y.is(Sub)) || !(y[0].is(Mul) || y[1].is(Mul)) || !y.is_precise()) return std::nullopt;
  std::vector<Term> terms = terms_of(y);
  const auto find_product = [&](double sign, Value a, Value b) {
    return std::ranges::find_if(terms, [&](const Term& term) {
      return term.coefficient == sign && std::ranges::is_permutation(term.factors, std::array{a, b});
    });
  };
  for (const Term& term : terms) {
    for (size_t slot = 0; term.factors.size() == 2 && slot < 2; ++slot) {
      const Value f = term.factors[slot];
      Term gain = term_of(f);
      const std::optional<Spread> spread = take_inverse_deviation(gain);
      if (!spread || !spread->mean) continue;
      if (find_product(1, spread->x, f) == terms.end() || find_product(-1, *spread->mean, f) == terms.end()) continue;
      terms.erase(find_product(1, spread->x, f));
      terms.erase(find_product(-1, *spread->mean, f));
      return replace_by_layer_norm(match, *spread, gain, terms);
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Rewrite> normalisation_idioms() {
  return {{"recognise_softmax", recognise_softmax},
          {"recognise_layer_norm", recognise_layer_norm},
          {"recognise_expanded_layer_norm", recognise_expanded_layer_norm}};
}

}  // namespace tract::idioms
