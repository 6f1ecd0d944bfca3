#include "onnx/ops/families.h"

namespace tract::onnx {

void register_families(Registry& r) {
  register_activations(r);
  register_attention(r);
  register_control(r);
  register_convolutions(r);
  register_detection(r);
  register_elementwise(r);
  register_indexing(r);
  register_linear_models(r);
  register_losses(r);
  register_normalisation(r);
  register_pools(r);
  register_preprocessing(r);
  register_products(r);
  register_quantised(r);
  register_recurrent(r);
  register_reductions(r);
  register_resize(r);
  register_shapes(r);
  register_signals(r);
  register_slices(r);
  register_sources(r);
  register_support_vectors(r);
  register_trees(r);
}

}  // namespace tract::onnx
