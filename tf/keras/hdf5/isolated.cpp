#include "tf/keras/hdf5/isolated.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "core/base/descriptor.h"
#include "core/base/limits.h"

namespace tract::keras {
namespace {

/// It is followed by the result, or by an error's cause and hint.
struct Reply {
  uint64_t has_failed, size, hint_size;
};

void lower_limit(int resource, rlim_t limit) {
  rlimit now{};
  getrlimit(resource, &now);
  now.rlim_cur = now.rlim_max = std::min(now.rlim_cur, limit);
  setrlimit(resource, &now);
}

std::optional<size_t> mapped_bytes() {
  const Descriptor status(open("/proc/self/statm", O_RDONLY));
  std::array<char, 32> pages{};
  if (read(status.number, pages.data(), pages.size() - 1) <= 0) return std::nullopt;
  return std::strtoull(pages.data(), nullptr, 10) * size_t(sysconf(_SC_PAGESIZE));
}

void confine(const Allowance& allowance) {
  // The handlers of the host program are not for this copy.
  for (int signal = 1; signal < NSIG; ++signal) std::ignore = std::signal(signal, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const Descriptor nowhere(open("/dev/null", O_WRONLY));
  dup2(nowhere.number, STDERR_FILENO);
  lower_limit(RLIMIT_CORE, 0);
  lower_limit(RLIMIT_CPU, allowance.cpu_seconds);
  if (const std::optional<size_t> mapped = mapped_bytes()) lower_limit(RLIMIT_AS, *mapped + allowance.memory_bytes);
  // A deadlock takes no CPU time. The factor leaves room for a busy machine.
  alarm(allowance.cpu_seconds * 60);
}

// Calls `transfer` with the count of bytes that are done, until all are.
bool transfer_all(size_t size, FunctionRef<ssize_t(size_t done)> transfer) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = transfer(done);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    done += size_t(std::max<ssize_t>(count, 0));
  }
  return true;
}

void write_all(int pipe, std::string_view bytes) {
  transfer_all(bytes.size(), [&](size_t done) { return write(pipe, bytes.data() + done, bytes.size() - done); });
}

bool read_all(int pipe, void* bytes, size_t size) {
  return transfer_all(size, [&](size_t done) { return read(pipe, static_cast<char*>(bytes) + done, size - done); });
}

[[noreturn]] void work_and_exit(int pipe, const Allowance& allowance, FunctionRef<std::string()> work) {
  const auto reply = [&](bool has_failed, std::string_view text, std::string_view hint) {
    const Reply header = {has_failed, text.size(), hint.size()};
    for (const auto part : {std::string_view(reinterpret_cast<const char*>(&header), sizeof header), text, hint})
      write_all(pipe, part);
  };
  try {
    confine(allowance);
    reply(false, work(), {});
  } catch (const Error& error) {
    reply(true, error.what(), error.hint);
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

struct Child {
  ~Child() {
    while (waitpid(process, nullptr, 0) < 0 && errno == EINTR) continue;
  }
  pid_t process;
};

}  // namespace

std::optional<std::string> run_isolated(const Allowance& allowance, FunctionRef<std::string()> work) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("no pipe can be opened: {}", std::strerror(errno));
  // The pipe closes first, which ends a child that is still writing.
  std::optional<Child> child;
  const Descriptor reading(ends[0]);
  {
    const Descriptor writing(ends[1]);
    const pid_t process = fork();
    if (process < 0) fail("no process can be started to read it: {}", std::strerror(errno));
    if (process == 0) {
      close(reading.number);
      work_and_exit(writing.number, allowance, work);
    }
    child.emplace().process = process;
  }
  Reply reply{};
  if (!read_all(reading.number, &reply, sizeof reply) || std::max(reply.size, reply.hint_size) > allowance.memory_bytes)
    return std::nullopt;
  require_memory(reply.size + reply.hint_size, "its decoded content");
  std::string text(reply.size, '\0'), hint(reply.hint_size, '\0');
  if (!read_all(reading.number, text.data(), text.size()) || !read_all(reading.number, hint.data(), hint.size()))
    return std::nullopt;
  if (reply.has_failed) fail_with_hint(text, hint);
  return text;
}

void forbid_opening_files() { lower_limit(RLIMIT_NOFILE, 0); }

}  // namespace tract::keras
