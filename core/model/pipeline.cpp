#include "core/control/passes.h"
#include "core/cpu/lowering/lowering.h"
#include "core/model/stages.h"
#include "core/passes/declutter/rewrites.h"
#include "core/passes/idioms/idioms.h"
#include "core/passes/quant/integer_forms.h"

namespace tract {

Pipeline full_pipeline(const Arithmetic& arithmetic) {
  std::vector<Pass> passes = declutter::simplifying_passes();
  passes.insert(passes.begin(), integer_forms());
  passes.push_back(control_flow_pass());
  passes.push_back(declutter::pass_of("windows", {{declutter::reshape_merging()}, idioms::window_idioms()}));
  passes.push_back(declutter::pass_of("idioms", {idioms::activation_idioms(), idioms::normalisation_idioms()}));
  for (Pass& pass : declutter::reordering_passes()) passes.push_back(std::move(pass));
  passes.push_back({"attention", idioms::attention_idioms()});
  return {std::move(passes), weight_folding_passes(), codegen_passes(arithmetic)};
}

}  // namespace tract
