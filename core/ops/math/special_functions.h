#pragma once

// The functions that <cmath> lacks.
namespace tract::ops {

double inverse_erf(double x);
/// The inverse of the standard normal distribution function.
double inverse_normal(double probability);
double digamma(double x);

}  // namespace tract::ops
