#include "core/control/passes.h"
#include "core/passes/declutter/rewrites.h"
#include "tf/load.h"
#include "tf/passes/idioms.h"

namespace tract::tf {

Pipeline pipeline() {
  std::vector<Pass> passes = declutter::simplifying_passes();
  passes.push_back(control_flow_pass());
  passes.push_back(declutter::pass_of("windows", {{declutter::reshape_merging()}, window_idioms()}));
  passes.push_back(declutter::pass_of("idioms", {activation_idioms(), normalisation_idioms()}));
  for (Pass& pass : declutter::reordering_passes()) passes.push_back(std::move(pass));
  std::vector<Pass> codegen = codegen_passes();
  codegen.push_back(lstm_fusion());
  return {std::move(passes), weight_folding_passes(), std::move(codegen)};
}

}  // namespace tract::tf
