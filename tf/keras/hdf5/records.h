#pragma once

#include <cstring>

#include "core/base/error.h"
#include "tf/keras/hdf5/hdf5_file.h"

// What the process that runs libhdf5 reports of a file.
namespace tract::keras {

enum class Record : uint8_t {
  /// A path. The records up to the next object are about this one.
  Object,
  /// A name, a count and that many texts.
  Attribute,
  /// A type, a rank, the dims, and then: the elements' offset in the file.
  InFile,
  /// The elements as one text; strings as one text each.
  Decoded,
};

class RecordWriter {
 public:
  void number(uint64_t value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); }
  void start(Record kind) { number(uint64_t(kind)); }
  void text(std::string_view value) {
    number(value.size());
    bytes += value;
  }

  std::string bytes;
};

/// It trusts nothing, since a damaged file may have corrupted the writer's memory.
class RecordReader {
 public:
  explicit RecordReader(std::string_view bytes) : rest_(bytes) {}

  bool is_done() const { return rest_.empty(); }
  uint64_t number() {
    uint64_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  std::string_view text() { return take(number()); }

 private:
  std::string_view take(uint64_t size) {
    if (size > rest_.size()) fail("its HDF5 data is damaged");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

/// Loads libhdf5 and walks the file. It may crash or hang on a damaged one, so call it through `run_isolated`.
std::string hdf5_records(std::string_view file, const Hdf5Request& request);

[[noreturn]] void refuse_damaged_hdf5(std::string_view cause);

}  // namespace tract::keras
