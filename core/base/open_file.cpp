#include "core/base/open_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <mutex>
#include <vector>

#include "core/base/descriptor.h"
#include "core/base/option_scope.h"

namespace tract {
namespace {

bool is_same_time(const timespec& a, const timespec& b) { return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec; }

[[noreturn]] void refuse_changed(const std::string& path) {
  fail_with_hint(fmt::format("'{}' changed while it was being read", path),
                 "try again; to replace a file that is in use, write a new one and rename it");
}

}  // namespace

struct OpenFile::Source {
  explicit Source(const std::string& path) : path(path), file(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (file.number < 0 || fstat(file.number, &opened) != 0) fail_on("open", path);
  }

  bool has_changed() const {
    struct stat now {};
    if (fstat(file.number, &now) != 0 || now.st_size != opened.st_size || !is_same_time(now.st_mtim, opened.st_mtim))
      return true;
    // A copy may bring the same mtime along, and then only ctime tells. But that also moves when a file is renamed,
    // linked, deleted or given away, which is harmless.
    if (is_same_time(now.st_ctim, opened.st_ctim)) return false;
    struct stat named {};
    return stat(path.c_str(), &named) == 0 && named.st_ino == now.st_ino && now.st_nlink == opened.st_nlink &&
           now.st_mode == opened.st_mode && now.st_uid == opened.st_uid && now.st_gid == opened.st_gid;
  }

  std::string path;
  Descriptor file;
  struct stat opened {};
};

namespace {

struct Mapping {
  std::shared_ptr<const OpenFile::Source> source;
  char* start = nullptr;
  size_t size = 0;
  bool has_faulted = false;

  bool is_spoilt() const { return has_faulted || source->has_changed(); }
};

struct Mappings {
  std::mutex mutex;
  std::vector<Mapping> live;
  /// A file that changed under a mapping which has since gone. Results that came from it may still be in use.
  std::string spoilt_path;
};

struct sigaction earlier_bus_action;

Mappings& mappings() {
  static auto* const all = new Mappings;  // never destroyed, as a static object may hold a file
  return *all;
}

// It may lock, since the signal comes from the reading of a mapping, which no holder of the lock does.
void on_bus_error(int number, siginfo_t* fault, void* /*context*/) {
  if (fault->si_code == BUS_ADRERR) {
    const std::lock_guard lock(mappings().mutex);
    for (Mapping& mapping : mappings().live) {
      if (uintptr_t(fault->si_addr) - uintptr_t(mapping.start) >= mapping.size) continue;
      mapping.has_faulted = true;
      if (mmap(mapping.start, mapping.size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
        return;
    }
  }
  sigaction(number, &earlier_bus_action, nullptr);
  raise(number);
}

void unmap_file(char* start) {
  const std::lock_guard lock(mappings().mutex);
  const auto mapping = std::ranges::find(mappings().live, start, &Mapping::start);
  if (mapping->is_spoilt()) mappings().spoilt_path = mapping->source->path;
  munmap(start, mapping->size);
  mappings().live.erase(mapping);
}

void handle_bus_errors() {
  mappings();  // the handler must not be the one to allocate it
  struct sigaction action {};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &earlier_bus_action);
}

FileBytes map_file(const std::shared_ptr<const OpenFile::Source>& source) {
  static std::once_flag installing;
  std::call_once(installing, handle_bus_errors);
  const size_t size = source->opened.st_size;
  auto* start = static_cast<char*>(mmap(nullptr, size, PROT_READ, MAP_PRIVATE, source->file.number, 0));
  if (start == MAP_FAILED) fail_on("map", source->path);
  {
    const std::lock_guard lock(mappings().mutex);
    mappings().live.push_back({source, start, size});
  }
  return {{start, size}, std::shared_ptr<char>(start, unmap_file), true};
}

FileBytes copy_part(const OpenFile::Source& source, size_t offset, size_t size) {
  require_memory(size, "reading '" + source.path + "'");
  auto* start = static_cast<char*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (start == MAP_FAILED) fail_on("read", source.path);
  const std::shared_ptr<char> owner(start, [size](char* memory) { munmap(memory, size); });
  madvise(start, size, MADV_HUGEPAGE);  // page faults would take longer than the copy
  for (size_t done = 0; done < size;) {
    const ssize_t count = pread(source.file.number, start + done, size - done, off_t(offset + done));
    if (count == 0) refuse_changed(source.path);
    if (count < 0 && errno != EINTR) fail_on("read", source.path);
    done += std::max<ssize_t>(count, 0);
  }
  if (source.has_changed()) refuse_changed(source.path);
  return {{start, size}, owner};
}

}  // namespace

OpenFile::OpenFile(const std::string& path) : source_(std::make_shared<const Source>(path)) {}

size_t OpenFile::size() const { return source_->opened.st_size; }

FileBytes OpenFile::read(size_t offset, size_t size) {
  if (size == 0) return {""};
  if (!options_in_force().maps_files) return copy_part(*source_, offset, size);
  if (!mapped_.owner) mapped_ = map_file(source_);
  return {mapped_.bytes.substr(offset, size), mapped_.owner, true};
}

void require_mapped_files_unchanged() {
  const std::lock_guard lock(mappings().mutex);
  if (!mappings().spoilt_path.empty()) refuse_changed(mappings().spoilt_path);
  for (const Mapping& mapping : mappings().live) {
    if (mapping.is_spoilt()) refuse_changed(mapping.source->path);
  }
}

}  // namespace tract
