// Conversion between element types. Each type widens to one of four, so the code grows with the number of types
// and not with its square.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <cstring>
#include <limits>

#include "core/base/error.h"
#include "core/tensor/tensor.h"

namespace tract {
namespace {

using Complex = std::complex<double>;

struct Half {
  uint16_t bits;

  static Half from(float value) {
    const uint16_t sign = std::signbit(value) ? 0x8000 : 0;
    const float size = std::fabs(value);
    if (std::isnan(value)) return {uint16_t(sign | 0x7e00)};
    if (size >= 65520.0f) return {uint16_t(sign | 0x7c00)};
    if (size < 0x1p-14f) return {uint16_t(sign | uint16_t(std::nearbyint(size * 0x1p24f)))};
    const auto bits = std::bit_cast<uint32_t>(size);
    const uint32_t rounded = bits + 0xfff + (bits >> 13 & 1);  // to nearest, ties to even
    return {uint16_t(sign | ((rounded >> 13) - (112 << 10)))};
  }
  float to_float() const {
    const uint32_t rest = bits & 0x7fff;
    const uint32_t rebias = rest >= 0x7c00 ? 224 << 23 : 112 << 23;
    const float size = rest < 0x400 ? float(rest) * 0x1p-24f : std::bit_cast<float>((rest << 13) + rebias);
    return bits & 0x8000 ? -size : size;
  }
};

struct BFloat16 {
  uint16_t bits;

  static BFloat16 from(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    if (std::isnan(value)) return {uint16_t(bits >> 16 | 0x40)};
    return {uint16_t((bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
  }
  float to_float() const { return std::bit_cast<float>(uint32_t(bits) << 16); }
};

template <class T>
constexpr bool kIsComplex = requires(T z) {
  z.imag();
};

template <class T>
auto widen(T value) {
  if constexpr (kIsComplex<T>) {
    return Complex(value);
  } else if constexpr (std::is_class_v<T>) {
    return double(value.to_float());
  } else if constexpr (std::is_floating_point_v<T>) {
    return double(value);
  } else if constexpr (std::is_same_v<T, uint64_t>) {
    return value;
  } else {
    return int64_t(value);
  }
}

// Out of range, C++ leaves the result undefined. These are x86's results, and so TensorFlow's there.
template <class T>
T truncate(double value) {
  if (std::is_same_v<T, uint64_t> && value >= 0x1p63 && value < 0x1p64) return T(value);
  using Wide = std::conditional_t<sizeof(T) == 8 || std::is_same_v<T, uint32_t>, int64_t, int32_t>;
  constexpr auto kLeast = std::numeric_limits<Wide>::min();
  return T(value >= double(kLeast) && value < -double(kLeast) ? Wide(value) : kLeast);
}

template <class T, class Wide>
T narrow(Wide value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value != Wide{0};
  } else if constexpr (kIsComplex<T> && kIsComplex<Wide>) {
    return T(value);
  } else if constexpr (kIsComplex<T>) {
    return T(typename T::value_type(value));
  } else if constexpr (kIsComplex<Wide>) {
    return narrow<T>(value.real());
  } else if constexpr (std::is_class_v<T>) {
    return T::from(float(value));
  } else if constexpr (std::is_integral_v<T> && std::is_floating_point_v<Wide>) {
    return truncate<T>(value);
  } else {
    return T(value);
  }
}

template <class Visit>
void visit_type(Type type, Visit visit) {
  switch (storage_of(type)) {
    case Type::Bool: return visit(bool{});
    case Type::F16: return visit(Half{});
    case Type::BF16: return visit(BFloat16{});
    case Type::F32: return visit(float{});
    case Type::F64: return visit(double{});
    case Type::I8: return visit(int8_t{});
    case Type::I16: return visit(int16_t{});
    case Type::I32: return visit(int32_t{});
    case Type::I64: return visit(int64_t{});
    case Type::U8: return visit(uint8_t{});
    case Type::U16: return visit(uint16_t{});
    case Type::U32: return visit(uint32_t{});
    case Type::U64: return visit(uint64_t{});
    case Type::C64: return visit(std::complex<float>{});
    default: return visit(Complex{});
  }
}

template <class Wide>
[[gnu::noinline]] void store(const Wide* block, int64_t count, Tensor& to, int64_t offset) {
  visit_type(to.type(), [&]<class T>(T) {
    T* out = reinterpret_cast<T*>(to.mutable_data()) + offset;
    for (int64_t i = 0; i < count; ++i) out[i] = narrow<T>(block[i]);
  });
}

}  // namespace

void Tensor::assign(const Tensor& source) {
  require_size(source.size_);
  if (source.type_ == type_) return copy_elements(*this, 0, source, 0, size_);
  if (!is_plain(type_) || !is_plain(source.type_)) {
    fail("{} cannot be converted to {}", name_of(source.type_), name_of(type_));
  }
  visit_type(source.type_, [&]<class T>(T) {
    constexpr int64_t kBlock = 128;
    std::array<decltype(widen(T{})), kBlock> block;
    for (int64_t start = 0; start < size_; start += kBlock) {
      const int64_t count = std::min(kBlock, size_ - start);
      for (int64_t i = 0; i < count; ++i) {
        T value;
        std::memcpy(&value, source.data_ + (start + i) * sizeof(T), sizeof(T));
        block[i] = widen(value);
      }
      store(block.data(), count, *this, start);
    }
  });
}

Tensor Tensor::cast(Type to) const {
  if (to == type_) return *this;
  Tensor result(to, shape_);
  result.assign(*this);
  return result;
}

Ints Tensor::ints() const {
  if (type_ == Type::I32 && size_ >= 0)
    return {values<int32_t>().begin(), values<int32_t>().end()};  // most axes and shapes
  Ints result(size_);
  borrow(Type::I64, {size_}, result.data()).assign(*this);
  return result;
}

std::vector<double> Tensor::doubles() const {
  std::vector<double> result(size_);
  borrow(Type::F64, {size_}, result.data()).assign(*this);
  return result;
}

}  // namespace tract
