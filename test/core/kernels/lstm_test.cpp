#include "core/kernels/lstm.h"

#include "test/core/kernels/each_isa.h"
#include "test/core/kernels/samples.h"

namespace tract::kernels {

TEST_CASE("a large LSTM bias does not round the terms of the recurrent sum") {
  constexpr size_t kUnits = 37, kColumns = 4 * kUnits, kSteps = 3;
  samples::Dice dice(1);
  const std::vector<float> recurrent = dice.floats(kUnits * kColumns, -0.2F, 0.2F), first_h = dice.floats(kUnits);
  // The frames cancel the bias, so the answer does not depend on its size.
  const auto last_h = [&](float offset) {
    const std::vector<float> bias(kColumns, offset), frames(kSteps * kColumns, -offset);
    const Lstm lstm({recurrent.data(), kUnits, kColumns, kColumns}, bias.data(), {0, kUnits, 2 * kUnits, 3 * kUnits});
    std::vector<float> h = first_h, c(kUnits, 1), scratch(kUnits);
    lstm.run({kSteps, 1, frames.data(), h.data(), c.data(), nullptr, scratch.data()});
    return h;
  };
  for_each_isa([&] { CHECK(last_h(1e5F) == last_h(0)); });
}

}  // namespace tract::kernels
