#pragma once

#include "core/model/tensor_metadata.h"

// Between the integers of a quantised input or output and the real numbers that they stand for.
namespace tract {

class Model;

/// Rounds to the nearest integer, with ties away from zero, and saturates.
Tensor quantised(const Tensor& reals, const RealScale& scale);

/// What the least and the greatest integer stand for.
std::pair<double, double> real_range(const RealScale& scale);

/// "(q + 128) * 0.0039".
std::string describe(const RealScale& scale);

/// Makes each quantised output of an analysed model give real numbers. It is a UsageError if there is none.
void dequantise_outputs(Model& model);

/// Says for each output that is left quantised what its integers stand for.
std::vector<std::string> quantised_output_notes(const Model& model);

}  // namespace tract
