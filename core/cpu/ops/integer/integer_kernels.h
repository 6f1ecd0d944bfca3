#pragma once

#include "core/graph/kernel.h"
#include "core/kernels/integer/stored.h"

namespace tract::ops {

class ArgExtreme;
class Dequantize;
class IntegerBinary;
class IntegerProduct;
class IntegerReduce;
class IntegerResize;
class Lookup;
class Pool;
class Quantize;

/// The kernel of an op on quantised integers. Null for any other op, and for what is left to plain evaluation.
std::unique_ptr<Kernel> integer_kernel(const Op& op, const Preparation& preparation);

// Those that it chooses among. Each needs all its tensors to have fixed shapes and some elements.

// product_kernels.cpp
std::unique_ptr<Kernel> kernel_for(const IntegerProduct& op, const Preparation& preparation);

// element_kernels.cpp
std::unique_ptr<Kernel> kernel_for(const Dequantize& op, const Preparation& preparation);
std::unique_ptr<Kernel> kernel_for(const IntegerBinary& op, const Preparation& preparation);
std::unique_ptr<Kernel> kernel_for(const Lookup& op, const Preparation& preparation);
std::unique_ptr<Kernel> kernel_for(const Quantize& op, const Preparation& preparation);

// mean_kernels.cpp
std::unique_ptr<Kernel> integer_arg_kernel(const ArgExtreme& op, const Preparation& preparation);
/// Its mean is that of `IntegerAveragePool`.
std::unique_ptr<Kernel> byte_pool_kernel(const Pool& op, const Preparation& preparation);
std::unique_ptr<Kernel> kernel_for(const IntegerReduce& op, const Preparation& preparation);
std::unique_ptr<Kernel> kernel_for(const IntegerResize& op, const Preparation& preparation);

/// Nothing for a type that the kernels do not know, or one wider than `max_bytes`.
std::optional<kernels::Stored> stored_as(Type type, size_t max_bytes);

/// An element of a tensor of that type.
inline int32_t stored_value(kernels::Stored type, const std::byte* data, size_t index = 0) {
  using enum kernels::Stored;
  if (type == I16) return reinterpret_cast<const int16_t*>(data)[index];
  if (type == I32) return reinterpret_cast<const int32_t*>(data)[index];
  return (uint8_t(data[index]) ^ sign_bit_of(type)) - sign_bit_of(type);
}

inline const uint8_t* bytes_in(const Tensor& tensor) { return reinterpret_cast<const uint8_t*>(tensor.data()); }
inline uint8_t* mutable_bytes_in(Tensor& tensor) { return reinterpret_cast<uint8_t*>(tensor.mutable_data()); }

}  // namespace tract::ops
