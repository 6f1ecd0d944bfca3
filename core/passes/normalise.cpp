#include "core/passes/declutter/rewrites.h"
#include "core/passes/einsum.h"

namespace tract {
namespace declutter {

Pass pass_of(std::string name, const std::vector<std::vector<Rewrite>>& groups) {
  Pass pass{std::move(name)};
  for (const std::vector<Rewrite>& group : groups)
    pass.rewrites.insert(pass.rewrites.end(), group.begin(), group.end());
  return pass;
}

std::vector<Pass> simplifying_passes() {
  return {pass_of("simplify", {identities(), neutral_arithmetic(), {reshape_merging(), einsum_lowering()}}),
          {"drop_checks", {}, drop_proven_checks},
          {"merge_twins", {}, merge_common_subexpressions}};
}

std::vector<Pass> reordering_passes() {
  return {pass_of("layout", {reshapes(), transposes(), {concatenation_merging()}}),
          pass_of("arithmetic", {affine_chains()})};
}

}  // namespace declutter

std::vector<Pass> weight_folding_passes() {
  return {declutter::pass_of("fold_weights", {{constant_folding(), declutter::affine_chain_after_product()},
                                              declutter::weight_folding()}),
          {"compact", {declutter::activation_sharing()}}};
}

}  // namespace tract
