#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "core/base/error.h"

namespace tract {

/// Closes a file descriptor. A negative one stands for a file that could not be opened.
struct Descriptor {
  explicit Descriptor(int number) : number(number) {}
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }
  int number;
};

/// "cannot open 'x': No such file or directory".
[[noreturn]] inline void fail_on(std::string_view verb, const std::string& path, int cause = errno) {
  fail("cannot {} '{}': {}", verb, path, std::strerror(cause));
}

}  // namespace tract
