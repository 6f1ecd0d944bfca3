#include "app/cli/run/pipe.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "app/cli/terminal.h"
#include "tract/text.h"

namespace tract::app {
namespace {

constexpr size_t kReadBytes = 1 << 16;

// Standard input. If the stream is to be suspended, an interrupt ends it like the end of a file.
class StandardInput {
 public:
  explicit StandardInput(bool survives_interrupts) {
    sigset_t interrupts;
    sigemptyset(&interrupts);
    for (const int number : {SIGINT, SIGTERM}) {
      if (!survives_interrupts) break;
      sigaddset(&interrupts, number);
      std::signal(number, [](int) { is_interrupted = 1; });
    }
    pthread_sigmask(SIG_BLOCK, &interrupts, &waiting_mask_);
  }

  // What has arrived, as soon as there is any; 0 at the end.
  size_t read_some(std::span<std::byte> room) const {
    while (!is_interrupted) {
      pollfd input{STDIN_FILENO, POLLIN, 0};
      const ssize_t count =
          ppoll(&input, 1, nullptr, &waiting_mask_) < 0 ? -1 : read(STDIN_FILENO, room.data(), room.size());
      if (count >= 0) return count;
      if (errno != EINTR && errno != EAGAIN) fail("cannot read standard input: {}", std::strerror(errno));
    }
    return 0;
  }

  static inline volatile std::sig_atomic_t is_interrupted = 0;

 private:
  sigset_t waiting_mask_{};
};

bool write_frames(std::span<const std::byte> bytes) {
  return bytes.empty() || write_stdout({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

// False if the reader of stdout has gone.
bool pump(ByteStream& stream, bool suspends) {
  std::vector<std::byte> buffer(kReadBytes);
  const StandardInput reader(suspends);
  if (!write_frames(stream.push({}))) return false;
  while (const size_t count = reader.read_some(buffer)) {
    if (!write_frames(stream.push({buffer.data(), count}))) return false;
  }
  const size_t partial = stream.partial_bytes();
  if (!suspends) write_frames(stream.flush());
  if (partial > 0 && !StandardInput::is_interrupted) {
    fail_with_hint(
        fmt::format("standard input ends with a partial frame, {} of {} bytes", partial, stream.input_frame_bytes()),
        fmt::format("check the source's channels and sample format against '{}'{}", stream.input_name(),
                    suspends ? "; the state is not saved" : ""));
  }
  return true;
}

}  // namespace

void pipe_through(ByteStream& stream, const std::optional<std::string>& save_path) {
  const bool is_delivered = pump(stream, save_path.has_value());
  if (!save_path) return;
  // A live signal cannot be read again, so its state is kept even if the last frames were not.
  stream.context().save_state(*save_path);
  if (is_delivered) return;
  fail_with_hint("standard output was closed before the stream ended, so its last frames are lost",
                 fmt::format("'{}' holds the state after the {} that this run read", *save_path,
                             counted(stream.frames_read(), "frame")));
}

}  // namespace tract::app
