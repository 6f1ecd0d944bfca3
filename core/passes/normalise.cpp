#include "core/ops/view.h"
#include "core/passes/einsum.h"
#include "core/passes/pass.h"

namespace tract {
namespace {

// identity(x) = x
std::optional<Patch> drop_identity(Match& match) {
  if (!match.node.as<ops::Identity>()) return std::nullopt;
  return match.replace(match.input(0));
}

}  // namespace

std::vector<Pass> normalisation_passes() {
  return {{"simplify", {{"drop_identity", drop_identity}, constant_folding(), einsum_lowering()}}};
}

std::vector<Pass> weight_folding_passes() { return {}; }

}  // namespace tract
