#pragma once

#include "core/model/format.h"

namespace tract::lite {

/// LiteRT's reference kernels in that Python, for an analysed model of a TFLite file.
std::shared_ptr<Reference> litert_reference(const Model& model, const std::string& python);

}  // namespace tract::lite
