#pragma once

// Loading, optimising, running and streaming a model: `Model`, `Runnable`, `Context`, `Streamable`, `Tensor`.
// Every failure is a tract::Error, whose message() names the node and the cause. See docs/library.md.

#include "core/base/error.h"
#include "core/facts/polynomial.h"
#include "core/model/model.h"
#include "core/model/runnable.h"
#include "core/model/streamable.h"
#include "core/tensor/npy.h"
