#include "core/inspect/outputs/result_folder.h"

#include <filesystem>

#include "core/base/descriptor.h"
#include "core/model/bundle.h"

namespace tract {
namespace {

void make_folder(const std::filesystem::path& path) {
  std::error_code failure;
  std::filesystem::create_directories(path, failure);
  if (failure) fail_on("make the folder", path, failure.value());
}

}  // namespace

ResultFolder::ResultFolder(std::string path, std::vector<std::string> outputs)
    : path_(std::move(path)), outputs_(std::move(outputs)) {
  std::error_code missing;
  if (path_.ends_with(".npz") && !std::filesystem::is_directory(path_, missing)) {
    fail_with_hint<UsageError>(
        fmt::format("a data set is saved as an .npz for each sample, so '{}' has to be a folder", path_),
        "name a folder, or use --save-table for one file");
  }
  make_folder(path_);
}

void ResultFolder::add(const DataSample& sample) const {
  std::vector<NamedTensor> tensors;
  for (size_t run = 0; run < sample.outputs.size(); ++run) {
    for (size_t i = 0; i < outputs_.size(); ++i)
      tensors.push_back({name_in_run(outputs_[i], run, sample.outputs.size()), sample.outputs[run][i]});
  }
  const std::filesystem::path path = std::filesystem::path(path_) / (sample.id.stem + ".npz");
  if (sample.id.stem.find('/') != std::string::npos) make_folder(path.parent_path());
  write_npz(path, tensors);
}

}  // namespace tract
