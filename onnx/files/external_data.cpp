#include "onnx/files/external_data.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "core/base/error.h"
#include "proto/onnx.pb.h"

namespace tract::onnx {
namespace {

namespace fs = std::filesystem;

std::string_view external_entry(const pb::TensorProto& tensor, std::string_view key) {
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == key) return entry.value();
  }
  return {};
}

size_t external_number(const pb::TensorProto& tensor, std::string_view key, size_t otherwise) {
  const std::string_view text = external_entry(tensor, key);
  if (text.empty()) return otherwise;
  size_t number = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (fault != std::errc{} || end != text.data() + text.size())
    fail("the {} of its external data is '{}', which is no size", key, text);
  return number;
}

bool lies_in(const fs::path& file, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

}  // namespace

bool ExternalData::holds(const pb::TensorProto& tensor) { return tensor.data_location() == 1; }

std::string ExternalData::path_of(const pb::TensorProto& tensor) const {
  const std::string_view name = external_entry(tensor, "location");
  const fs::path location = fs::path(name).lexically_normal(), folder = fs::path(model_path_).parent_path();
  if (name.empty() || name.find('\0') != std::string_view::npos) fail("its external data names no file");
  if (location.is_absolute() || *location.begin() == "..")
    fail("its weights are in '{}', and tract reads none outside the model's folder", name);
  const fs::path path = folder / location;
  std::error_code missing;
  const fs::path real = fs::canonical(path, missing);
  if (missing) fail("its weights are in '{}', which is missing: keep that file beside the model", path.string());
  // A download cache links the model and its weights into one folder of blobs.
  if (!lies_in(real, fs::canonical(folder.empty() ? "." : folder, missing)) &&
      real.parent_path() != fs::canonical(model_path_, missing).parent_path()) {
    fail("its weights are in '{}', which is a link that leads out of the model's folder", path.string());
  }
  if (!fs::is_regular_file(real, missing)) fail("its weights are in '{}', which is no regular file", path.string());
  return path;
}

FileBytes ExternalData::read(const pb::TensorProto& tensor, size_t size) const {
  const size_t offset = external_number(tensor, "offset", 0), length = external_number(tensor, "length", size);
  if (length != size) fail("it needs {} bytes of external data and has {}", size, length);
  const std::string location(external_entry(tensor, "location"));
  const std::lock_guard lock(mutex_);
  auto found = files_.find(location);
  if (found == files_.end()) found = files_.emplace(location, OpenFile(path_of(tensor))).first;
  OpenFile& file = found->second;
  if (offset > file.size() || size > file.size() - offset)
    fail("its weights end past the {} bytes of '{}': copy or download that file again", file.size(), location);
  return file.read(offset, size);
}

}  // namespace tract::onnx
