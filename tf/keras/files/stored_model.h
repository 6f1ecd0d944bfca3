#pragma once

#include "core/base/files.h"
#include "tf/keras/files/layer.h"

namespace tract::keras {

bool is_keras_file(std::string_view bytes);

/// From a .keras archive or an HDF5 file, whatever it is called.
StoredModel read_stored_model(const FileBytes& file);

}  // namespace tract::keras
