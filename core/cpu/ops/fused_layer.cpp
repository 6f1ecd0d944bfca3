#include "core/cpu/ops/fused_layer.h"

namespace tract::ops {

std::string FusedLayer::name() const {
  if (sublayers.size() > 1) return "FusedBottleneck";
  return !sublayers[0].weights && sublayers[0].is_pointwise() ? "FusedCopy" : "Fused" + sublayers[0].op->name();
}

Attributes FusedLayer::attributes() const {
  Attributes all;
  if (slots.has_scale) all.emplace_back("scales_input", true);
  if (slots.all_channels != 0) all.emplace_back("writes_from_channel", slots.first_channel);
  for (size_t i = 0; i < sublayers.size(); ++i) {
    for (auto& [key, value] : sublayers[i].attributes()) {
      all.emplace_back(sublayers.size() == 1 ? key : fmt::format("{}.{}", i + 1, key), std::move(value));
    }
  }
  return all;
}

void FusedLayer::rules(Solver& s, Ports in, Ports out) const {
  Fact fact = result_of(sublayers, *in[slots.x_slot()]);
  if (slots.all_channels != 0 && fact.shape) fact.shape->back() = slots.all_channels;
  s.equals(out[0], fact);
}

std::unique_ptr<Kernel> FusedLayer::prepare(const Preparation& preparation) const {
  return layer_kernel(sublayers, slots, preparation);
}

Dim FusedLayer::multiply_adds(const Facts& in, const Facts& /*out*/) const {
  Dim total = 0;
  Fact x = in[slots.x_slot()];
  for (const Sublayer& sublayer : sublayers) {
    const Fact y = sublayer.result_for(x);
    total = total + sublayer.op->multiply_adds(sublayer.inputs_with(x), {y});
    x = y;
  }
  return total;
}

bool FusedLayer::is_unfinished(const Fact& x) const {
  return slots.all_channels != 0 && result_of(sublayers, x).dim(-1) != slots.all_channels - slots.first_channel;
}

Tensors FusedLayer::parameters() const {
  Tensors all;
  for (const Sublayer& sublayer : sublayers) {
    if (sublayer.weights) all.push_back(sublayer.weights);
    if (!sublayer.bias.empty()) all.push_back(Tensor::of<float>({int64_t(sublayer.bias.size())}, sublayer.bias));
  }
  return all;
}

}  // namespace tract::ops
