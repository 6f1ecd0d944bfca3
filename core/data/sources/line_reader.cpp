#include "core/data/sources/line_reader.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "core/base/text.h"

namespace tract {
namespace {

constexpr size_t kBlockBytes = 1 << 16;
constexpr size_t kMaxLineBytes = 256 << 20;

void require_text(const std::string& path, std::string_view start) {
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF"))
    fail_with_hint(fmt::format("'{}' is UTF-16 text", path), "save it as UTF-8");
  if (start.starts_with("PK\3\4") || start.starts_with("\xD0\xCF\x11\xE0") || start.starts_with("PAR1"))
    fail_with_hint(fmt::format("'{}' is a workbook, an archive or a Parquet file, not text", path), "save it as CSV");
  if (start.starts_with("\x1F\x8B"))
    fail_with_hint(fmt::format("'{}' is compressed", path), "pipe it through zcat, and give - as the file");
}

}  // namespace

LineReader::LineReader(std::string path)
    : path_(std::move(path)),
      file_(path_ == "-" ? dup(STDIN_FILENO) : open(path_.c_str(), O_RDONLY | O_CLOEXEC)),
      block_(kBlockBytes, '\0') {
  struct stat status {};
  if (file_.number < 0 || fstat(file_.number, &status) != 0) fail_on("open", path_);
  if (S_ISREG(status.st_mode)) file_size_ = status.st_size;
  refill();
  require_text(path_, rest_);
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (rest_.starts_with(kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
}

bool LineReader::refill() {
  while (rest_.empty() && !has_ended_) {
    const ssize_t count = ::read(file_.number, block_.data(), block_.size());
    if (count < 0 && errno != EINTR) fail_on("read", path_);
    has_ended_ = count == 0;
    rest_ = {block_.data(), size_t(std::max<ssize_t>(count, 0))};
  }
  return !rest_.empty();
}

bool LineReader::read(TextLine& line) {
  if (std::exchange(is_after_cr_, false) && refill() && rest_[0] == '\n') rest_.remove_prefix(1);
  if (!refill()) return false;
  line.text.clear();
  line.number = ++lines_read_;
  while (refill()) {
    const size_t length = std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; }) - rest_.begin();
    line.text += rest_.substr(0, length);
    rest_.remove_prefix(length);
    if (line.text.size() > kMaxLineBytes)
      fail("line {} of '{}' is longer than the limit of {}", line.number, path_, describe_bytes(kMaxLineBytes));
    if (rest_.empty()) continue;
    is_after_cr_ = rest_[0] == '\r';
    rest_.remove_prefix(1);
    break;
  }
  return true;
}

bool LineReader::next(TextLine& line) {
  if (ahead_.empty()) {
    if (!read(line)) return false;
  } else {
    line = std::move(ahead_.front());
    ahead_.pop_front();
  }
  bytes_taken_ += line.text.size() + 1;
  return true;
}

const TextLine* LineReader::peek(size_t skipped) {
  for (TextLine line; ahead_.size() <= skipped && read(line); line = {}) ahead_.push_back(std::move(line));
  return skipped < ahead_.size() ? &ahead_[skipped] : nullptr;
}

void LineReader::skip(size_t count) {
  for (TextLine line; count > 0 && next(line);) --count;
}

std::optional<double> LineReader::share_read() const {
  return file_size_ > 0 ? std::optional(std::min(double(bytes_taken_) / double(file_size_), 1.0)) : std::nullopt;
}

}  // namespace tract
