#include "core/kernels/gated_conv.h"
#include "core/ops/conv.h"
#include "core/passes/codegen/fuse_vectors.h"
#include "core/passes/codegen/fused_layer.h"
#include "core/passes/codegen/strided_view.h"

namespace tract {
namespace {

using kernels::GatedConv;
using ops::Stage;

/// Two layers on one input, of which the second gates the first's result with its own.
struct Pair {
  Stage first, second;
  kernels::Window window;
  size_t points = 0;
};

class GatedConvKernel : public Kernel {
 public:
  GatedConvKernel(Pair pair, const Preparation& preparation)
      : pair_(std::move(pair)),
        options_(preparation.options),
        conv_(weights_of(pair_, preparation.weights), pair_.window.x, pair_.window.batch * pair_.window.y.input) {}

  void run(const Call& call) const override {
    if (!conv_.run(call.in[0].values<float>().data(), call.out[0].mutable_values<float>().data(),
                   reinterpret_cast<float*>(call.scratch), &call.session.threads)) {
      run_apart(call);
    }
  }

  size_t scratch_bytes(int threads) const override { return conv_.scratch_floats(threads) * sizeof(float); }

 private:
  static kernels::Filter filter_of(const Stage& stage) {
    const Tensor& w = stage.weights;
    return {kernels::Taps::dense(w.unaligned_data(), 1, w.dim(-3), w.dim(-2), w.dim(-1)), stage.scale, stage.bias};
  }

  static std::shared_ptr<const GatedConv::Weights> weights_of(const Pair& pair, WeightCache& cache) {
    const bool first_is_signal = pair.second.epilogue[0].operand_first;
    const Stage &signal = first_is_signal ? pair.first : pair.second,
                &opening = first_is_signal ? pair.second : pair.first;
    std::string layout = fmt::format("gated {} {} {}", pair.points, int(kernels::current_isa()),
                                     reinterpret_cast<uintptr_t>(opening.weights.unaligned_data()));
    for (const std::vector<float>* values : {&signal.scale, &signal.bias, &opening.scale, &opening.bias}) {
      (layout += fmt::format(" {} ", values->size()))
          .append(reinterpret_cast<const char*>(values->data()), values->size() * sizeof(float));
    }
    struct Packed {
      GatedConv::Weights weights;
      Tensor opening;  // keeps the address in the key from being used again
    };
    const auto packed = cache.get<Packed>(signal.weights, layout, [&] {
      return std::make_shared<const Packed>(
          Packed{{filter_of(signal), filter_of(opening), pair.points}, opening.weights});
    });
    return {packed, &packed->weights};
  }

  /// The two layers as they were, which put NaNs and infinities just where they belong.
  void run_apart(const Call& call) const {
    const Tensor& y = call.out[0];
    const auto run_layer = [&](const Stage& stage, const Tensors& in, Tensors out) {
      Facts facts;
      for (const Tensor& tensor : in) facts.push_back(Fact::like(tensor));
      WeightCache cache;
      const auto kernel = ops::prepare_stages({stage}, {in.size() - 1}, {facts, {Fact::like(y)}, cache, options_});
      Tensor scratch(Type::U8, {int64_t(kernel->scratch_bytes(call.session.threads.count()))});
      kernel->run({in, out, scratch.mutable_data(), nullptr, call.session});
    };
    const Tensor operand(Type::F32, y.shape());
    run_layer(pair_.first, call.in, {operand});
    run_layer(pair_.second, {operand, call.in[0]}, {y});
  }

  Pair pair_;
  const PlanOptions& options_;  // the plan's, which outlives its kernels
  GatedConv conv_;
};

class FusedGatedConv : public Op {
 public:
  explicit FusedGatedConv(Pair pair) : pair_(std::move(pair)) {}
  std::string name() const override { return "FusedGatedConv"; }
  bool has_eval() const override { return false; }

  Attributes attributes() const override {
    Attributes all;
    for (const Stage* stage : {&pair_.first, &pair_.second}) {
      for (auto& [key, value] : stage->attributes())
        all.emplace_back((stage == &pair_.first ? "1." : "2.") + key, value);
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

/// Null unless the node is one ordinary convolution of fixed shape.
const Stage* convolution_at(const Graph& graph, const Node& node) {
  const auto* layer = node.as<ops::FusedLayer>();
  if (!layer || layer->stages.size() != 1 || layer->slots.has_scale) return nullptr;
  const Stage& stage = layer->stages[0];
  const Fact& x = graph.fact(node.inputs.back());
  const bool is_plain = stage.as<ops::Conv>() && !stage.is_depthwise() && x.dim(-1) == stage.weights.dim(-2);
  return is_plain && x.is_fixed() && x.size() != 0 && node.outputs[0].fact.size() != 0 ? &stage : nullptr;
}

// tanh(conv(x, a)) * sigmoid(conv(x, b)), along one axis, as one op.
std::optional<Patch> fuse_gated_pair(Match& match) {
  const Graph& graph = match.graph;
  const Stage* second = convolution_at(graph, match.node);
  if (!second || match.node.inputs.size() != 2 || second->epilogue.size() != 1 ||
      second->epilogue[0].fn != kernels::ElementFn::Gate) {
    return std::nullopt;
  }
  const Node* other = sole_producer(graph, match.input(0));
  const Stage* first = other ? convolution_at(graph, *other) : nullptr;
  if (!first || !first->epilogue.empty()) return match.decline("the other half of the gate is no plain convolution");
  const StridedView x = dense_view(graph, match.input(1)), other_x = dense_view(graph, other->inputs[0]);
  if (x.source != other_x.source || x.shape != other_x.shape || *first->window() != *second->window() ||
      first->weights.shape() != second->weights.shape()) {
    return match.decline("the two convolutions differ in their input or their window");
  }
  Pair pair{*first, *second, second->window_for(match.fact(match.input(1)), match.fact(match.output()))};
  if (pair.window.y.is_identity()) {
    pair.points = GatedConv::choose_points(pair.window.x, first->weights.dim(-2), first->weights.dim(-1));
  }
  if (pair.points == 0) return match.decline("the two are as fast apart");
  Patch patch(graph);
  return match.replace(patch, patch.add(make_op<FusedGatedConv>(std::move(pair)), {match.input(1)}));
}

}  // namespace

Pass gate_fusion() { return {"fuse-gates", {{"fuse-gated-pair", fuse_gated_pair}}}; }

}  // namespace tract
