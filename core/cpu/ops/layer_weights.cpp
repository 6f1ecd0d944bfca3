#include "core/cpu/ops/layer_weights.h"

#include <utility>

#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"

namespace tract::ops {

kernels::Taps taps_of(const Sublayer& sublayer, const kernels::WindowGeometry& window) {
  const Tensor& weights = sublayer.weights;
  const auto* product = sublayer.as<MatMul>();
  const bool outputs_first = sublayer.as<ConvTranspose>() || (product && product->transpose_b);
  size_t inputs = weights.dim(outputs_first ? -1 : -2), outputs = weights.dim(outputs_first ? -2 : -1);
  if (sublayer.is_depthwise()) outputs *= std::exchange(inputs, 1);
  auto taps = kernels::Taps::dense(weights.unaligned_data(), window.y.kernel, window.x.kernel, inputs, outputs);
  if (outputs_first) taps.first = {taps.first.data, inputs, outputs, 1, inputs};
  return taps;
}

std::shared_ptr<const kernels::Filter> filter_of(const Sublayer& sublayer, const kernels::WindowGeometry& window,
                                                 WeightCache& cache) {
  const kernels::Taps taps = taps_of(sublayer, window);
  std::string layout =
      fmt::format("filter {} {} {} {} ", taps.height, taps.inputs(), taps.first.row_stride, sublayer.scale.size());
  for (const std::vector<float>* values : {&sublayer.scale, &sublayer.bias}) {
    layout.append(reinterpret_cast<const char*>(values->data()), values->size() * sizeof(float));
  }
  return cache.get<kernels::Filter>(sublayer.weights, layout, [&] {
    return std::make_shared<const kernels::Filter>(taps, sublayer.scale, sublayer.bias,
                                                   [weights = sublayer.weights] { weights.release_pages(); });
  });
}

}  // namespace tract::ops
