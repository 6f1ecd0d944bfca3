// The table of element functions. The enums, the ops' names and types, their plain evaluation and all their loops are
// generated from these rows. docs/vector-kernels.md shows how to add one.
//
//   TRACT_UNARY(Name, traits, plain, forms)    an op of x
//   TRACT_BINARY(Name, traits, plain, forms)   an op of x and y
//   TRACT_STEP(Name, arity, traits, forms)     no op: only a step of fused programs, of x, y and z
//
// `traits` are the flags of element_functions.h. `plain` is the reference, an expression that is compiled for each type
// of the row in core/ops/math/plain_functions.cpp. `forms` are the fast paths, any number of:
//
//   VECTOR(expression)                  f32 vectors, in fused programs and epilogues (element_loops.cpp)
//   STEPS(expression)                   other rows' vector forms, in fused programs (elementwise.cpp)
//   GUARDED(T, guard, vector, scalar)   a loop of its own: `vector` where `guard` holds (library_loops.cpp)
//   TYPED(types, expression)            a loop of its own on i32, i64, f64 or booleans (typed_loops.cpp)
//
// This file has no include guard. Define the three row macros before each inclusion; it undefines them.

// clang-format off
TRACT_UNARY(Abs, kReals | kExact | kLight, absolute(x), VECTOR(hn::Abs(x)))
TRACT_UNARY(Neg, kNumbers | kExact | kLight, -wrapping(x), VECTOR(hn::Neg(x)))
TRACT_UNARY(Sign, kNumbers | kExact | kLight, sign(x),
            VECTOR(hn::IfThenElse(hn::Gt(hn::Abs(x), splat(0)), hn::CopySign(splat(1), x), hn::Abs(x))))
TRACT_UNARY(Square, kNumbers | kCorrectlyRounded | kLight, wrapping(x) * wrapping(x), VECTOR(hn::Mul(x, x)))
TRACT_UNARY(Reciprocal, kInexact, 1.0 / x, VECTOR(hn::Div(splat(1), x)))
TRACT_UNARY(Sqrt, kInexact, std::sqrt(x),
            VECTOR(hn::Sqrt(x)) GUARDED(double, within(x, -1e18, 1e18), hn::Sqrt(x), std::sqrt(x)))
TRACT_UNARY(Rsqrt, kInexact, 1.0 / std::sqrt(x), VECTOR(hn::Div(splat(1), hn::Sqrt(x))))
TRACT_UNARY(Exp, kInexact, std::exp(x),
            VECTOR(math::exp(x)) GUARDED(double, within(x, -350, 350), hn::Exp(d, x), std::exp(x)))
TRACT_UNARY(Expm1, kInexact, exp_minus_one(x), VECTOR(keeping_zeros(x, math::expm1(x))))
TRACT_UNARY(Log, kInexact, std::log(x),
            VECTOR(math::log(x)) GUARDED(double, within(x, 1e-300, 1e300), hn::Log(d, x), std::log(x)))
TRACT_UNARY(Log1p, kInexact, log_of_one_plus(x), VECTOR(keeping_zeros(x, math::log1p(x))))
TRACT_UNARY(Ceil, kFloats | kExact | kLight, std::ceil(x), VECTOR(with_rounded_sign(x, hn::Ceil(x))))
TRACT_UNARY(Floor, kFloats | kExact | kLight, std::floor(x), VECTOR(with_rounded_sign(x, hn::Floor(x))))
TRACT_UNARY(Round, kReals | kExact | kLight, rounded(x), VECTOR(with_rounded_sign(x, hn::Round(x))))

