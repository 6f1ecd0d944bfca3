#include <tract/custom_op.h>

#include <cmath>
#include <iostream>

using namespace tract;

/// Rounds each element to a multiple of `step`.
struct Snap : Op {
  explicit Snap(float step) : step(step) {}
  std::string name() const override { return "Snap"; }
  Attributes attributes() const override { return {{"step", fmt::format("{}", step)}}; }

  void rules(Solver& s, Ports in, Ports out) const override {
    s.equals(in[0].type, Type::F32);
    s.alike(out[0], in[0]);
  }

  void eval(const Tensors& in, Tensors& out) const override {
    const auto x = in[0].values<float>();
    const auto y = out[0].mutable_values<float>();
    for (size_t i = 0; i < x.size(); ++i) y[i] = std::round(x[i] / step) * step;
  }

  float step;
};

int main() {
  tf::registry().add("Snap", 1, [](tf::Import& node) { return node.emit(make_op<Snap>(node.attrs.real("step"))); });
  Context context = Model::load("snap.pbtxt").optimise().start();
  std::cout << values_text(context.run({Tensor::of<float>({2}, {0.2f, 1.4f})})[0], 2) << '\n';
}
