#pragma once

#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "core/tensor/shape.h"
#include "core/tensor/type.h"

namespace tract {

/// What an element of type `Variant` points to.
class Object {
 public:
  virtual ~Object() = default;
};
using Handle = std::shared_ptr<const Object>;

/// The Type of a C++ element type. `std::complex` is known by its members, to keep <complex> out of this header.
template <class T>
constexpr Type type_of() {
  constexpr auto offset = [](Type base) { return Type(int(base) + __builtin_ctz(sizeof(T))); };
  if constexpr (std::is_same_v<T, bool>) return Type::Bool;
  if constexpr (std::is_integral_v<T>) return offset(std::is_signed_v<T> ? Type::I8 : Type::U8);
  if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 4 ? Type::F32 : Type::F64;
  if constexpr (requires(T z) { z.imag(); }) return sizeof(T) == 8 ? Type::C64 : Type::C128;
  return std::is_same_v<T, std::string> ? Type::String : Type::Variant;
}

/// A dense row-major array. Copies share their elements, so only whoever made a tensor writes to it.
class Tensor {
 public:
  /// No value at all.
  Tensor();
  /// Plain elements are left unset. Past the memory limit is an Error.
  Tensor(Type type, Shape shape);
  Tensor(const Tensor&);
  Tensor(Tensor&&) noexcept;
  Tensor& operator=(const Tensor&);
  Tensor& operator=(Tensor&&) noexcept;
  ~Tensor();

  static Tensor zeros(Type type, Shape shape);
  static Tensor filled(Type type, Shape shape, double value);
  static Tensor from_ints(Type type, Shape shape, std::span<const int64_t> values);
  /// Over aligned memory that the caller keeps alive.
  static Tensor borrow(Type type, Shape shape, const void* data);
  /// Over bytes of a file, which may be unaligned.
  static Tensor in_file(Type type, Shape shape, const struct FileBytes& file, size_t offset);

  template <class T>
  static Tensor of(Shape shape, const std::vector<T>& values) {
    Tensor tensor(type_of<T>(), std::move(shape));
    tensor.require_size(values.size());
    const std::span<T> elements = tensor.mutable_values<T>();
    for (size_t i = 0; i < elements.size(); ++i) elements[i] = values[i];
    return tensor;
  }
  template <class T>
  static Tensor scalar(T value) {
    Tensor tensor(type_of<T>(), {});
    tensor.mutable_values<T>()[0] = std::move(value);
    return tensor;
  }

  explicit operator bool() const { return size_ >= 0; }
  Type type() const { return type_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return int(shape_.size()); }
  /// A negative axis counts from the end.
  int64_t dim(int axis) const { return shape_[axis < 0 ? axis + rank() : axis]; }
  int64_t size() const { return size_; }
  size_t byte_size() const { return size_t(size_) * size_of(type_); }

  /// The first call on an unaligned tensor makes an aligned copy.
  const std::byte* data() const { return unaligned_ ? aligned_data() : data_; }
  std::byte* mutable_data() { return data_; }
  /// Points a borrowed tensor at other memory of the same size, and allocates nothing.
  void borrow_again(const void* data) { data_ = static_cast<std::byte*>(const_cast<void*>(data)); }
  /// For readers that take any alignment, such as weight packers. It also identifies the elements.
  const std::byte* unaligned_data() const { return data_; }
  /// Says that the elements will not be read soon. If they lie in a file, their pages leave memory.
  void release_pages() const;

  /// The elements in place. `T` must be how they are stored: f16 and bf16 as `uint16_t`, qu8 as `uint8_t`.
  template <class T>
  std::span<const T> values() const {
    if (type_ != type_of<T>()) require_storage(type_of<T>());
    return {reinterpret_cast<const T*>(data()), size_t(size_)};
  }
  template <class T>
  std::span<T> mutable_values() {
    return {const_cast<T*>(values<T>().data()), size_t(size_)};
  }

  // Conversions follow TensorFlow's Cast, so that an op can compute in one wide type for all the narrower ones.
  Tensor cast(Type to) const;
  Ints ints() const;
  std::vector<double> doubles() const;
  /// Overwrites the elements with those of `source`, which has as many, converted to this tensor's type.
  void assign(const Tensor& source);
  template <class T>
  void assign(const std::vector<T>& source) {
    assign(borrow(type_of<T>(), {int64_t(source.size())}, source.data()));
  }

  /// The same elements in another shape.
  Tensor reshaped(Shape shape) const;
  /// The same bytes as another plain type.
  Tensor reinterpreted(Type type, Shape shape) const;
  Tensor clone() const;
  /// A tensor that may be kept: this one, or a clone if it only borrows its memory, as those in an arena do.
  Tensor owned() const;
  /// Whether it may be written to unseen: it made its own memory, and no other tensor shares that.
  bool is_sole_owner() const;

  /// The same type, shape and bits.
  bool operator==(const Tensor& other) const;

 private:
  friend void copy_elements(Tensor& to, int64_t to_offset, const Tensor& from, int64_t from_offset, int64_t count);
  struct Storage;
  const std::byte* aligned_data() const;
  void require_storage(Type type) const;
  void require_size(size_t size) const;

  Type type_ = Type::F32;
  bool unaligned_ = false;
  int64_t size_ = -1;
  Shape shape_;
  std::byte* data_ = nullptr;
  std::shared_ptr<Storage> storage_;
};

using Tensors = std::vector<Tensor>;

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Copies `count` consecutive elements between tensors of one type, strings and handles included.
void copy_elements(Tensor& to, int64_t to_offset, const Tensor& from, int64_t from_offset, int64_t count);

/// One element as text, by its row-major position.
std::string element_text(const Tensor& tensor, int64_t index);

/// The first `limit` elements: "1, 2.5, 3, …".
std::string values_text(const Tensor& tensor, int64_t limit);

}  // namespace tract

// Compiled once, since nearly every file uses it.
extern template class std::vector<tract::Tensor>;
