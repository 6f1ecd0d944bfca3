// A shared library that holds tract, as a plug-in or a Python module does.
#include <tract/tract.h>

#include <algorithm>

extern "C" int likeliest_digit() {
  tract::Context context = tract::Model::load("digits.pb").optimise().start(2);
  const auto probabilities = context.run({tract::Npz("digits_io.npz").read(0)})[0].values<float>();
  return int(std::ranges::max_element(probabilities) - probabilities.begin());
}
