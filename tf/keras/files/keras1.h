#pragma once

#include "tf/keras/files/layer.h"

// Keras 1 has the layers of Keras 2, with other names and with weights in other layouts.
namespace tract::keras {

/// Sets `class_name` and `config` from the stored ones.
void upgrade_keras1_config(Layer& layer);
/// Of this layer alone. Weights that fit no layout of Keras 1 stay, and are refused when the layer is imported.
void upgrade_keras1_weights(Layer& layer);

}  // namespace tract::keras
