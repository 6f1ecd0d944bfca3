#include "core/tensor/tensor.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "core/base/checked.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/limits.h"
#include "core/kernels/aligned_memory.h"

template class std::vector<tract::Tensor>;

namespace tract {
namespace {

void check_rank(const Shape& shape) {
  if (shape.size() > kMaxRank) fail("a tensor has rank {}, and the limit is {}", shape.size(), kMaxRank);
}

}  // namespace

struct Tensor::Storage {
  std::optional<MemoryClaim> claim;
  kernels::AlignedBytes memory;
  std::vector<std::string> strings;
  std::vector<Handle> handles;
  FileBytes file;
  std::once_flag aligning;
};

Tensor::Tensor() = default;
Tensor::Tensor(const Tensor&) = default;
Tensor::Tensor(Tensor&&) noexcept = default;
Tensor& Tensor::operator=(const Tensor&) = default;
Tensor& Tensor::operator=(Tensor&&) noexcept = default;
Tensor::~Tensor() = default;

Tensor::Tensor(Type type, Shape shape)
    : type_(type), size_(volume(shape)), shape_(std::move(shape)), storage_(std::make_shared<Storage>()) {
  check_rank(shape_);
  const size_t bytes = checked_mul(size_, int64_t(size_of(type)));
  constexpr size_t kWorthNaming = 1 << 20;
  storage_->claim.emplace(
      bytes, bytes < kWorthNaming ? "a tensor" : fmt::format("a tensor {}{}", name_of(type), to_string(shape_)));
  if (type == Type::String) {
    storage_->strings.resize(size_);
    data_ = reinterpret_cast<std::byte*>(storage_->strings.data());
  } else if (type == Type::Variant) {
    storage_->handles.resize(size_);
    data_ = reinterpret_cast<std::byte*>(storage_->handles.data());
  } else {
    storage_->memory = kernels::AlignedBytes(bytes);
    data_ = storage_->memory.data();
  }
}

Tensor Tensor::zeros(Type type, Shape shape) {
  Tensor tensor(type, std::move(shape));
  if (is_plain(type)) std::memset(tensor.data_, 0, tensor.byte_size());
  return tensor;
}

Tensor Tensor::filled(Type type, Shape shape, double value) {
  Tensor tensor(type, std::move(shape));
  if (tensor.size_ == 0) return tensor;
  copy_elements(tensor, 0, scalar(value).cast(type), 0, 1);
  for (int64_t done = 1; done < tensor.size_; done *= 2) {
    copy_elements(tensor, done, tensor, 0, std::min(done, tensor.size_ - done));
  }
  return tensor;
}

Tensor Tensor::from_ints(Type type, Shape shape, std::span<const int64_t> values) {
  Tensor tensor(type, std::move(shape));
  tensor.assign(borrow(Type::I64, {int64_t(values.size())}, values.data()));
  return tensor;
}

Tensor Tensor::borrow(Type type, Shape shape, const void* data) {
  check_rank(shape);
  Tensor tensor;
  tensor.type_ = type;
  tensor.size_ = volume(shape);
  tensor.shape_ = std::move(shape);
  tensor.data_ = static_cast<std::byte*>(const_cast<void*>(data));
  return tensor;
}

Tensor Tensor::in_file(Type type, Shape shape, const FileBytes& file, size_t offset) {
  const size_t bytes = checked_mul(volume(shape), int64_t(size_of(type)));
  if (!is_plain(type) || offset > file.bytes.size() || bytes > file.bytes.size() - offset) {
    fail("a tensor {}{} lies past the end of its file, which is truncated", name_of(type), to_string(shape));
  }
  Tensor tensor = borrow(type, std::move(shape), file.bytes.data() + offset);
  if (type == Type::Bool) return tensor.reinterpreted(Type::U8, tensor.shape_).cast(type);  // any byte may be there
  tensor.storage_ = std::make_shared<Storage>();
  tensor.storage_->file = file;
  tensor.unaligned_ = reinterpret_cast<uintptr_t>(tensor.data_) % size_of(type) != 0;
  return tensor;
}

const std::byte* Tensor::aligned_data() const {
  std::call_once(storage_->aligning, [&] {
    storage_->claim.emplace(byte_size(), "a constant");
    storage_->memory = kernels::AlignedBytes(byte_size());
    std::memcpy(storage_->memory.data(), data_, byte_size());
    release_pages();
  });
  return storage_->memory.data();
}

void Tensor::release_pages() const {
  constexpr size_t kWorthReleasing = 64 << 10;  // the system maps about this much around any page that is read
  if (!storage_ || !storage_->file.is_mapped || byte_size() < kWorthReleasing) return;
  const size_t page = sysconf(_SC_PAGE_SIZE);
  const size_t skipped = -reinterpret_cast<uintptr_t>(data_) % page;
  if (byte_size() >= skipped + page) madvise(data_ + skipped, (byte_size() - skipped) / page * page, MADV_DONTNEED);
}

void Tensor::require_storage(Type type) const {
  const bool is_half = type_ == Type::F16 || type_ == Type::BF16;
  if (type != (is_half ? Type::U16 : storage_of(type_))) {
    fail("it needs a tensor of type {} and gets {}", name_of(type), name_of(type_));
  }
}

void Tensor::require_size(size_t size) const {
  if (int64_t(size) != size_) fail("{} values do not fit the shape {}", int64_t(size), to_string(shape_));
}

Tensor Tensor::reshaped(Shape shape) const {
  check_rank(shape);
  Tensor tensor = *this;
  tensor.size_ = volume(shape);
  tensor.shape_ = std::move(shape);
  tensor.require_size(size_);
  return tensor;
}

Tensor Tensor::reinterpreted(Type type, Shape shape) const {
  Tensor tensor = borrow(type, std::move(shape), data());
  if (!is_plain(type) || !is_plain(type_) || tensor.byte_size() != byte_size()) {
    fail("{}{} cannot be read as {}{}", name_of(type_), to_string(shape_), name_of(type), to_string(tensor.shape_));
  }
  if (reinterpret_cast<uintptr_t>(tensor.data_) % size_of(type) != 0) return tensor.clone();
  if (unaligned_) return tensor.clone();  // its pages are not the file's
  tensor.storage_ = storage_;
  return tensor;
}

Tensor Tensor::clone() const {
  Tensor copy(type_, shape_);
  copy_elements(copy, 0, *this, 0, size_);
  return copy;
}

Tensor Tensor::owned() const { return storage_ || !*this ? *this : clone(); }

bool Tensor::is_sole_owner() const { return storage_.use_count() == 1 && storage_->file.bytes.empty(); }

bool Tensor::operator==(const Tensor& other) const {
  if (type_ != other.type_ || size_ != other.size_ || shape_ != other.shape_) return false;
  if (size_ <= 0 || data_ == other.data_) return true;
  if (type_ == Type::String) return std::ranges::equal(values<std::string>(), other.values<std::string>());
  if (type_ == Type::Variant) return std::ranges::equal(values<Handle>(), other.values<Handle>());
  return std::memcmp(data_, other.data_, byte_size()) == 0;
}

void copy_elements(Tensor& to, int64_t to_offset, const Tensor& from, int64_t from_offset, int64_t count) {
  if (to.type() != from.type()) fail("it needs type {} and gets {}", name_of(to.type()), name_of(from.type()));
  if (count <= 0 || (to.data_ == from.data_ && to_offset == from_offset)) return;
  if (to.type() == Type::String) {
    for (int64_t i = 0; i < count; ++i) {
      const std::string& text = from.values<std::string>()[from_offset + i];
      std::string& copy = to.mutable_values<std::string>()[to_offset + i];
      if (text.size() > copy.capacity() && to.storage_) to.storage_->claim->grow(text.size(), "a string");
      copy = text;
    }
  } else if (to.type() == Type::Variant) {
    std::copy_n(&from.values<Handle>()[from_offset], count, &to.mutable_values<Handle>()[to_offset]);
  } else {
    const size_t size = size_of(to.type());
    std::memmove(to.mutable_data() + to_offset * size, from.unaligned_data() + from_offset * size, count * size);
  }
}

}  // namespace tract
