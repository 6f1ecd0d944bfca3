#pragma once

// Running a model at any stage, whole or in pulses, with its steps observed and its state stored.

#include "core/base/limits.h"
#include "core/cpu/ops/fused_layer.h"
#include "core/kernels/isa.h"
#include "core/model/execution.h"
#include "core/model/pulsing.h"
#include "core/model/stages.h"
#include "core/pulse/state_file.h"
