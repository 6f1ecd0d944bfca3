#pragma once

// Values for a model's inputs: typed, drawn at random, or read from arrays, pictures and sounds.

#include "core/graph/infer.h"
#include "core/media/picture.h"
#include "core/model/inputs/input_values.h"
#include "core/model/inputs/media_input.h"
#include "core/ops/array/search.h"
#include "core/ops/copy.h"
