#pragma once

// Streaming beyond `StreamContext`: `ByteStream` for raw bytes and PCM, and `PulsedGraph` for axes, rates and delays.

#include "core/model/byte_stream.h"
#include "core/model/pulsing.h"
#include "tract/format.h"
#include "tract/tract.h"
