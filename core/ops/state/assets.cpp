#include "core/ops/state/assets.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "core/base/files.h"
#include "core/base/limits.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

namespace fs = std::filesystem;

bool lies_in(const fs::path& file, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end();
}

// In a cache, all of a model's files are links: into a tree of the same layout, as Bazel's are, or into one folder of
// blobs, as Hugging Face's are. The link to the graph tells where that is.
bool belongs_to_model(const fs::path& file, const fs::path& folder) {
  std::error_code error;
  const fs::path model = fs::canonical(fs::absolute(folder).parent_path(), error);
  if (error) return false;
  if (lies_in(file, model / folder.filename())) return true;
  return std::ranges::any_of(std::array{"saved_model.pb", "saved_model.pbtxt"}, [&](const char* graph) {
    const fs::path store = fs::canonical(model / graph, error).parent_path();
    if (error || store == model) return false;
    return lies_in(file, store / folder.filename()) || (store.filename() == "blobs" && file.parent_path() == store);
  });
}

}  // namespace

std::string asset_path(const std::string& folder, const std::string& name) {
  const fs::path relative(name), path = folder / relative;
  if (folder.empty() || relative.is_absolute() || std::count(relative.begin(), relative.end(), "..") > 0 ||
      name.find('\0') != name.npos) {
    fail_with_hint(fmt::format("it would read the file '{}', and only a SavedModel's own assets may be read", name),
                   "to give the contents yourself, feed this node: -i NODE:@FILE");
  }
  std::error_code error;
  const fs::path target = fs::canonical(path, error);
  if (error || !fs::is_regular_file(target, error)) fail("its asset '{}' is missing", path.string());
  if (!belongs_to_model(target, folder))
    fail("its asset '{}' is a link out of the model; put a copy in its place", path.string());
  return target;
}

std::vector<std::string> list_assets(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder, error)) {
    if (entry.is_regular_file(error) && belongs_to_model(fs::canonical(entry, error), folder))
      files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

OpPtr read_asset(std::string folder) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    for (const Port& port : {in[0], out[0]}) expect(s, port, Type::String, {});
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const FileBytes file = read_file(asset_path(folder, in[0].values<std::string>()[0]));
    require_memory(file.bytes.size(), "its asset");
    out[0].mutable_values<std::string>()[0] = file.bytes;
  };
  return define(
      {.name = "ReadAsset", .attributes = {{"folder", AttributeValue(folder).hidden()}}, .rules = rules, .eval = eval});
}

}  // namespace tract::ops
