#pragma once

#include "core/base/files.h"
#include "core/facts/fact.h"
#include "tf/graph/schema_fwd.h"

namespace tract::tf {

/// From a DataType's number. References count as what they refer to, and resources as variants.
Type decode_type(int data_type);
int encode_type(Type type);

std::optional<Dims> decode_shape(const pb::TensorShapeProto& shape);

/// `file` is the one that the message was parsed from.
Tensor decode_tensor(const pb::TensorProto& proto, const FileBytes& file);

}  // namespace tract::tf
