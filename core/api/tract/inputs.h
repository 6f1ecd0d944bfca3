#pragma once

// Values for a model's inputs, typed, drawn at random or read from arrays, pictures and sounds: `parse_input_spec`,
// `ValueOptions`, `gather_inputs`.

#include "core/model/inputs/input_values.h"
#include "tract/tract.h"
