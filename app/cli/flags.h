#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tract/text.h"

namespace tract::app {

struct Flag {
  /// "-i,--input".
  std::string names;
  /// One word per value that it takes: "OP N". Empty for a switch.
  std::string values;
  std::string help;
  std::string group;
  bool is_repeatable = false;
  /// Called for each use, with its values. A bad value is a UsageError.
  std::function<void(std::span<const std::string>)> set;

  int value_count() const;
};

/// The options of a command, as data: parsing, help, the man page and completions all read it.
class Flags {
 public:
  /// The heading of the flags that follow.
  void group(std::string title) { group_ = std::move(title); }

  void add(std::string names, bool& target, std::string help);
  void add(std::string names, std::string value, std::optional<std::string>& target, std::string help);
  /// Repeatable.
  void add(std::string names, std::string value, std::vector<std::string>& target, std::string help);
  // Numbers below `least` are refused.
  void add(std::string names, std::string value, std::optional<int64_t>& target, std::string help, int64_t least = 0);
  void add(std::string names, std::string value, std::optional<double>& target, std::string help, double least = 0);
  Flag& add_custom(std::string names, std::string values, std::string help, decltype(Flag::set) set);

  /// Makes each flag so far write its name to `used` when it is given.
  void watch(std::string& used);

  const std::vector<Flag>& all() const { return flags_; }

 private:
  std::string group_;
  std::vector<Flag> flags_;
};

}  // namespace tract::app
