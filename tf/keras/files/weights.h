#pragma once

#include "tf/keras/files/archive.h"
#include "tf/keras/files/layer.h"
#include "tf/keras/hdf5/hdf5_file.h"

// Both give each layer its `weights`, or else a `weights_problem`.
namespace tract::keras {

/// In an .h5 file, each of the model's own layers has a list of weights.
void assign_listed_weights(Layer& model, const Hdf5File& file, int generation);
/// In a .keras file, weights lie under the path of classes and attributes that leads to their layer.
void assign_archived_weights(Layer& model, const Hdf5File& file, const Archive& archive, int generation);

}  // namespace tract::keras
