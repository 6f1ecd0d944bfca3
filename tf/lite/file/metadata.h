#pragma once

#include "core/model/tensor_metadata.h"
#include "tf/lite/file/subgraph.h"

namespace tract::lite {

/// The pixel range of an input, or the labels of an output, from the file's "TFLITE_METADATA". A run needs none of it,
/// so metadata that are damaged count as missing.
TensorMetadata described_metadata(const Subgraph& subgraph, TensorId tensor);

}  // namespace tract::lite
