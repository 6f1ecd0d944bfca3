#include "core/cpu/ops/integer/integer_kernels.h"

#include <algorithm>
#include <array>

#include "core/ops/quant/integer_binary.h"
#include "core/ops/quant/integer_means.h"
#include "core/ops/quant/integer_product.h"
#include "core/ops/quant/lookup.h"

namespace tract::ops {
namespace {

bool has_elements(const Preparation& preparation) {
  const auto is_filled = [](const Fact& fact) { return fact.is_fixed() && fact.size() != 0; };
  return std::ranges::all_of(preparation.in, is_filled) && std::ranges::all_of(preparation.out, is_filled);
}

template <class T, std::unique_ptr<Kernel> (*kPrepare)(const T&, const Preparation&) = kernel_for>
std::unique_ptr<Kernel> integer_kernel_if(const Op& op, const Preparation& preparation) {
  const T* found = op_as<T>(&op);
  return found && has_elements(preparation) ? kPrepare(*found, preparation) : nullptr;
}

std::unique_ptr<Kernel> pool_kernel_if(const Op& op, const Preparation& preparation) {
  const auto* average = op_as<IntegerAveragePool>(&op);
  const Pool* pool = average ? &average->pool : op_as<Pool>(&op);
  // An ordinary average of integers truncates.
  if (!pool || (!average && pool->fn != PoolFn::Max) || !has_elements(preparation)) return nullptr;
  return byte_pool_kernel(*pool, preparation);
}

}  // namespace

std::unique_ptr<Kernel> integer_kernel(const Op& op, const Preparation& preparation) {
  constexpr std::array kIntegerChoices = {
      integer_kernel_if<Dequantize>,
      integer_kernel_if<IntegerBinary>,
      integer_kernel_if<IntegerProduct>,
      integer_kernel_if<IntegerReduce>,
      integer_kernel_if<IntegerResize>,
      integer_kernel_if<Lookup>,
      integer_kernel_if<Quantize>,
      pool_kernel_if,
      integer_kernel_if<ArgExtreme, integer_arg_kernel>,
  };
  for (const auto choice : kIntegerChoices) {
    if (auto kernel = choice(op, preparation)) return kernel;
  }
  return nullptr;
}

std::optional<kernels::Stored> stored_as(Type type, size_t max_bytes) {
  if (size_of(type) > max_bytes) return std::nullopt;
  switch (storage_of(type)) {
    case Type::I8: return kernels::Stored::I8;
    case Type::U8: return kernels::Stored::U8;
    case Type::I16: return kernels::Stored::I16;
    case Type::I32: return kernels::Stored::I32;
    default: return std::nullopt;
  }
}

}  // namespace tract::ops
