#pragma once

#include "core/graph/op.h"

// From complex numbers to their parts, and back.
namespace tract::ops {

enum class ComplexPart { Real, Imag, Abs, Angle };
OpPtr complex_part(ComplexPart part);
/// (real, imaginary), with broadcasting.
OpPtr make_complex();

/// The rules between a real tensor's type and that of a complex one made of it.
void relate_complex_type(Solver& s, const Port& real, const Port& complex);

}  // namespace tract::ops
