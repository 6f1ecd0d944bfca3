#pragma once

// The rows of core/kernels/element_table.h that are ops. Each has the value of its `kernels::ElementFn`.

#include "core/kernels/element_functions.h"

namespace tract::ops {

enum class UnaryFn : uint8_t {
#define TRACT_UNARY(name, ...) name = uint8_t(kernels::ElementFn::name),
#define TRACT_BINARY(...)
#define TRACT_STEP(...)
#include "core/kernels/element_table.h"
};

enum class BinaryFn : uint8_t {
#define TRACT_UNARY(...)
#define TRACT_BINARY(name, ...) name = uint8_t(kernels::ElementFn::name),
#define TRACT_STEP(...)
#include "core/kernels/element_table.h"
};

inline constexpr UnaryFn kUnaryFns[] = {
#define TRACT_UNARY(name, ...) UnaryFn::name,
#define TRACT_BINARY(...)
#define TRACT_STEP(...)
#include "core/kernels/element_table.h"
};

inline constexpr BinaryFn kBinaryFns[] = {
#define TRACT_UNARY(...)
#define TRACT_BINARY(name, ...) BinaryFn::name,
#define TRACT_STEP(...)
#include "core/kernels/element_table.h"
};

constexpr kernels::ElementFn row_of(UnaryFn fn) { return kernels::ElementFn(fn); }
constexpr kernels::ElementFn row_of(BinaryFn fn) { return kernels::ElementFn(fn); }

/// The op's name. It is a literal.
const char* function_name(kernels::ElementFn fn);

}  // namespace tract::ops
