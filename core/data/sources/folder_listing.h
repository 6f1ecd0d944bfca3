#pragma once

#include <string>
#include <vector>

namespace tract {

/// What the files of a folder are for.
enum class FolderUse {
  /// The .npz files in the folder itself.
  Bundles,
  /// Arrays, pictures and sounds at any depth.
  Numbers,
  /// The same, for an input that takes their bytes; or all files if there are none of those.
  Bytes,
};

struct FolderListing {
  /// Paths within the folder, in the order of their bytes. Hidden files are in neither list.
  std::vector<std::string> samples, left_out;
};

/// A folder with no sample is an Error.
FolderListing list_folder(const std::string& folder, FolderUse use);

}  // namespace tract
