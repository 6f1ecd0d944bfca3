#pragma once

#include "app/cli/command.h"
#include "tract/export.h"

namespace tract::app {

class OptimizeReport : public Report {
 public:
  /// A rewrite that fired on a node, or why it was declined there.
  using Step = PassLog::Entry;

  std::string text(const Style& style) const override;
  void json(Json& document) const override;

  /// Keeps the rewrites that fired, and the last word on each near match that never did.
  void set_steps(const PassLog& log);

  VerifiedExport result;
  bool shows_steps = false;
  /// Empty if nothing was written.
  std::string written;

 private:
  struct Tally {
    std::string pass, rewrite;
    int64_t count = 0;
  };
  std::vector<Tally> tallies() const;
  std::string verdict(const Style& style) const;

  std::vector<Step> steps_;
};

}  // namespace tract::app
