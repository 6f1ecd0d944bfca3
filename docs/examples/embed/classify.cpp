#include <tract/tract.h>

#include <iostream>

int main() {
  const tract::Runnable model = tract::Model::load("digits.pb").optimise();
  tract::Context context = model.start();
  const tract::Tensor image = tract::Npz("digits_io.npz").read(0);
  for (const float probability : context.run({image})[0].values<float>()) std::cout << probability << '\n';
}
