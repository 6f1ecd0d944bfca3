#pragma once

// The parts of Boost.Math that the element functions use. Only plain_functions.cpp and special_functions.cpp include
// this, as it is slow to compile.

#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/expint.hpp>
#include <concepts>

namespace tract::ops {

namespace policies = boost::math::policies;

/// Gives NaN at a pole or outside the domain, and an infinity on overflow, instead of throwing. Computes in double.
using Quiet =
    policies::policy<policies::domain_error<policies::ignore_error>, policies::pole_error<policies::ignore_error>,
                     policies::overflow_error<policies::ignore_error>,
                     policies::evaluation_error<policies::ignore_error>,
                     policies::rounding_error<policies::ignore_error>, policies::promote_double<false>>;

/// Boost calls each function before `main`, to fill the tables of types that are not built in. For built-in types there
/// is nothing to fill, and the calls would add to every start.
struct NoWarmUp {
  static void force_instantiate() {}
};

}  // namespace tract::ops

// NOLINTBEGIN(readability-identifier-naming): Boost's names
namespace boost::math::detail {

template <class T, class Policy>
struct digamma_initializer;
template <std::floating_point T, class Policy>
struct digamma_initializer<T, Policy> : tract::ops::NoWarmUp {};

template <class T, class Policy>
struct erf_inv_initializer;
template <std::floating_point T, class Policy>
struct erf_inv_initializer<T, Policy> : tract::ops::NoWarmUp {};

template <class T, class Policy, class Tag>
struct expint_i_initializer;
template <std::floating_point T, class Policy, class Tag>
struct expint_i_initializer<T, Policy, Tag> : tract::ops::NoWarmUp {};

template <class T, class Policy, class Tag>
struct expint_1_initializer;
template <std::floating_point T, class Policy, class Tag>
struct expint_1_initializer<T, Policy, Tag> : tract::ops::NoWarmUp {};

template <class T, class Policy>
struct igamma_initializer;
template <std::floating_point T, class Policy>
struct igamma_initializer<T, Policy> : tract::ops::NoWarmUp {};

template <class T, class Policy>
struct lgamma_initializer;
template <std::floating_point T, class Policy>
struct lgamma_initializer<T, Policy> : tract::ops::NoWarmUp {};

}  // namespace boost::math::detail
// NOLINTEND(readability-identifier-naming)
