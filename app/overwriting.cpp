#include "app/overwriting.h"

#include <algorithm>
#include <filesystem>

#include "core/base/error.h"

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

bool is_or_holds(const fs::path& source, const fs::path& path) {
  std::error_code missing;
  const auto is_it = [&](const fs::path& file) { return fs::equivalent(file, path, missing); };
  return is_it(source) || is_it(source / "saved_model.pb") || is_it(source / "saved_model.pbtxt");
}

}  // namespace

void refuse_overwriting(const Paths& written, const Options& options, Paths read) {
  read.insert(read.end(), {options.model, options.facts_bundle});
  for (const InputSpec& spec : options.input_specs) read.push_back(spec.file);
  for (const std::optional<std::string>& path : written) {
    if (!path) continue;
    const bool is_read =
        std::ranges::any_of(read, [&](const auto& source) { return source && is_or_holds(*source, *path); });
    if (!is_read && !is_checkpoint_file(*path)) continue;
    fail_with_hint<UsageError>(fmt::format("'{}' is {}, and would be overwritten", *path,
                                           is_read ? "read by this command" : "part of a checkpoint"),
                               "write to another file");
  }
}

}  // namespace tract::app
