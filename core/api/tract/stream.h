#pragma once

// Streaming raw bytes, as from a pipe or a sound card: `ByteStream`. For streaming tensors, tract.h is enough.

#include "core/model/byte_stream.h"
#include "core/model/pulsing.h"
#include "tract/format.h"
#include "tract/tract.h"
