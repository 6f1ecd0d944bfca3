#include "core/check/tensor_store.h"

#include <fcntl.h>

#include <cstdlib>

#include "core/base/descriptor.h"

namespace tract {

class TensorStore::File {
 public:
  File() : path_(pattern()), descriptor_(mkostemp(path_.data(), O_CLOEXEC)) {
    if (is_open()) unlink(path_.c_str());
  }

  bool is_open() const { return descriptor_.number >= 0; }

  /// Gives where the bytes start.
  off_t append(const std::byte* bytes, size_t count) {
    transfer("write", pwrite, bytes, count, size_);
    size_ += off_t(count);
    return size_ - off_t(count);
  }

  void read(std::byte* bytes, size_t count, off_t start) const { transfer("read", pread, bytes, count, start); }

 private:
  static std::string pattern() {
    const char* folder = std::getenv("TMPDIR");
    return std::string(folder && *folder ? folder : "/tmp") + "/tract-XXXXXX";
  }

  template <class Call, class Byte>
  void transfer(const char* verb, Call call, Byte* bytes, size_t count, off_t start) const {
    for (size_t done = 0; done < count;) {
      const ssize_t more = call(descriptor_.number, bytes + done, count - done, start + off_t(done));
      if (more <= 0) {
        fail_with_hint(fmt::format("cannot {} the reference's tensors in '{}': {}", verb, path_, std::strerror(errno)),
                       "set TMPDIR to a folder with more room");
      }
      done += size_t(more);
    }
  }

  std::string path_;
  Descriptor descriptor_;
  off_t size_ = 0;
};

std::function<Tensor()> TensorStore::keep(const Tensor& tensor) {
  constexpr size_t kSmallBytes = 1024;
  const size_t bytes = is_plain(tensor.type()) ? tensor.byte_size() : 0;
  const bool is_spilt = bytes > std::max(memory_left_, kSmallBytes);
  if (is_spilt && !file_) file_ = std::make_shared<File>();
  if (!is_spilt || !file_->is_open()) {
    memory_left_ -= std::min(bytes, memory_left_);
    return [kept = tensor.owned()] { return kept; };
  }
  return [file = file_, start = file_->append(tensor.data(), bytes), type = tensor.type(), shape = tensor.shape()] {
    Tensor value(type, shape);
    file->read(value.mutable_data(), value.byte_size(), start);
    return value;
  };
}

}  // namespace tract
