#include "core/kernels/scaled/block_format.h"

#include "core/kernels/dot_product.h"
#include "core/kernels/sizes.h"
#include "core/kernels/tuning.h"

namespace tract::kernels {

BlockFormat::BlockFormat(Precision precision, size_t channels)
    : isa(dot_product_isa()),
      operands(precision == Precision::Int16 ? Operands::Pairs
               : has_byte_dot(isa)           ? Operands::Bytes
                                             : Operands::WidenedBytes),
      channels(channels),
      blocks(divide_up(channels, operands == Operands::Bytes ? tuning::kByteBlock : tuning::kPairBlock)),
      words(round_up(divide_up(channels, blocks * group()), 2)) {
  blocks = divide_up(channels, block_channels());
}

}  // namespace tract::kernels
