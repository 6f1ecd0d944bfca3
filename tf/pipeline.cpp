#include "tf/load.h"

namespace tract::tf {

Pipeline pipeline() { return {normalisation_passes(), weight_folding_passes(), codegen_passes()}; }

}  // namespace tract::tf
