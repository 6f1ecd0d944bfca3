#pragma once

#include "tract/stream.h"

namespace tract::app {

/// Streams stdin to stdout. With a path, the stream is suspended into that file at the end, and not flushed.
void pipe_through(ByteStream& stream, const std::optional<std::string>& save_path);

}  // namespace tract::app
