#pragma once

#include <cstdint>

// The sigmoid and tanh that define an integer LSTM. Each takes 16 bits, of which `integer_bits` lie before the point,
// and gives a fraction of 15 bits. All their steps round to 16 bits, so no other formula gives the same results.
namespace tract::lite {

int32_t short_sigmoid(int32_t x, int integer_bits);
int32_t short_tanh(int32_t x, int integer_bits);

}  // namespace tract::lite
