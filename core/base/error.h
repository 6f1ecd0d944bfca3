#pragma once

#include <fmt/core.h>
#if FMT_VERSION >= 110000  // which has `format` only in the larger header
#include <fmt/format.h>
#endif

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace tract {

/// A model or an input cannot be read, analysed or run.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause) : std::runtime_error(cause) {}

  /// The user's node and its op. Whoever walks the graph fills them in, so ops only state the cause.
  std::string node;
  std::string op;
  /// Lines that trace the cause.
  std::vector<std::string> details;
  /// What to do about it.
  std::string hint;

  /// The cause with its place, on one line.
  virtual std::string message() const;
};

/// The caller asked for something that makes no sense, such as a tensor that the model does not have.
class UsageError : public Error {
 public:
  using Error::Error;
};

template <class E = Error, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw E(fmt::format(format, std::forward<Args>(args)...));
}

template <class E = Error>
[[noreturn]] void fail_with_hint(const std::string& cause, std::string hint) {
  E error(cause);
  error.hint = std::move(hint);
  throw error;
}

}  // namespace tract
