#include "core/model/format.h"

namespace tract {

std::shared_ptr<const ModelFile> open_as(const Format& format, FileBytes bytes, const std::string& path,
                                         const ReadOptions& options) {
  if (options.signature && options.function) fail<UsageError>("give --signature or --function, not both");
  const std::shared_ptr<ModelFile> file = format.open(bytes, path, options);
  file->format = &format;
  file->path = path;
  file->bytes = std::move(bytes);
  if (options.signature && file->signature.empty()) {
    fail_with_hint<UsageError>(fmt::format("'{}' has no signature '{}'", path, *options.signature),
                               file->describe_signatures());
  }
  if (options.function && !file->is_function)
    fail<UsageError>("--function is for a SavedModel, and '{}' is not one", path);
  return file;
}

}  // namespace tract