// Trigonometric and hyperbolic functions.
TRACT_UNARY(Sin, kInexact, std::sin(x), VECTOR(keeping_zeros(x, sine(x, false))))
TRACT_UNARY(Cos, kInexact, std::cos(x), VECTOR(sine(x, true)))
TRACT_UNARY(Tan, kInexact, std::tan(x), GUARDED(float, within(x, -80, 80), tangent(d, x), std::tan(x)))
TRACT_UNARY(Asin, kInexact, std::asin(x), GUARDED(float, within(x, -1, 1), hn::Asin(d, x), std::asin(x)))
TRACT_UNARY(Acos, kInexact, std::acos(x), GUARDED(float, within(x, -1, 1), hn::Acos(d, x), std::acos(x)))
TRACT_UNARY(Atan, kInexact, std::atan(x), GUARDED(float, within(x, -1e18, 1e18), hn::Atan(d, x), std::atan(x)))
TRACT_UNARY(Sinh, kInexact, std::sinh(x), GUARDED(float, within(x, -80, 80), hn::Sinh(d, x), std::sinh(x)))
TRACT_UNARY(Cosh, kInexact, std::cosh(x), GUARDED(float, within(x, -80, 80), hyperbolic_cosine(d, x), std::cosh(x)))
TRACT_UNARY(Tanh, kInexact, std::tanh(x),
            VECTOR(math::tanh(x)) GUARDED(double, within(x, -18, 18), hn::CopySign(fast_tanh(d, x), x), std::tanh(x)))
TRACT_UNARY(Asinh, kInexact, std::asinh(x), GUARDED(float, within(x, -1e18, 1e18), hn::Asinh(d, x), std::asinh(x)))
TRACT_UNARY(Acosh, kInexact, std::acosh(x), GUARDED(float, within(x, 1, 1e18), hn::Acosh(d, x), std::acosh(x)))
TRACT_UNARY(Atanh, kInexact, std::atanh(x), GUARDED(float, within(x, -1, 1), hn::Atanh(d, x), std::atanh(x)))

// Special functions. Lgamma has no vector formula, so its guard never holds; its loop still saves widening to f64.
TRACT_UNARY(Erf, kFloats, std::erf(x), VECTOR(math::erf(x)))
TRACT_UNARY(Erfc, kFloats, std::erfc(x), VECTOR(math::erfc(x)))
TRACT_UNARY(Erfinv, kFloats, boost::math::erf_inv(x, Quiet()), )
TRACT_UNARY(Ndtri, kFloats, 0 - std::numbers::sqrt2 * boost::math::erfc_inv(2 * x, Quiet()), )
TRACT_UNARY(Lgamma, kFloats, log_gamma(x), GUARDED(float, within(x, 0, 0), x, single_log_gamma(x)))
TRACT_UNARY(Digamma, kFloats, x == 0 ? -kInfinity : boost::math::digamma(x, Quiet()), )
TRACT_UNARY(Expint, kFloats, x < 0 || std::isinf(x) ? kNan : boost::math::expint(x, Quiet()), )

// Activations. The y of LeakyRelu is the op's slope.
TRACT_UNARY(Relu, kReals | kExact | kLight, x < 0 ? 0 : x,
            VECTOR(math::relu(x))
            GUARDED(double, within(x, -1e18, 1e18), hn::IfThenZeroElse(hn::Lt(x, hn::Zero(d)), x), x < 0 ? 0 : x))
TRACT_UNARY(Relu6, kReals | kExact, relu6(x), STEPS(step(Clamp, x, 0.F, 6.F)))
TRACT_UNARY(LeakyRelu, kFloats, x > 0 ? x : x * y, STEPS(step(Prelu, x, y)))
TRACT_UNARY(Elu, kFloats, x < 0 ? std::expm1(x) : x, VECTOR(math::elu(x)))
TRACT_UNARY(Selu, kFloats, x < 0 ? std::expm1(x) * 1.7580993408473768599 : x * 1.0507009873554804934,
            VECTOR(math::selu(x)))
TRACT_UNARY(Sigmoid, kInexact, sigmoid(x),
            VECTOR(math::sigmoid(x)) GUARDED(double, within(x, -350, 350), logistic(d, x), 1 / (1 + std::exp(-x))))
TRACT_UNARY(Softplus, kFloats, (x < 0 ? 0 : x) + std::log1p(std::exp(-std::fabs(x))), VECTOR(math::softplus(x)))
TRACT_UNARY(Softsign, kFloats, x / (1 + std::fabs(x)), VECTOR(hn::Div(x, hn::Add(hn::Abs(x), splat(1)))))
TRACT_UNARY(Swish, kFloats, x * sigmoid(x), VECTOR(math::swish(x)))
TRACT_UNARY(HardSwish, kFloats | kLight, x * relu6(x + 3) / 6, VECTOR(math::hard_swish(x)))
TRACT_UNARY(Gelu, kFloats, 0.5 * x * (1 + std::erf(x / std::numbers::sqrt2)), VECTOR(math::gelu(x)))
TRACT_UNARY(GeluTanh, kFloats,
            0.5 * x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))),
            VECTOR(math::gelu_tanh(x)))

