#include "core/base/staged_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "core/base/open_file.h"
#include "core/base/signals.h"

namespace tract {
namespace {

constexpr size_t kBufferBytes = 1 << 16;

std::string temporary_name(const std::string& target) { return fmt::format("{}.{}.tmp", target, getpid()); }

}  // namespace

StagedFile::StagedFile(std::string path) : path_(std::move(path)) {
  struct stat old {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  const bool is_stdout = path_ == "/dev/stdout";  // which the shell may have opened to append
  if (is_stdout || (exists && !S_ISREG(old.st_mode))) {
    file_.number = is_stdout ? dup(STDOUT_FILENO) : open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    if (file_.number < 0) fail_on("write", path_);
    return;
  }
  target_ = exists ? std::filesystem::canonical(path_) : std::filesystem::absolute(path_);
  const std::string folder = std::filesystem::path(target_).parent_path();
  if (access("/proc/self/fd", F_OK) == 0) file_.number = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (file_.number < 0) {
    temporary_ = temporary_name(target_);
    file_.number = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file_.number < 0) fail_on("write", path_);
  }
  if (exists) fchmod(file_.number, old.st_mode);
}

StagedFile::~StagedFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void StagedFile::append(std::string_view bytes) {
  buffer_ += bytes;
  if (buffer_.size() >= kBufferBytes) flush();
}

void StagedFile::flush() {
  for (std::string_view rest = buffer_; !rest.empty();) {
    const ssize_t written = write(file_.number, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) fail_on("write", path_);
    rest.remove_prefix(std::max<ssize_t>(written, 0));
  }
  buffer_.clear();
}

void StagedFile::commit() {
  flush();
  if (target_.empty()) return;
  require_mapped_files_unchanged();
  const SignalsDeferred deferred;
  if (temporary_.empty()) {
    // A link cannot replace a file, and a rename can.
    const std::string name = temporary_name(target_);
    const std::string self = fmt::format("/proc/self/fd/{}", file_.number);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) fail_on("write", path_);
    temporary_ = name;
  }
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail_on("write", path_);
  temporary_.clear();
}

}  // namespace tract
