#include "core/check/outputs.h"

#include <algorithm>

#include "core/check/rounding_noise.h"
#include "core/runtime/runner.h"
#include "core/tensor/statistics.h"

namespace tract {
namespace {

// Ids and pixels become numbers of about 1.
double size_of_input(const Tensor& input) { return is_float(input.type()) ? largest_finite_magnitude(input) : 1; }

// Whether the output is what is left when its terms cancel, like the mean of residuals or the edges of a flat picture.
// Noise is then most of what it holds.
bool cancels_to_nothing(const OutputPair& pair, const Comparison& comparison, const Tensors& inputs) {
  // The bound on its size keeps out what is left of a large mean: small beside the inputs too, but no zero.
  constexpr double kShareOfInputs = 1e-4, kMaxSize = 0.01;
  if (!is_float(pair.want.type())) return false;
  if (largest_finite_magnitude(pair.want) > kMaxSize) return false;
  const double error = comparison.closeness.max_absolute_error;
  return std::ranges::any_of(inputs,
                             [&](const Tensor& input) { return error < kShareOfInputs * size_of_input(input); });
}

}  // namespace

std::vector<Tensors> UnrewrittenRunner::run(const Graph& graph, const std::vector<Tensors>& runs,
                                            const std::function<void(size_t)>& before_run) const {
  Session session(threads_);
  session.max_iterations = std::min(session.max_iterations, max_iterations);
  Runner runner(graph, options_, session);
  std::vector<Tensors> results;
  for (const Tensors& inputs : runs) {
    if (before_run) before_run(results.size());
    Tensors& outputs = results.emplace_back();
    for (const Tensor& output : runner.run(inputs)) outputs.push_back(output.owned());
  }
  return results;
}

std::vector<Comparison> compare_outputs(const std::vector<OutputPair>& pairs, const Tolerance& tolerance,
                                        const Graph& graph, const std::vector<Tensors>& runs,
                                        const UnrewrittenRunner& runner) {
  std::vector<Comparison> comparisons;
  std::vector<size_t> suspects;
  RoundingNoise noise(tolerance);
  for (const OutputPair& pair : pairs) {
    const Comparison& comparison = comparisons.emplace_back(pair.got, pair.want, tolerance);
    if (noise.add(comparison, pair.got, pair.want)) suspects.push_back(comparisons.size() - 1);
  }
  noise.measure(graph, [&](const Graph& variant) {
    const std::vector<Tensors> results = runner.run(variant, runs);
    Tensors samples;
    for (const size_t i : suspects) samples.push_back(results[pairs[i].run][pairs[i].output]);
    return samples;
  });
  for (size_t i = 0; i < suspects.size(); ++i) {
    const OutputPair& pair = pairs[suspects[i]];
    Comparison& comparison = comparisons[suspects[i]];
    noise.explain(i, comparison);
    comparison.is_drowned =
        comparison.holds() && noise.is_widely_far_off(i) && !cancels_to_nothing(pair, comparison, runs[pair.run]);
  }
  return comparisons;
}

}  // namespace tract
