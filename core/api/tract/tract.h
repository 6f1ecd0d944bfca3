#pragma once

// Loading, running and streaming a model: `Model`, `Runnable`, `Context`, `Streamable`, `StreamContext` and their
// options; `Tensor`, `Fact` and `Npz`. Every failure is a tract::Error. See docs/library.md.

#include "core/base/error.h"
#include "core/model/context_pool.h"
#include "core/model/model.h"
#include "core/model/runnable.h"
#include "core/model/streamable.h"
#include "core/tensor/npy.h"
