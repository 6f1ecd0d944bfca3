#include "core/cpu/lowering/lowering.h"

namespace tract {

std::vector<Pass> codegen_passes(const Arithmetic& arithmetic) {
  return {
      byte_lowering(),        slice_hoisting(), attention_fusion(),   flatten_volumes(), transposed_convolutions(),
      lower_layers(),         reorder_layers(), join_layers(),        gate_fusion(),     precision_choice(arithmetic),
      concatenate_in_place(), moment_fusion(),  elementwise_fusion(), lstm_fusion(),     variable_updates(),
      join_fusion(),
  };
}

}  // namespace tract
