#pragma once

#include "core/tensor/tensor.h"

// What the ops that gather, scatter and sort are made of. A row is `width` consecutive elements.
namespace tract::ops {

/// In a list of rows: none.
inline constexpr int64_t kNoRow = -1;

/// `index`, once it is known to lie in [0, size).
int64_t checked_index(int64_t index, int64_t size);

/// The greatest or the least finite value of a real type, as a scalar.
Tensor finite_extreme(Type type, bool greatest);

/// The elements under one index of the first `axes` axes; 0 for an empty tensor.
int64_t row_width(const Tensor& x, int axes = 1);

/// Row i of `to` becomes row `rows[i]` of `from`, or stays as it is for `kNoRow`.
void take_rows(Tensor& to, const Tensor& from, std::span<const int64_t> rows, int64_t width);
/// Those entries of the first axis.
Tensor taken(const Tensor& from, std::span<const int64_t> rows);
/// The parts one after another along the first axis. There is at least one, and all have the same type.
Tensor concatenated(const Tensors& parts);

/// `Add` joins strings.
enum class Combine { Assign, Add, Sub, Mul, Min, Max };

/// Combines row i of `from` into row `rows[i]` of `to`, in order, and drops it for `kNoRow`.
void combine_rows(Combine fn, Tensor& to, const Tensor& from, std::span<const int64_t> rows, int64_t width);

/// Overwrites `to` with `from`, broadcast.
void fill_from(Tensor& to, const Tensor& from);

Tensor vector_of(Type type, const Ints& values);
/// 0, 1, 2... `count` - 1.
Ints count_up(int64_t count);
/// Room for that many indices, within the memory limit.
Ints index_list(int64_t count, int64_t value = kNoRow);

/// Integers that sort and compare as the real numbers of `x` from `first` on do. All NaNs get `kNanKey`.
void order_keys(const Tensor& x, int64_t first, std::span<int64_t> keys);
Ints order_keys(const Tensor& x);
int64_t order_key(float value);
inline constexpr int64_t kNanKey = INT64_MAX;

}  // namespace tract::ops
