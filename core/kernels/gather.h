#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace tract::kernels {

/// Row i of `dst` becomes row `indices[i]` of `table`. Every index must lie within the table.
void gather_rows(void* dst, const void* table, size_t row_bytes, std::span<const int32_t> indices);
void gather_rows(void* dst, const void* table, size_t row_bytes, std::span<const int64_t> indices);

}  // namespace tract::kernels
