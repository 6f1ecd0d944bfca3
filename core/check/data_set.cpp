#include "core/check/data_set.h"

#include <filesystem>
#include <set>

#include "core/base/error.h"

namespace tract {
namespace {

namespace fs = std::filesystem;

bool is_folder(const std::optional<std::string>& path) { return path && fs::is_directory(*path); }

void add_names(const std::string& folder, std::set<std::string>& names) {
  bool has_any = false;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    // macOS leaves a "._name" beside each file of an archive.
    if (name.starts_with("._") || !(name.ends_with(".npz") || name.ends_with(".NPZ"))) continue;
    names.insert(name);
    has_any = true;
  }
  if (!has_any) fail("the folder '{}' holds no .npz file, so nothing can be compared", folder);
}

}  // namespace

std::vector<SampleFiles> list_samples(const std::optional<std::string>& inputs,
                                      const std::optional<std::string>& expected, std::optional<Shard> shard) {
  if (!is_folder(inputs) && !is_folder(expected)) {
    if (shard) fail<UsageError>("--shard splits a data set: give --npz or --input-from-npz a folder");
    return {{{}, inputs, expected}};
  }
  std::set<std::string> names;
  if (is_folder(inputs)) add_names(*inputs, names);
  if (is_folder(expected)) add_names(*expected, names);
  std::vector<SampleFiles> samples;
  int64_t position = 0;
  for (const std::string& name : names) {
    const auto file_of = [&](const auto& path) { return is_folder(path) ? (fs::path(*path) / name).string() : path; };
    if (shard.value_or(Shard()).holds(++position)) samples.push_back({name, file_of(inputs), file_of(expected)});
  }
  return samples;
}

}  // namespace tract
