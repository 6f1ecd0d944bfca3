#include "core/ops/math/complex.h"

#include <array>
#include <cmath>
#include <complex>

#include "core/ops/copy.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

template <class T>
void polar_part(ComplexPart part, const Tensor& z, Tensor& result) {
  const std::complex<T>* next = z.values<std::complex<T>>().data();
  for (T& y : result.mutable_values<T>()) {
    const double re = next->real(), im = next->imag(), square = re * re + im * im;
    const bool is_safe = sizeof(T) == 4 && !std::isnan(square);
    y = T(part == ComplexPart::Angle ? std::atan2(im, re) : is_safe ? std::sqrt(square) : std::hypot(re, im));
    ++next;
  }
}

}  // namespace

void relate_complex_type(Solver& s, const Port& real, const Port& complex) {
  s.require(complex.type, is_complex, "complex numbers");
  if (complex->type) s.equals(real.type, complex->type == Type::C64 ? Type::F32 : Type::F64);
  if (real->type) s.equals(complex.type, real->type == Type::F32 ? Type::C64 : Type::C128);
}

OpPtr complex_part(ComplexPart part) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    relate_complex_type(s, out[0], in[0]);
    s.equals(out[0].shape, in[0].shape);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const Type type = out[0].type();
    if (part >= ComplexPart::Abs)
      return (type == Type::F32 ? polar_part<float> : polar_part<double>)(part, in[0], out[0]);
    const Tensor pairs = in[0].reinterpreted(type, {2 * in[0].size()});
    run_copy({0, 0, {in[0].size()}, part == ComplexPart::Imag, {2}, 0, {1}}, pairs, out[0]);
  };
  return define({.name = std::array{"Real", "Imag", "ComplexAbs", "Angle"}[size_t(part)],
                 .axis_map = broadcasts_inputs(),
                 .rules = rules,
                 .eval = eval});
}

OpPtr make_complex() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.equals(in[1].type, in[0].type);
    relate_complex_type(s, in[0], out[0]);
    s.broadcasts(out[0].shape, {in[0].shape, in[1].shape});
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    Tensor pairs = out[0].reinterpreted(in[0].type(), {2 * out[0].size()});
    for (const int part : {0, 1}) {
      run_copy({0, 0, {out[0].size()}, 0, {1}, part, {2}}, broadcast_to(in[part], out[0].shape()), pairs);
    }
  };
  return define({.name = "Complex", .rules = rules, .eval = eval});
}

}  // namespace tract::ops
