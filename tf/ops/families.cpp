#include "tf/ops/families.h"

namespace tract::tf {

// Each is defined in the file of its name.
void register_arrays(Registry& registry);
void register_control(Registry& registry);
void register_elementwise(Registry& registry);
void register_reductions(Registry& registry);
void register_sources(Registry& registry);
void register_variables(Registry& registry);
void register_windows(Registry& registry);

void register_all_families(Registry& registry) {
  register_arrays(registry);
  register_control(registry);
  register_elementwise(registry);
  register_reductions(registry);
  register_sources(registry);
  register_variables(registry);
  register_windows(registry);
}

}  // namespace tract::tf
