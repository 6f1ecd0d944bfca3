#pragma once

namespace tract::tf {

/// Export renames nodes, so it notes in this attribute which stream an unseeded op drew from: under one seed, the old
/// and the new graph then draw alike. TensorFlow ignores attributes that start with an underscore.
inline constexpr char kRandomStreamAttribute[] = "_tract_random_stream";

}  // namespace tract::tf
