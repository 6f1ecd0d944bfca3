#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <vector>

namespace tract {

/// A program that is started without a shell, and exchanges messages over its descriptor 3. A message is its length,
/// in 8 little-endian bytes, and then its bytes. The program is ended with this object.
class Subprocess {
 public:
  /// The program has closed its end.
  struct Ended {};

  /// A program that cannot be started is an Error.
  explicit Subprocess(const std::vector<std::string>& command);
  Subprocess(const Subprocess&) = delete;
  ~Subprocess();

  // Both throw `Ended`.
  void send(std::string_view message);
  std::string receive();

  /// Waits for a program that has ended, and gives the last lines that it printed and the signal that killed it.
  std::vector<std::string> log_tail();

 private:
  using File = std::unique_ptr<FILE, int (*)(FILE*)>;
  File log_{nullptr, std::fclose}, channel_{nullptr, std::fclose};
  int process_ = 0;
};

/// What a program, started without a shell, prints for this input. If it fails, that is an Error.
std::string run_filter(const std::vector<std::string>& command, std::string_view input);

}  // namespace tract
