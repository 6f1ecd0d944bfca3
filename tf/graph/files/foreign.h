#pragma once

#include <string_view>

namespace tract::tf {

/// If the bytes are of a kind that people mistake for a TensorFlow model, says which and what to do, as an Error.
void refuse_foreign_file(std::string_view bytes);

}  // namespace tract::tf
