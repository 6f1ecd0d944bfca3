#pragma once

#include "core/model/shown_attribute.h"
#include "tf/keras/files/layer.h"

namespace tract::keras {

/// The layer's config, that of a layer that it wraps, and the call's constant arguments.
std::vector<ShownAttribute> shown_options(const Layer& layer, const Call& call);

}  // namespace tract::keras
