#include "core/passes/codegen/fuse_vectors.h"
#include "core/passes/codegen/layers.h"
#include "core/passes/pass.h"

namespace tract {

std::vector<Pass> codegen_passes() {
  return {
      attention_fusion(), flatten_volumes(), lower_layers(),         reorder_layers(),
      join_layers(),      gate_fusion(),     concatenate_in_place(), elementwise_fusion(),
  };
}

}  // namespace tract
