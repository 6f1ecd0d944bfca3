#include "tf/keras/files/archive.h"

#include <isa-l/crc.h>
#include <zip.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/tensor/tensor.h"

namespace tract::keras {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr size_t kLocalHeaderBytes = 30, kNameLengthAt = 26, kExtraLengthAt = 28;

size_t two_bytes(std::string_view bytes, size_t at) { return uint8_t(bytes[at]) | size_t{uint8_t(bytes[at + 1])} << 8; }

// Where the data would start behind the first header of that name. libzip does not tell.
std::optional<size_t> find_data(std::string_view bytes, std::string_view name) {
  for (size_t at = bytes.find(kLocalHeader); at != std::string_view::npos; at = bytes.find(kLocalHeader, at + 1)) {
    const std::string_view header = bytes.substr(at);
    if (header.size() > kLocalHeaderBytes && header.substr(kLocalHeaderBytes, two_bytes(header, kNameLengthAt)) == name)
      return at + kLocalHeaderBytes + name.size() + two_bytes(header, kExtraLengthAt);
  }
  return std::nullopt;
}

[[noreturn]] void refuse_damaged_archive() {
  fail_with_hint("it is a truncated or damaged .keras archive", "copy or download it again");
}

}  // namespace

bool is_keras_archive(std::string_view bytes) {
  return bytes.starts_with(kLocalHeader) && (find_data(bytes, "config.json") || find_data(bytes, "model.weights.h5"));
}

Archive::Archive(FileBytes file) : file_(std::move(file)) {
  zip_source_t* source = zip_source_buffer_create(file_.bytes.data(), file_.bytes.size(), 0, nullptr);
  if (!source) throw std::bad_alloc();
  zip_t* opened = zip_open_from_source(source, ZIP_RDONLY, nullptr);
  if (!opened) {
    zip_source_free(source);
    refuse_damaged_archive();
  }
  zip_.reset(opened, zip_discard);
}

std::optional<FileBytes> Archive::in_place(const std::string& name, size_t size, uint32_t checksum) const {
  const size_t start = find_data(file_.bytes, name).value_or(SIZE_MAX);
  if (start > file_.bytes.size() || size > file_.bytes.size() - start) return std::nullopt;
  const std::string_view bytes = file_.bytes.substr(start, size);
  if (crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(bytes.data()), size) != checksum) return std::nullopt;
  return FileBytes{bytes, file_.owner, file_.is_mapped};
}

std::optional<FileBytes> Archive::read(const std::string& name) const {
  zip_stat_t entry;
  if (zip_stat(zip_.get(), name.c_str(), 0, &entry) != 0) return std::nullopt;
  if (entry.size > kMaxModelFileBytes) fail("its '{}' is too large: the limit is 2 GiB", name);
  if (entry.comp_method == ZIP_CM_STORE) {
    if (std::optional<FileBytes> stored = in_place(name, entry.size, entry.crc)) return stored;
  }
  // A tensor counts against the memory limit for as long as it lives.
  const auto owner = std::make_shared<Tensor>(Type::U8, Shape{int64_t(entry.size) + 1});
  char* bytes = reinterpret_cast<char*>(owner->mutable_data());
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member(zip_fopen_index(zip_.get(), entry.index, 0),
                                                                  zip_fclose);
  // The checksum is verified by the read that finds the end.
  if (!member || zip_fread(member.get(), bytes, entry.size) != zip_int64_t(entry.size) ||
      zip_fread(member.get(), bytes + entry.size, 1) != 0) {
    refuse_damaged_archive();
  }
  return FileBytes{{bytes, entry.size}, owner};
}

}  // namespace tract::keras
