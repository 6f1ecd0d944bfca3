#include "core/ops/array/rows.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "core/base/checked.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/kernels/element_loops.h"
#include "core/kernels/gather.h"
#include "core/ops/copy.h"
#include "core/ops/wide_type.h"

namespace tract::ops {
namespace {

using enum Combine;

template <class T, class Step>
void combine_by(Step step, T* to, const T* from, std::span<const int64_t> rows, int64_t width) {
  for (const int64_t row : rows) {
    for (int64_t i = 0; i < width && row != kNoRow; ++i) to[row * width + i] = step(to[row * width + i], from[i]);
    from += width;
  }
}

template <class T>
void combine_as(Combine fn, Tensor& to, const Tensor& from, std::span<const int64_t> rows, int64_t width) {
  Tensor target = to.cast(type_of<T>());
  const Tensor source = from.cast(type_of<T>());
  const auto by = [&](auto step) {
    combine_by(step, target.mutable_values<T>().data(), source.values<T>().data(), rows, width);
  };
  if constexpr (!std::is_same_v<T, int64_t>) {
    if (fn == Add) by([](T a, T b) { return a + b; });
    if (fn == Sub) by([](T a, T b) { return a - b; });
    if (fn == Mul) by([](T a, T b) { return a * b; });
  }
  if constexpr (std::is_arithmetic_v<T>) {
    if (fn == Min) by([](T a, T b) { return std::isnan(b) || b < a ? b : a; });
    if (fn == Max) by([](T a, T b) { return std::isnan(b) || b > a ? b : a; });
  }
  if (target.type() != to.type()) to.assign(target);
}

void combine_wide_floats(Combine fn, float* to, const float* from, std::span<const int64_t> rows, int64_t width) {
  using F = kernels::ElementFn;
  const auto loop =
      kernels::element_loop(std::array{F::Copy, F::Add, F::Sub, F::Mul, F::Minimum, F::Maximum}[size_t(fn)]);
  for (const int64_t row : rows) {
    if (row != kNoRow) loop(to + row * width, to + row * width, from, from, width, 7);
    from += width;
  }
}

// Sign and magnitude as two's complement, so that both zeros meet.
template <class Bits, class Float>
int64_t key_of(Float value) {
  const int64_t size = std::bit_cast<Bits>(std::fabs(value)),
                sign = std::bit_cast<Bits>(value) >> (8 * sizeof(Bits) - 1);
  return std::isnan(value) ? kNanKey : (size ^ sign) - sign;
}

}  // namespace

int64_t checked_index(int64_t index, int64_t size) {
  if (index < 0 || index >= size) fail("index {} is out of range: the axis has {} entries", index, size);
  return index;
}

Tensor finite_extreme(Type type, bool greatest) {
  if (is_float(type)) {
    const double largest = std::array{65504.0, 0x1.fep127, double(FLT_MAX), DBL_MAX}[int(type) - int(Type::F16)];
    return Tensor::filled(type, {}, greatest ? largest : -largest);
  }
  const int64_t largest = INT64_MAX >> (64 - 8 * size_of(type));
  const int64_t highest = is_unsigned(type) ? -1 : largest, lowest = is_unsigned(type) ? 0 : ~largest;
  return Tensor::scalar(greatest ? highest : lowest).cast(type);
}

int64_t row_width(const Tensor& x, int axes) { return x.size() ? volume(std::span(x.shape()).subspan(axes)) : 0; }

void take_rows(Tensor& to, const Tensor& from, std::span<const int64_t> rows, int64_t width) {
  if (width == 0 || rows.empty()) return;
  if (is_plain(to.type()) && std::ranges::find(rows, kNoRow) == rows.end()) {
    return kernels::gather_rows(to.mutable_data(), from.data(), width * size_of(to.type()), rows);
  }
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    if (rows[i] != kNoRow) copy_elements(to, i * width, from, rows[i] * width, width);
  }
}

