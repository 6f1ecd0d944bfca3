#include "app/cli/overwriting.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "tract/text.h"

namespace tract::app {
namespace {

namespace fs = std::filesystem;

// A model may be given by its folder or by any of its files. No command writes a checkpoint, so none is ever replaced.
bool is_checkpoint_file(const fs::path& path) {
  const std::string extension = path.extension();
  std::error_code missing;
  return (extension == ".meta" || extension == ".index" || extension.starts_with(".data-")) &&
         fs::exists(path, missing);
}

// Follows all links, even one to a file that is yet to be written.
fs::path resolved(const fs::path& given) {
  constexpr int kMaxLinks = 40;
  std::error_code ignored;
  fs::path path = fs::absolute(given, ignored);
  for (int links = 0; links < kMaxLinks && fs::is_symlink(path, ignored); ++links)
    path = path.parent_path() / fs::read_symlink(path, ignored);
  const fs::path real = fs::weakly_canonical(path, ignored);
  if (!real.empty()) path = real;
  return path.has_filename() ? path : path.parent_path();
}

bool is_sample(const fs::path& path) { return path.extension() == ".npz" || path.extension() == ".NPZ"; }

// Where a path leads, and where the samples lead if it is a folder. Links may take those anywhere.
class Place {
 public:
  explicit Place(const fs::path& path) : given_(path), own_(resolved(path)) {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(path, ignored)) {
      if (is_sample(entry.path()))
        samples_.insert(entry.is_symlink(ignored) ? resolved(entry) : own_ / entry.path().filename());
    }
  }

  bool overlaps(const Place& other) const {
    const auto is_shared = [&](const fs::path& sample) { return other.samples_.contains(sample); };
    return is_same_file(given_, other.given_) || holds(other) || other.holds(*this) ||
           std::ranges::any_of(samples_, is_shared);
  }

 private:
  bool holds(const Place& file) const {
    return samples_.contains(file.own_) || (is_sample(file.own_) && file.own_.parent_path() == own_);
  }

  fs::path given_, own_;
  std::set<fs::path> samples_;
};

// A SavedModel is given by its folder, by the saved_model.pb in it, or by the folder of its numbered versions.
bool is_in_saved_model(const fs::path& source, const std::string& path) {
  std::error_code missing;
  const fs::path folder =
      source.stem() == "saved_model" && !fs::is_directory(source, missing) ? source.parent_path() : source;
  if (!fs::exists(path, missing)) return false;
  const auto holds_it = [&](const fs::path& model) {
    return is_same_file(model / "saved_model.pb", path) || is_same_file(model / "saved_model.pbtxt", path) ||
           resolved(path).string().starts_with(resolved(model / "assets").string() + "/");
  };
  for (const fs::directory_entry& version : fs::directory_iterator(folder, missing)) {
    if (version.path().filename().string().find_first_not_of("0123456789") == std::string::npos && holds_it(version))
      return true;
  }
  return holds_it(folder);
}

[[noreturn]] void refuse(const std::string& path, std::string_view role) {
  fail_with_hint<UsageError>(fmt::format("'{}' is {}, and would be overwritten", path, role), "write to another file");
}

}  // namespace

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code missing;
  if (fs::is_other(a, missing)) return false;
  return fs::equivalent(a, b, missing) || resolved(a) == resolved(b);
}

void refuse_overwriting(const Paths& written, const Options& options, Paths read) {
  read.insert(read.end(), {options.model, options.facts_bundle});
  for (const InputSpec& spec : options.input_specs) read.push_back(spec.file);
  std::erase(read, std::nullopt);
  std::vector<std::pair<std::string, Place>> earlier;
  for (const std::optional<std::string>& path : written) {
    if (!path) continue;
    const Place target(*path);
    for (const std::optional<std::string>& source : read) {
      if (is_same_file(*source, *path) || is_in_saved_model(*source, *path)) refuse(*path, "read by this command");
      if (!target.overlaps(Place(*source))) continue;
      fail_with_hint<UsageError>(
          fmt::format("writing '{}' would change what this command reads from '{}'", *path, *source),
          "write to another file");
    }
    if (is_checkpoint_file(*path) || is_checkpoint_file(resolved(*path))) refuse(*path, "part of a checkpoint");
    for (const auto& [other_path, other] : earlier) {
      if (!target.overlaps(other)) continue;
      fail_with_hint<UsageError>(fmt::format("two results would share a file: '{}' and '{}'", other_path, *path),
                                 "give each its own");
    }
    earlier.emplace_back(*path, target);
  }
}

}  // namespace tract::app
