#include <zip.h>

#include <algorithm>
#include <array>
#include <deque>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/limits.h"
#include "core/tensor/npy.h"
#include "core/tensor/zip_member.h"

namespace tract {
namespace {

constexpr std::string_view kSuffix = ".npy";

using Zip = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using ZipSource = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

ZipSource memory_source(std::string_view bytes) {
  ZipSource source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free);
  if (!source) throw std::bad_alloc();
  return source;
}

ZipSource array_source(const NpyParts& parts) {
  // libzip only reads them.
  const auto fragment = [](const void* data, size_t size) {
    return zip_buffer_fragment_t{static_cast<zip_uint8_t*>(const_cast<void*>(data)), size};
  };
  const std::array fragments = {fragment(parts.start.data(), parts.start.size()),
                                fragment(parts.elements.unaligned_data(), parts.elements.byte_size())};
  ZipSource source(zip_source_buffer_fragment_create(fragments.data(), fragments.size(), 0, nullptr), zip_source_free);
  if (!source) throw std::bad_alloc();
  return source;
}

Zip open_zip(const ZipSource& source, int flags) {
  Zip zip(zip_open_from_source(source.get(), flags, nullptr), zip_discard);
  if (zip) zip_source_keep(source.get());  // the archive has taken one reference
  return zip;
}

void read_member(zip_t* zip, zip_uint64_t index, FunctionRef<void(std::string_view)> use) {
  zip_stat_t entry;
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(zip, index, 0), zip_fclose);
  if (!file || zip_stat_index(zip, index, 0, &entry) != 0) fail("the archive is corrupt: {}", zip_strerror(zip));
  const MemoryClaim claim(entry.size, "it");
  const auto bytes = std::make_unique_for_overwrite<char[]>(entry.size + 1);
  // The checksum is verified by the read that finds the end.
  if (zip_fread(file.get(), bytes.get(), entry.size) != zip_int64_t(entry.size) ||
      zip_fread(file.get(), &bytes[entry.size], 1) != 0) {
    fail("the archive is corrupt: {}", zip_file_strerror(file.get()));
  }
  use({bytes.get(), entry.size});
}

}  // namespace

std::string read_zip_member(std::string_view archive, const std::string& name) {
  constexpr size_t kMaxBytes = 64 << 20;
  const Zip zip = open_zip(memory_source(archive), ZIP_RDONLY);
  zip_stat_t entry;
  if (!zip || zip_stat(zip.get(), name.c_str(), 0, &entry) != 0) fail("'{}' is missing from its archive", name);
  if (entry.size > kMaxBytes) fail("'{}' is too large: the limit is 64 MiB", name);
  std::string content;
  read_member(zip.get(), entry.index, [&](std::string_view bytes) { content = bytes; });
  return content;
}

struct Npz::Archive {
  FileBytes file;
  Zip zip;
};

Npz::Npz(const std::string& path) : path_(path) {
  const FileBytes file = read_file(path);
  Zip zip = open_zip(memory_source(file.bytes), ZIP_RDONLY);
  if (!zip || file.bytes.empty()) {
    if (file.bytes.starts_with("PK")) fail("'{}' is a truncated or corrupt zip archive; copy or save it again", path);
    fail_with_hint(fmt::format("'{}' is not an .npz file (a zip archive of arrays)", path),
                   "write it with numpy.savez; a single .npy array is given as -i name:@file");
  }
  for (zip_int64_t i = 0; i < zip_get_num_entries(zip.get(), 0); ++i) {
    const char* name = zip_get_name(zip.get(), i, 0);
    std::string& key = keys_.emplace_back(name ? name : "");
    if (key.ends_with(kSuffix)) key.resize(key.size() - kSuffix.size());
  }
  archive_ = std::make_unique<Archive>(Archive{file, std::move(zip)});
}

Npz::Npz(Npz&&) noexcept = default;
Npz::~Npz() = default;

Tensor Npz::read(size_t index) const {
  try {
    Tensor array;
    read_member(archive_->zip.get(), index, [&](std::string_view bytes) { array = decode_npy(bytes); });
    return array;
  } catch (const std::runtime_error& error) {
    fail("cannot read '{}' from '{}': {}", keys_[index], path_, error.what());
  }
}

void write_npz(const std::string& path, const std::vector<NamedTensor>& tensors) {
  // libzip writes nothing for an archive with no entries.
  if (tensors.empty()) return write_file(path, std::string("PK\5\6").append(18, '\0'));
  std::deque<NpyParts> arrays;
  const ZipSource buffer = memory_source({});
  Zip zip = open_zip(buffer, ZIP_TRUNCATE);
  const auto require = [&](bool done) {
    if (!done) fail("cannot write '{}': {}", path, zip_strerror(zip.get()));
  };
  for (const auto& [name, tensor] : tensors) {
    ZipSource source = array_source(arrays.emplace_back(npy_parts(tensor)));
    const zip_int64_t index = zip_file_add(zip.get(), (name + ".npy").c_str(), source.get(), ZIP_FL_OVERWRITE);
    require(index >= 0);
    std::ignore = source.release();
    zip_set_file_compression(zip.get(), index, ZIP_CM_STORE, 0);
    constexpr zip_uint16_t kFirstDosDate = 1 << 5 | 1;  // so that the same arrays give the same bytes
    zip_file_set_dostime(zip.get(), index, 0, kFirstDosDate, 0);
  }
  require(zip_close(zip.get()) == 0);
  std::ignore = zip.release();
  arrays.clear();

  if (zip_source_open(buffer.get()) != 0) fail("cannot write '{}': the archive could not be built", path);
  std::string piece(1 << 16, '\0');
  write_file_in_pieces(path, [&] {
    const zip_int64_t size =
        zip_source_read(buffer.get(), piece.data(), piece.size());  // memory cannot fail to be read
    return std::string_view(piece.data(), std::max<zip_int64_t>(size, 0));
  });
}

}  // namespace tract
