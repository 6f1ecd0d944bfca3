#pragma once

#include "onnx/import/registry.h"

namespace tract::onnx {

void register_families(Registry& r);

// Each is in the file of its name.
void register_activations(Registry& r);
void register_attention(Registry& r);
void register_control(Registry& r);
void register_convolutions(Registry& r);
void register_detection(Registry& r);
void register_elementwise(Registry& r);
void register_indexing(Registry& r);
void register_linear_models(Registry& r);
void register_losses(Registry& r);
void register_normalisation(Registry& r);
void register_pools(Registry& r);
void register_preprocessing(Registry& r);
void register_products(Registry& r);
void register_quantised(Registry& r);
void register_recurrent(Registry& r);
void register_reductions(Registry& r);
void register_resize(Registry& r);
void register_shapes(Registry& r);
void register_signals(Registry& r);
void register_slices(Registry& r);
void register_sources(Registry& r);
void register_support_vectors(Registry& r);
void register_trees(Registry& r);

}  // namespace tract::onnx
