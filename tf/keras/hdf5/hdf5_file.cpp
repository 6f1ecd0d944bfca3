#include "tf/keras/hdf5/hdf5_file.h"

#include "core/base/checked.h"
#include "core/base/limits.h"
#include "tf/keras/hdf5/isolated.h"
#include "tf/keras/hdf5/records.h"

namespace tract::keras {
namespace {

// Far more than a sound file needs: libhdf5 lists thousands of objects, or inflates 100 MB, in a second.
Allowance allowance_for(size_t file_bytes) {
  constexpr size_t kBytesPerSecond = 4 << 20, kLeastMemory = size_t{1} << 30;
  return {unsigned(2 + file_bytes / kBytesPerSecond), kLeastMemory + 8 * file_bytes};
}

Tensor read_dataset(Record kind, RecordReader& records, const FileBytes& file) {
  const uint64_t code = records.number(), rank = records.number();
  if (code > uint64_t(Type::String) || rank > kMaxRank) refuse_damaged_hdf5("");
  const auto type = Type(code);
  Shape shape(rank);
  for (int64_t& dim : shape) dim = int64_t(records.number());
  if (type == Type::String) {
    std::vector<std::string> texts;
    for (int64_t left = volume(shape); left > 0; --left) texts.emplace_back(records.text());
    return Tensor::of(shape, texts);
  }
  const auto bytes = uint64_t(checked_mul(volume(shape), int64_t(size_of(type))));
  if (kind == Record::InFile) {
    const uint64_t offset = records.number();
    if (offset > file.bytes.size() || bytes > file.bytes.size() - offset) refuse_damaged_hdf5(": a dataset is cut off");
    return Tensor::in_file(type, shape, file, offset);
  }
  const std::string_view elements = records.text();
  if (elements.size() != bytes) refuse_damaged_hdf5("");
  Tensor value(type, shape);
  elements.copy(reinterpret_cast<char*>(value.mutable_data()), bytes);
  return value;
}

}  // namespace

void refuse_damaged_hdf5(std::string_view cause) {
  fail_with_hint(fmt::format("its HDF5 data is truncated or damaged{}", cause), "copy or download it again");
}

bool is_hdf5(std::string_view bytes) { return bytes.starts_with("\x89HDF\r\n\x1a\n"); }

Hdf5File read_hdf5(const FileBytes& file, const Hdf5Request& request) {
  if (!is_hdf5(file.bytes)) refuse_damaged_hdf5("");
  // libhdf5 crashes or loops on some damaged files.
  const std::optional<std::string> report =
      run_isolated(allowance_for(file.bytes.size()), [&] { return hdf5_records(file.bytes, request); });
  if (!report) refuse_damaged_hdf5("");

  Hdf5File objects;
  Hdf5Object* object = &objects[""];
  for (RecordReader records(*report); !records.is_done();) {
    const auto kind = Record(records.number());
    if (kind == Record::Object) {
      object = &objects[std::string(records.text())];
    } else if (kind == Record::Attribute) {
      std::vector<std::string>& texts = object->attributes[std::string(records.text())];
      for (uint64_t left = records.number(); left > 0; --left) texts.emplace_back(records.text());
    } else {
      object->value = read_dataset(kind, records, file);
    }
  }
  return objects;
}

}  // namespace tract::keras
