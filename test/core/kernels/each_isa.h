#pragma once

#include "core/kernels/isa.h"
#include "test/support/catch.h"

namespace tract::kernels {

/// Runs `test` once on each instruction set that this CPU has.
template <class Test>
void for_each_isa(Test test) {
  for (Isa isa : supported_isas()) {
    INFO("instruction set " << isa_name(isa));
    const IsaScope scope(isa);
    test();
  }
}

}  // namespace tract::kernels
