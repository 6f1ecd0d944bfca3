#pragma once

#include "core/graph/op.h"

// The files that lie in a model's own folder of assets, which are the only ones that its ops may read.
namespace tract::ops {

/// The real path of the asset of that name. A name or a link that leads out of the model is an Error.
std::string asset_path(const std::string& folder, const std::string& name);
/// The files of the folder that `asset_path` allows.
std::vector<std::string> list_assets(const std::string& folder);

/// (name) -> the asset's bytes.
OpPtr read_asset(std::string folder);

}  // namespace tract::ops
