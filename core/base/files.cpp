#include "core/base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <utility>

#include "core/base/descriptor.h"
#include "core/base/limits.h"
#include "core/base/open_file.h"
#include "core/base/signals.h"

namespace tract {
namespace {

bool write_all(int descriptor, FunctionRef<std::string_view()> next) {
  for (std::string_view bytes; !bytes.empty() || !(bytes = next()).empty();) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

FileBytes read_stream(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.number < 0) fail_on("open", path);
  auto text = std::make_shared<std::string>();
  std::array<char, 1 << 16> block{};
  while (const ssize_t count = read(file.number, block.data(), block.size())) {
    if (count < 0) fail_on("read", path);
    require_memory(3 * text->size(), "reading '" + path + "'");
    text->append(block.data(), count);
  }
  return {*text, text};
}

}  // namespace

FileBytes read_file(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) fail_on("open", path);
  if (S_ISCHR(status.st_mode)) fail("cannot read '{}': it is a device, not a file", path);
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return read_stream(path);
  OpenFile file(path);
  return file.read(0, file.size());
}

void write_file(const std::string& path, std::string_view bytes) {
  write_file_in_pieces(path, [&] { return std::exchange(bytes, {}); });
}

void write_file_in_pieces(const std::string& path, FunctionRef<std::string_view()> next) {
  require_mapped_files_unchanged();
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {  // a pipe or a device cannot be replaced
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (file.number < 0 || !write_all(file.number, next)) fail_on("write", path);
    return;
  }
  const SignalsDeferred deferred;  // so that they find the file whole or gone
  const std::string target = exists ? std::filesystem::canonical(path).string() : path;
  const std::string temporary = std::filesystem::path(target).replace_filename(fmt::format("tract.{}.tmp", gettid()));
  const Descriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.number < 0) fail_on("write", path);
  if (exists) fchmod(file.number, old.st_mode);
  if (!write_all(file.number, next) || rename(temporary.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    unlink(temporary.c_str());
    fail_on("write", path, cause);
  }
}

}  // namespace tract
