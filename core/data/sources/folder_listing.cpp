#include "core/data/sources/folder_listing.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <set>

#include "core/base/descriptor.h"
#include "core/media/picture.h"
#include "core/media/sound.h"

namespace tract {
namespace {

namespace fs = std::filesystem;

// Also of kinds that tract cannot decode: such a file is a bad sample, and must not pass for a README.
constexpr std::array kSampleExtensions = {".npy", ".jpg",  ".jpeg", ".png",  ".gif", ".bmp",  ".wav", ".webp",
                                          ".tif", ".tiff", ".heic", ".avif", ".mp3", ".flac", ".ogg", ".m4a"};

std::string lower_case_extension(const fs::path& path) {
  std::string extension = path.extension();
  for (char& letter : extension) letter = char(std::tolower(uint8_t(letter)));
  return extension;
}

bool starts_like_a_sample(const fs::path& path) {
  std::array<char, 64> start{};
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const std::string_view bytes(start.data(), std::max<ssize_t>(read(file.number, start.data(), start.size()), 0));
  return bytes.starts_with("\x93NUMPY") || media::picture_format(bytes) || media::is_wav(bytes);
}

bool is_sample(const fs::path& path, FolderUse use) {
  const std::string extension = lower_case_extension(path);
  if (use == FolderUse::Bundles) return extension == ".npz";
  return std::ranges::count(kSampleExtensions, extension) || (use == FolderUse::Numbers && starts_like_a_sample(path));
}

}  // namespace

FolderListing list_folder(const std::string& folder, FolderUse use) {
  FolderListing listing;
  std::set<fs::path> seen;  // a link may lead back up
  for (std::vector<std::string> pending = {""}; !pending.empty();) {
    const std::string prefix = std::move(pending.back());
    pending.pop_back();
    const fs::path path = fs::path(folder) / prefix;
    std::error_code failure, ignored;
    if (!seen.insert(fs::canonical(path, ignored)).second) continue;
    for (const fs::directory_entry& entry : fs::directory_iterator(path, failure)) {
      const std::string name = entry.path().filename();
      if (name.starts_with('.')) continue;
      if (entry.is_directory(ignored) && use != FolderUse::Bundles) {
        pending.push_back(prefix + name + "/");
      } else {
        const bool is_taken = !entry.is_other(ignored) && is_sample(entry.path(), use);
        (is_taken ? listing.samples : listing.left_out).push_back(prefix + name);
      }
    }
    if (failure) fail_on("list", path, failure.value());
  }
  if (listing.samples.empty() && use == FolderUse::Bytes) listing.samples.swap(listing.left_out);
  if (listing.samples.empty()) {
    const bool wants_bundles = use == FolderUse::Bundles;
    fail_with_hint(
        fmt::format("the folder '{}' holds no {}", folder, wants_bundles ? ".npz file" : "array, picture or sound"),
        wants_bundles ? "other files are given as -i NAME:@FOLDER" : ".npz files are given with --input-from-npz");
  }
  std::ranges::sort(listing.samples);
  std::ranges::sort(listing.left_out);
  return listing;
}

}  // namespace tract
