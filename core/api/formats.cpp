#include <algorithm>
#include <filesystem>

#include "core/api/builtin_formats.h"
#include "tract/format.h"
#include "tract/tract.h"

namespace tract {
namespace {

std::vector<const Format*>& known_formats() {
  static std::vector<const Format*> known = builtin_formats();
  return known;
}

FileBytes read_model_file(const std::string& path) {
  std::error_code unknown;
  if (std::filesystem::file_size(path, unknown) > kMaxModelFileBytes && !unknown)
    fail("cannot load '{}': it is too large: the limit of a model file is 2 GiB", path);
  return read_file(path);
}

}  // namespace

const std::vector<const Format*>& formats() { return known_formats(); }

void add_format(const Format& format) { known_formats().insert(known_formats().begin(), &format); }

const Format& export_format() { return **std::ranges::find_if(formats(), &Format::can_write); }

std::shared_ptr<const ModelFile> open_model_file(const std::string& path, const ReadOptions& options) {
  const OptionScope scope(options.limits, {}, options.maps_files);
  for (const Format* format : formats()) {
    if (const std::optional<std::string> located = format->locate(path))
      return open_as(*format, read_model_file(*located), *located, options);
  }
  return open_model_bytes(read_model_file(path), path, options);
}

std::shared_ptr<const ModelFile> open_model_bytes(FileBytes bytes, const std::string& path,
                                                  const ReadOptions& options) {
  const OptionScope scope(options.limits, {}, options.maps_files);
  for (const Format* format : formats()) {
    if (format->recognises(bytes.bytes)) return open_as(*format, std::move(bytes), path, options);
  }
  fail("cannot load '{}': it is in no format that tract reads", path);
}

}  // namespace tract
