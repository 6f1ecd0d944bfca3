#include "core/cpu/lowering/lowering.h"
#include "core/cpu/lowering/strided_view.h"
#include "core/cpu/ops/fused_layer.h"
#include "core/cpu/ops/layer_weights.h"
#include "core/kernels/gated_conv.h"
#include "core/ops/nn/conv.h"

namespace tract {
namespace {

using kernels::GatedConv;
using ops::Sublayer;

/// Two layers on one input, of which the second gates the first's result with its own.
struct Pair {
  Sublayer first, second;
  kernels::WindowGeometry window;
  size_t points = 0;
};

class GatedConvKernel : public Kernel {
 public:
  GatedConvKernel(const Pair& pair, const Preparation& preparation)
      : conv_(weights_of(pair, preparation.weights), pair.window.x, pair.window.batch * pair.window.y.input) {}

  void run(const Call& call) const override {
    conv_.run(call.in[0].values<float>().data(), call.out[0].mutable_values<float>().data(),
              reinterpret_cast<float*>(call.scratch), &call.session.threads);
  }

  size_t scratch_bytes(int threads) const override { return conv_.scratch_floats(threads) * sizeof(float); }

 private:
  static std::shared_ptr<const GatedConv::Weights> weights_of(const Pair& pair, WeightCache& cache) {
    const bool first_is_signal = pair.second.epilogue[0].operand_first;
    const auto signal = ops::filter_of(first_is_signal ? pair.first : pair.second, pair.window, cache);
    const auto opening = ops::filter_of(first_is_signal ? pair.second : pair.first, pair.window, cache);
    // The entry holds both filters, so their addresses name them for as long as it lives.
    const std::string layout =
        fmt::format("gated {} {} {} {}", pair.points, int(kernels::current_isa()),
                    static_cast<const void*>(signal.get()), static_cast<const void*>(opening.get()));
    return cache.get<GatedConv::Weights>(pair.first.weights, layout, [&] {
      return std::make_shared<const GatedConv::Weights>(signal, opening, pair.points);
    });
  }

  GatedConv conv_;
};

class FusedGatedConv : public Op {
 public:
  explicit FusedGatedConv(Pair pair) : pair_(std::move(pair)) {}
  std::string name() const override { return "FusedGatedConv"; }
  bool has_eval() const override { return false; }

  Attributes attributes() const override {
    Attributes all;
    for (const Sublayer* sublayer : {&pair_.first, &pair_.second}) {
      for (auto& [key, value] : sublayer->attributes())
        all.emplace_back((sublayer == &pair_.first ? "1." : "2.") + key, value);
    }
    return all;
  }

  void rules(Solver& s, Ports in, Ports out) const override { s.equals(out[0], pair_.first.result_for(*in[0])); }
  bool settles_at_once() const override { return true; }

  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override {
    return std::make_unique<GatedConvKernel>(pair_, preparation);
  }

  Dim multiply_adds(const Facts& in, const Facts& out) const override {
    return pair_.first.op->multiply_adds(pair_.first.inputs_with(in[0]), out) * 2;
  }

  Tensors parameters() const override { return ops::FusedLayer({pair_.first, pair_.second}, {}).parameters(); }

 private:
  Pair pair_;
};

/// Null unless the node is one ordinary convolution of fixed shape, whose output is all its own.
const Sublayer* convolution_at(const Graph& graph, const Node& node) {
  const auto* layer = node.as<ops::FusedLayer>();
  if (!layer || layer->sublayers.size() != 1 || layer->slots.has_scale || layer->slots.all_channels != 0)
    return nullptr;
  const Sublayer& sublayer = layer->sublayers[0];
  const Fact& x = graph.fact(node.inputs.back());
  const bool is_plain = sublayer.as<ops::Conv>() && !sublayer.is_depthwise() && x.dim(-1) == sublayer.weights.dim(-2);
  return is_plain && x.is_fixed() && x.size() != 0 && node.outputs[0].fact.size() != 0 ? &sublayer : nullptr;
}

// tanh(conv(x, a)) * sigmoid(conv(x, b)), along one axis, as one op.
std::optional<Patch> fuse_gated_pair(Match& match) {
  const Graph& graph = match.graph;
  const Sublayer* second = convolution_at(graph, match.node);
  if (!second || match.node.inputs.size() != 2 || second->epilogue.size() != 1 ||
      second->epilogue[0].fn != kernels::ElementFn::Gate) {
    return std::nullopt;
  }
  const Node* other = sole_producer(graph, match.input(0));
  const Sublayer* first = other ? convolution_at(graph, *other) : nullptr;
  if (!first || !first->epilogue.empty()) return match.decline("the other half of the gate is no plain convolution");
  const StridedView x = dense_view(graph, match.input(1)), other_x = dense_view(graph, other->inputs[0]);
  if (x.source != other_x.source || x.shape != other_x.shape || *first->window() != *second->window() ||
      first->weights.shape() != second->weights.shape()) {
    return match.decline("the two convolutions differ in their input or their window");
  }
  Pair pair{*first, *second, second->window_for(match.fact(match.input(1)), match.fact(match.output()))};
  if (pair.window.y.is_identity()) {
    pair.points =
        GatedConv::choose_points(pair.window.x, ops::taps_of(*first, pair.window), ops::taps_of(*second, pair.window));
  }
  if (pair.points == 0) return match.decline("the two are as fast apart, or their sums are exact");
  Patch patch(graph);
  return match.replace(patch, patch.add(make_op<FusedGatedConv>(std::move(pair)), {match.input(1)}));
}

}  // namespace

Pass gate_fusion() { return {"fuse-gates", {{"fuse-gated-pair", fuse_gated_pair}}}; }

}  // namespace tract
