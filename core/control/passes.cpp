#include "core/control/passes.h"

#include "core/control/passes/rewrites.h"

namespace tract {

Pass control_flow_pass() {
  return {"control_flow",
          {
              {"take_branch", ops::take_branch},
              {"drop_true_assertion", ops::drop_true_assertion},
              {"drop_idle_await", ops::drop_idle_await},
              {"settle_bodies", ops::settle_bodies},
              {"prune_nest", ops::prune_region},
              {"read_constant_variable", ops::read_constant_variable},
              {"expose_variable", ops::expose_variable},
              {"hoist", ops::hoist},
              {"loop_to_scan", ops::loop_to_scan},
              {"split_step_product", ops::split_step_product},
              {"unstack_to_list", ops::unstack_to_list},
              {"read_stacked_list", ops::read_stacked_list},
          }};
}

}  // namespace tract
