#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/facts/dim.h"
#include "core/tensor/tensor.h"

namespace tract {

/// Integer tensors up to this size carry symbolic values. It covers the paddings of a tensor of the highest rank.
inline constexpr int64_t kMaxSymbolicElements = 64;

/// What is known of a tensor before a run. Any part may be missing.
struct Fact {
  std::optional<Type> type;
  /// Missing while the rank is unknown.
  std::optional<Dims> shape;
  /// Set if the tensor is constant.
  Tensor value;
  /// For a small integer tensor that is not constant: what is known of its elements, in row-major order.
  std::optional<Dims> elements;
  /// For a Variant: what it holds. A list is described as if stacked, so its length is the first dim.
  std::shared_ptr<const Fact> content;

  Fact();
  Fact(std::optional<Type> type, std::optional<Dims> shape);
  Fact(const Fact&);
  Fact(Fact&&) noexcept;
  Fact& operator=(const Fact&);
  Fact& operator=(Fact&&) noexcept;
  ~Fact();

  /// Type, shape and value.
  static Fact constant(Tensor value);
  /// Type and shape only.
  static Fact like(const Tensor& tensor);

  std::optional<int> rank() const { return shape ? std::optional(int(shape->size())) : std::nullopt; }
  /// Unknown if the rank is, or if there is no such axis. A negative axis counts from the end.
  Dim dim(int64_t axis) const;
  /// The number of elements.
  Dim size() const;
  /// The shape, if every dim is an integer.
  std::optional<Shape> fixed_shape() const;
  /// Whether every dim is an integer or an expression.
  bool has_known_dims() const;
  /// Whether the type is known and every dim is an integer.
  bool is_fixed() const;
  /// Whether nothing is left to learn: it is a constant, and holds no list or resource.
  bool is_complete() const { return value && type != Type::Variant; }

  /// The elements of a constant integer or boolean tensor.
  std::optional<Ints> ints() const;
  /// The element of such a tensor that has just one.
  std::optional<int64_t> integer() const;
  /// The elements of a small integer tensor of known size: each a number, symbolic or unknown.
  std::optional<Dims> dims() const;

  Fact bind(const Bindings& bindings) const;
  bool operator==(const Fact& other) const;

  /// "f32[N,28,?]"; "?[...]" if nothing is known.
  std::string to_string() const;
};

using Facts = std::vector<Fact>;

/// What holds of a tensor that is either `a` or `b`.
Fact either(const Fact& a, const Fact& b);

}  // namespace tract

extern template class std::vector<tract::Fact>;
