#include <algorithm>
#include <cmath>

#include "core/base/glob.h"
#include "core/base/log.h"
#include "core/cpu/lowering/lowering.h"
#include "core/cpu/ops/floats.h"
#include "core/cpu/ops/fused_layer.h"
#include "core/cpu/ops/layer_weights.h"
#include "core/graph/bodies.h"
#include "core/kernels/conv/convolution.h"
#include "core/ops/nn/conv.h"

namespace tract {
namespace {

bool is_named_by(const std::string& pattern, const Node& node) {
  const std::string within_scope = "*/" + pattern;
  return std::ranges::any_of(node.origins, [&](const auto& origin) {
    return origin->name.ends_with("/" + pattern) || matches_glob(pattern, origin->name) ||
           matches_glob(within_scope, origin->name);
  });
}

bool names_a_node(const std::string& pattern, const Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (is_named_by(pattern, graph.node(id))) return true;
  }
  return false;
}

// The choice must not depend on the batch, or a sample's result would. So a product is judged on many rows, and a
// convolution on one image.
Fact typical_input(const ops::Sublayer& sublayer, const Fact& x) {
  constexpr int64_t kManyRows = 128, kOpenSize = 64;
  if (!sublayer.window()) return {Type::F32, Dims{kManyRows, x.dim(-1)}};
  Dims dims = {1};
  for (int64_t axis = 1; axis < int64_t(sublayer.window()->rank()) + 2; ++axis) {
    const int64_t least = axis <= int64_t(sublayer.window()->rank())
                              ? sublayer.kernel()[axis - 1] * sublayer.window()->dilations[axis - 1]
                              : 0;
    dims.emplace_back(x.dim(axis).integer().value_or(std::max(kOpenSize, least)));
  }
  return {Type::F32, dims};
}

bool gains_from(Precision precision, const ops::Sublayer& sublayer, const Fact& any_x) {
  if (!sublayer.weights || sublayer.is_depthwise()) return false;
  // A small dense layer mostly gets one sample at a time. Its weights stay in cache, and f32 skips its zeros.
  const bool is_small = size_t(sublayer.weights.size()) * sizeof(float) <= kernels::tuning::kSmallWeightsBytes;
  if (is_small && any_x.rank() == 2) return false;
  const Fact x = typical_input(sublayer, any_x);
  // A transposed convolution multiplies each input pixel by each tap.
  const bool is_transposed = sublayer.as<ops::ConvTranspose>() != nullptr;
  const Fact y = is_transposed ? x : sublayer.result_for(x);
  if (!y.is_fixed() || y.size() == 0) return false;
  kernels::WindowGeometry window = sublayer.window_for(x, y);
  kernels::Taps taps = ops::taps_of(sublayer, window);
  taps.first.columns /= ops::channels_of(x) / taps.inputs();
  if (is_transposed)
    window = {.x = {.input = window.input_pixels(), .output = window.input_pixels()}}, taps.height = taps.width = 1;
  const auto is_finite = [](float value) { return std::isfinite(value); };
  return taps.inputs() > 1 && is_faster_in(precision, taps, window) && std::ranges::all_of(sublayer.scale, is_finite) &&
         kernels::all_finite(sublayer.weights.unaligned_data(), sublayer.weights.size());
}

size_t choose_precisions(Graph& graph, const Arithmetic& arithmetic) {
  const Precision precision = kernels::usable_precision(arithmetic.precision);
  size_t changes = 0;
  for (NodeId id = 0; id < graph.size() && precision != Precision::F32; ++id) {
    const Node& node = graph.node(id);
    const auto* layer = node.as<ops::FusedLayer>();
    if (!layer || std::ranges::any_of(arithmetic.keep_f32, [&](auto& pattern) { return is_named_by(pattern, node); }))
      continue;
    std::vector<ops::Sublayer> sublayers = layer->sublayers;
    const size_t before = changes;
    Fact x = graph.fact(node.inputs.back());
    for (ops::Sublayer& sublayer : sublayers) {
      if (sublayer.precision != precision && gains_from(precision, sublayer, x)) {
        sublayer.precision = precision;
        ++changes;
      }
      x = sublayer.result_for(x);
    }
    if (changes != before) graph.set_op(id, make_op<ops::FusedLayer>(std::move(sublayers), layer->slots));
  }
  return changes;
}

}  // namespace

void Arithmetic::check(const Graph& graph) const {
  if (kernels::usable_precision(precision) != precision)
    log_note(fmt::format("this CPU is no faster in {}, so the products stay in f32", precision_name(precision)));
  Bodies bodies;
  for (NodeId id = 0; id < graph.size() && !keep_f32.empty(); ++id) {
    if (graph.node(id).op) std::ranges::move(nested_bodies(*graph.node(id).op), std::back_inserter(bodies));
  }
  for (const std::string& pattern : keep_f32) {
    const auto is_in = [&](const auto& body) { return names_a_node(pattern, *body); };
    if (names_a_node(pattern, graph) || std::ranges::any_of(bodies, is_in)) continue;
    fail_with_hint<UsageError>(fmt::format("--keep-f32 '{}' matches no node", pattern),
                               "'dump' lists the names; end a scope's name with /* to keep all of it");
  }
}

Pass precision_choice(Arithmetic arithmetic) {
  return {"choose-precision", {}, [arithmetic = std::move(arithmetic)](Graph& graph) {
            return choose_precisions(graph, arithmetic);
          }};
}

}  // namespace tract
