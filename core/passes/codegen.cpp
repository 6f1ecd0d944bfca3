#include "core/passes/codegen/fuse_vectors.h"
#include "core/passes/pass.h"

namespace tract {

std::vector<Pass> codegen_passes() { return {attention_fusion(), elementwise_fusion()}; }

}  // namespace tract
