#pragma once

#include "tf/graph/export/encode.h"

namespace tract::tf {

/// Refuses a GraphDef of that many bytes in the binary form, if Protobuf cannot write it in this encoding.
/// Gives how large the file may be.
size_t require_writable(size_t binary_bytes, Encoding encoding);

/// Refuses an analysed graph whose weights alone are too large to write, before any of them is scaled or copied.
void require_writable(const Graph& graph, Encoding encoding);

}  // namespace tract::tf
