#include "core/base/subprocess.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <utility>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/parse.h"

#include <cerrno>

namespace tract {
namespace {

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

constexpr int kChannel = 3;

void send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0) throw Subprocess::Ended();
    bytes.remove_prefix(sent);
  }
}

// Each pair is one of our descriptors, and the number that it has in the program.
int spawn(const std::vector<std::string>& command, std::initializer_list<std::pair<int, int>> descriptors) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [ours, theirs] : descriptors) posix_spawn_file_actions_adddup2(&actions, ours, theirs);
  std::vector<char*> words;
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  int process = 0;
  const int cause = posix_spawnp(&process, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (cause != 0) fail("cannot start '{}': {}", command[0], std::strerror(cause));
  return process;
}

}  // namespace

Subprocess::Subprocess(const std::vector<std::string>& command) {
  int ends[2];
  log_.reset(fdopen(memfd_create("log", MFD_CLOEXEC), "r"));
  if (!log_ || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    fail("cannot start '{}': {}", command[0], std::strerror(errno));
  channel_.reset(fdopen(ends[0], "r"));

  const int log = fileno(log_.get());
  const File other_end(fdopen(ends[1], "r"), std::fclose);
  process_ = spawn(command, {{log, STDOUT_FILENO}, {log, STDERR_FILENO}, {ends[1], kChannel}});
}

Subprocess::~Subprocess() {
  if (process_ == 0) return;
  kill(process_, SIGKILL);  // it has nothing to save, and TensorFlow takes a second to shut down
  waitpid(process_, nullptr, 0);
}

void Subprocess::send(std::string_view message) {
  const uint64_t size = message.size();
  send_all(fileno(channel_.get()), {reinterpret_cast<const char*>(&size), sizeof size});
  send_all(fileno(channel_.get()), message);
}

std::string Subprocess::receive() {
  uint64_t size = 0;
  if (std::fread(&size, sizeof size, 1, channel_.get()) != 1) throw Ended();
  require_memory(size, "a reference tensor");
  std::string message(size, '\0');
  if (std::fread(message.data(), 1, size, channel_.get()) != size) throw Ended();
  return message;
}

std::vector<std::string> Subprocess::log_tail() {
  constexpr long kTailBytes = 2000;
  constexpr size_t kLines = 5;
  int status = 0;
  waitpid(std::exchange(process_, 0), &status, 0);
  std::string tail(kTailBytes, '\0');
  if (std::fseek(log_.get(), -kTailBytes, SEEK_END) != 0) std::rewind(log_.get());
  tail.resize(std::fread(tail.data(), 1, tail.size(), log_.get()));
  std::vector<std::string> lines = split(tail, '\n');
  std::erase(lines, "");
  if (lines.size() > kLines) lines.erase(lines.begin(), lines.end() - kLines);
  if (WIFSIGNALED(status)) lines.push_back(fmt::format("it was ended by a signal: {}", strsignal(WTERMSIG(status))));
  return lines;
}

std::string run_filter(const std::vector<std::string>& command, std::string_view input) {
  const auto in_memory = [] { return File(fdopen(memfd_create("filter", MFD_CLOEXEC), "r+"), std::fclose); };
  const auto contents = [](const File& file) {
    std::string bytes(size_t(lseek(fileno(file.get()), 0, SEEK_END)), '\0');
    bytes.resize(std::max<ssize_t>(pread(fileno(file.get()), bytes.data(), bytes.size(), 0), 0));
    return bytes;
  };
  const File in = in_memory(), out = in_memory(), log = in_memory();
  if (!in || !out || !log || pwrite(fileno(in.get()), input.data(), input.size(), 0) != ssize_t(input.size()))
    fail("cannot start '{}': {}", command[0], std::strerror(errno));
  const int process =
      spawn(command,
            {{fileno(in.get()), STDIN_FILENO}, {fileno(out.get()), STDOUT_FILENO}, {fileno(log.get()), STDERR_FILENO}});
  int status = 0;
  waitpid(process, &status, 0);
  if (status != 0) fail("'{}' failed: {}", command[0], split(contents(log), '\n').front());
  return contents(out);
}

}  // namespace tract