// Tests and bits of one value.
TRACT_UNARY(IsFinite, kFloats | kPredicate | kExact, std::isfinite(x), STEPS(step(Less, step(Abs, x), INFINITY)))
TRACT_UNARY(IsInf, kFloats | kPredicate | kExact, std::isinf(x), STEPS(step(Equal, step(Abs, x), INFINITY)))
TRACT_UNARY(IsNan, kFloats | kPredicate | kExact, std::isnan(x), STEPS(step(NotEqual, x, x)))
TRACT_UNARY(LogicalNot, kBooleans | kExact, !x, STEPS(step(Equal, x, 0.F)))
TRACT_UNARY(Invert, kIntegers | kExact, ~x, )
TRACT_UNARY(Conj, kNumbers | kExact, conjugate(x), )

// Arithmetic. Div rounds integers towards zero. The typed FloorDiv and FloorMod take no divisor of 0 or -1.
TRACT_BINARY(Add, kNumbers | kStrings | kCorrectlyRounded | kLight, wrapping(x) + wrapping(y),
             VECTOR(hn::Add(x, y)) TYPED(kReals, wrapping(x) + wrapping(y)))
TRACT_BINARY(Sub, kNumbers | kCorrectlyRounded | kLight, wrapping(x) - wrapping(y),
             VECTOR(hn::Sub(x, y)) TYPED(kReals, wrapping(x) - wrapping(y)))
TRACT_BINARY(Mul, kNumbers | kCorrectlyRounded | kLight, wrapping(x) * wrapping(y),
             VECTOR(hn::Mul(x, y)) TYPED(kReals, wrapping(x) * wrapping(y)))
TRACT_BINARY(Div, kNumbers | kCorrectlyRounded | kRefusesSomeIntegers, quotient(x, y),
             VECTOR(hn::Div(x, y)) TYPED(kFloats, x / y))
TRACT_BINARY(FloorDiv, kReals | kExact | kRefusesSomeIntegers, floored_quotient(x, y),
             STEPS(step(Floor, step(Div, x, y))) TYPED(kIntegers, quotient(x, y) - rounds_up(x, y)))
TRACT_BINARY(FloorMod, kReals | kExact | kRefusesSomeIntegers, floored_remainder(x, y),
             VECTOR(floor_mod(x, y)) TYPED(kIntegers, x - quotient(x, y) * y + rounds_up(x, y) * y))
TRACT_BINARY(TruncateDiv, kReals | kExact | kRefusesSomeIntegers, truncated_quotient(x, y), )
TRACT_BINARY(TruncateMod, kReals | kExact | kRefusesSomeIntegers, truncated_remainder(x, y), )
TRACT_BINARY(Pow, kNumbers | kRefusesSomeIntegers, power(x, y), VECTOR(power(x, y)))
TRACT_BINARY(Maximum, kReals | kExact | kLight, x >= y || std::isnan(x) ? x : y,
             VECTOR(math::max(x, y)) TYPED(kReals, y > x || is_nan(y) ? y : x))
TRACT_BINARY(Minimum, kReals | kExact | kLight, x <= y || std::isnan(x) ? x : y,
             VECTOR(math::min(x, y)) TYPED(kReals, y < x || is_nan(y) ? y : x))
TRACT_BINARY(SquaredDifference, kNumbers | kCorrectlyRounded | kLight, squared_size(wrapping(x) - wrapping(y)),
             VECTOR(hn::Mul(hn::Sub(x, y), hn::Sub(x, y))))
TRACT_BINARY(DivNoNan, kInexact | kCorrectlyRounded, y == T(0) ? T(0) : x / y,
             STEPS(step(Select, y, step(Div, x, y), 0.F)))
TRACT_BINARY(MulNoNan, kInexact | kCorrectlyRounded, y == T(0) ? T(0) : x * y,
             STEPS(step(Select, y, step(Mul, x, y), 0.F)))
