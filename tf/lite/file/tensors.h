#pragma once

#include "core/facts/fact.h"
#include "core/ops/quant/quantize.h"
#include "tf/lite/file/container.h"

namespace tract::lite {

/// Integers of fewer than 8 bits are widened. A type that tract lacks is an Error.
Type element_type(fb::TensorType stored);

/// The type and the shape that the file gives, with its open dims unknown.
Fact stored_fact(const fb::Tensor& tensor);

/// Nothing for a tensor of floats or of plain integers. The axis is negative, so that it holds for an unknown rank.
std::optional<ops::Quantisation> quantisation_of(const fb::Tensor& tensor);

/// Dense, and a view of the file where the bytes need no decoding.
Tensor constant_value(const Container& container, const fb::Tensor& tensor);

}  // namespace tract::lite
