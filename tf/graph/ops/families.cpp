#include "tf/graph/ops/families.h"

namespace tract::tf {

// Each is defined in the file of its name.
void register_arrays(Registry& registry);
void register_control(Registry& registry);
void register_elementwise(Registry& registry);
void register_fused_layers(Registry& registry);
void register_gradients(Registry& registry);
void register_images(Registry& registry);
void register_indexing(Registry& registry);
void register_layout_ops(Registry& registry);
void register_maths(Registry& registry);
void register_parsers(Registry& registry);
void register_quantised(Registry& registry);
void register_random(Registry& registry);
void register_reductions(Registry& registry);
void register_sequence_parsers(Registry& registry);
void register_signals(Registry& registry);
void register_sources(Registry& registry);
void register_sparse(Registry& registry);
void register_strings(Registry& registry);
void register_tables(Registry& registry);
void register_variables(Registry& registry);
void register_windows(Registry& registry);

void register_all_families(Registry& registry) {
  register_arrays(registry);
  register_control(registry);
  register_elementwise(registry);
  register_fused_layers(registry);
  register_gradients(registry);
  register_images(registry);
  register_indexing(registry);
  register_layout_ops(registry);
  register_maths(registry);
  register_parsers(registry);
  register_quantised(registry);
  register_random(registry);
  register_reductions(registry);
  register_sequence_parsers(registry);
  register_signals(registry);
  register_sources(registry);
  register_sparse(registry);
  register_strings(registry);
  register_tables(registry);
  register_variables(registry);
  register_windows(registry);
}

}  // namespace tract::tf
