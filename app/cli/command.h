#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>

#include "app/cli/options.h"
#include "app/cli/terminal.h"

namespace tract::app {

using Json = nlohmann::ordered_json;

/// What a command found. Text and JSON are two renderings of it.
class Report {
 public:
  virtual ~Report() = default;
  virtual std::string text(const Style& style) const = 0;
  /// Adds to a document that has its "schema" already.
  virtual void json(Json& document) const = 0;

  /// Each check that failed. They go to stderr, also under -q, and make the exit code 1.
  std::vector<std::string> failures;
  /// An error that leaves the report worth showing, such as a conflict that `analyse` found. The exit code is 3.
  std::exception_ptr error;
};

/// Notes on inputs that were drawn or defaulted, and on symbols that were bound, a dim line each.
std::string notes_text(const std::vector<std::string>& notes, const Style& style);

class Command {
 public:
  struct About {
    std::string name;
    /// Another spelling, if there is one.
    std::string alias;
    std::string summary;
    /// Commands, one a line.
    std::string examples;
    bool takes_model = true;
    bool takes_pulse = false;
  };

  virtual ~Command() = default;
  virtual About about() const = 0;
  virtual void declare(Flags& flags) = 0;
  /// For unseeded random ops, if its flags gave one.
  virtual std::optional<int64_t> op_seed() const { return std::nullopt; }
  virtual std::unique_ptr<Report> run(const Options& options) = 0;
};

/// The first is the default.
std::vector<std::unique_ptr<Command>> make_commands();

}  // namespace tract::app