Tensor taken(const Tensor& from, std::span<const int64_t> rows) {
  Shape shape = from.shape();
  shape[0] = std::ssize(rows);
  Tensor result(from.type(), shape);
  take_rows(result, from, rows, row_width(from));
  return result;
}

Tensor concatenated(const Tensors& parts) {
  const auto filled = std::ranges::find_if(parts, [](const Tensor& part) { return part.dim(0) > 0; });
  Shape shape = (filled == parts.end() ? parts[0] : *filled).shape();
  shape[0] = 0;
  for (const Tensor& part : parts) {
    if (part.dim(0) > 0 && !std::ranges::equal(std::span(part.shape()).subspan(1), std::span(shape).subspan(1)))
      fail("it cannot join the shapes {} and {}", to_string(filled->shape()), to_string(part.shape()));
    shape[0] = checked_add(shape[0], part.dim(0));
  }
  Tensor whole(parts[0].type(), shape);
  int64_t offset = 0;
  for (const Tensor& part : parts) {
    copy_elements(whole, offset, part, 0, part.size());
    offset += part.size();
  }
  return whole;
}

void combine_rows(Combine fn, Tensor& to, const Tensor& from, std::span<const int64_t> rows, int64_t width) {
  const Type type = to.type();
  if (width == 0) return;
  if (fn == Assign) {
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      if (rows[i] != kNoRow) copy_elements(to, rows[i] * width, from, i * width, width);
    }
  } else if (type == Type::F32 && width >= int64_t(kernels::kWidestVector)) {
    combine_wide_floats(fn, to.mutable_values<float>().data(), from.values<float>().data(), rows, width);
  } else if (type == Type::F32) {
    combine_as<float>(fn, to, from, rows, width);
  } else if (type == Type::String && fn == Add) {
    combine_by([](std::string& a, const std::string& b) { return std::move(a += b); },
               to.mutable_values<std::string>().data(), from.values<std::string>().data(), rows, width);
  } else if (!is_plain(type) || (fn >= Min && is_complex(type))) {
    fail("it is not defined for {}", name_of(type));
  } else if (fn >= Min && !is_float(type) && !is_unsigned(type)) {
    combine_as<int64_t>(fn, to, from, rows, width);
  } else {
    visit_sum_type(type, [&]<class T>(T) { combine_as<T>(fn, to, from, rows, width); });
  }
}

void fill_from(Tensor& to, const Tensor& from) {
  if (to.size() == 0) return;
  run_copy({0, 0, to.shape(), 0, broadcast_strides(from.shape(), to.shape()), 0, strides_of(to.shape())}, from, to);
}

Tensor vector_of(Type type, const Ints& values) { return Tensor::from_ints(type, {std::ssize(values)}, values); }

Ints index_list(int64_t count, int64_t value) {
  require_memory(checked_mul(count, sizeof(int64_t)), "a list of indices");
  return Ints(count, value);
}

Ints count_up(int64_t count) {
  Ints numbers = index_list(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

int64_t order_key(float value) { return key_of<int32_t>(value); }

void order_keys(const Tensor& x, int64_t first, std::span<int64_t> keys) {
  const Shape shape = {std::ssize(keys)};
  const Tensor part = Tensor::borrow(x.type(), shape, x.data() + first * size_of(x.type()));
  if (x.type() == Type::F32) {
    std::ranges::transform(part.values<float>(), keys.begin(), order_key);
  } else if (is_float(x.type())) {
    std::ranges::transform(part.doubles(), keys.begin(), [](double value) { return key_of<int64_t>(value); });
  } else {
    Tensor::borrow(Type::I64, shape, keys.data()).assign(part);
    for (size_t i = 0; x.type() == Type::U64 && i < keys.size(); ++i) keys[i] ^= INT64_MIN;
  }
}

Ints order_keys(const Tensor& x) {
  Ints keys = index_list(x.size());
  order_keys(x, 0, keys);
  return keys;
}

}  // namespace tract::ops