TRACT_BINARY(Xdivy, kInexact | kCorrectlyRounded, x == T(0) ? T(0) : x / y,
             STEPS(step(Select, x, step(Div, x, y), 0.F)))
TRACT_BINARY(Xlogy, kInexact, x == T(0) ? T(0) : x * std::log(y),
             STEPS(step(Select, x, step(Mul, x, step(Log, y)), 0.F)))
TRACT_BINARY(Xlog1py, kInexact, x == T(0) ? T(0) : x * log_of_one_plus(y),
             STEPS(step(Select, x, step(Mul, x, step(Log1p, y)), 0.F)))
TRACT_BINARY(Atan2, kFloats, std::atan2(x, y),
             GUARDED(float, within(hn::Div(x, y), -1e18, 1e18), angle(d, x, y), std::atan2(x, y)))
TRACT_BINARY(Prelu, kFloats | kCorrectlyRounded | kLight, x > 0 ? x : x * y, VECTOR(math::leaky_relu(x, y)))

// Bits and logic. The op clamps a shift to the width of its type.
TRACT_BINARY(BitwiseAnd, kIntegers | kExact, x & y, TYPED(kIntegers, x & y))
TRACT_BINARY(BitwiseOr, kIntegers | kExact, x | y, TYPED(kIntegers, x | y))
TRACT_BINARY(BitwiseXor, kIntegers | kExact, x ^ y, TYPED(kIntegers, x ^ y))
TRACT_BINARY(LeftShift, kIntegers | kExact, x << y, )
TRACT_BINARY(RightShift, kIntegers | kExact, x >> y, )
TRACT_BINARY(LogicalAnd, kBooleans | kExact, x & y, STEPS(step(Minimum, x, y)) TYPED(kBooleans, x & y))
TRACT_BINARY(LogicalOr, kBooleans | kExact, x | y, STEPS(step(Maximum, x, y)) TYPED(kBooleans, x | y))

// Comparisons.
TRACT_BINARY(Equal, kNumbers | kBooleans | kStrings | kPredicate | kExact | kLight, x == y,
             VECTOR(hn::IfThenElseZero(hn::Eq(x, y), splat(1))) TYPED(kReals, x == y))
TRACT_BINARY(NotEqual, kNumbers | kBooleans | kStrings | kPredicate | kExact | kLight, x != y,
             VECTOR(hn::IfThenZeroElse(hn::Eq(x, y), splat(1))) TYPED(kReals, x != y))
TRACT_BINARY(Less, kReals | kPredicate | kExact | kLight, x < y,
             VECTOR(hn::IfThenElseZero(hn::Lt(x, y), splat(1))) TYPED(kReals, x < y))
TRACT_BINARY(LessEqual, kReals | kPredicate | kExact | kLight, x <= y,
             VECTOR(hn::IfThenElseZero(hn::Le(x, y), splat(1))) TYPED(kReals, x <= y))
TRACT_BINARY(Greater, kReals | kPredicate | kExact, x > y, STEPS(step(Less, y, x)) TYPED(kReals, x > y))
TRACT_BINARY(GreaterEqual, kReals | kPredicate | kExact, x >= y, STEPS(step(LessEqual, y, x)) TYPED(kReals, x >= y))

// Steps only. MulAdd rounds twice, as the two ops do. Neither bound of Clamp may be NaN. Gate is tanh(x) * sigmoid(y).
TRACT_STEP(Input, 0, 0, )
TRACT_STEP(Constant, 0, 0, )
TRACT_STEP(Copy, 1, kLight, VECTOR(x))
TRACT_STEP(Gate, 2, 0, VECTOR(math::gate(x, y)))
TRACT_STEP(MulAdd, 3, kLight, VECTOR(hn::Add(hn::Mul(x, y), z)))
TRACT_STEP(Clamp, 3, kLight, VECTOR(math::clamp(x, y, z)))
TRACT_STEP(Select, 3, kLight, VECTOR(hn::IfThenElse(hn::Eq(x, splat(0)), z, y)))
// clang-format on

#undef TRACT_UNARY
#undef TRACT_BINARY
#undef TRACT_STEP
