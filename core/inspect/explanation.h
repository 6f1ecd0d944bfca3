#pragma once

#include "core/inspect/inspection.h"
#include "core/inspect/unknowns.h"

namespace tract {

/// Where each part of a tensor's fact came from.
struct Explanation {
  struct Step {
    /// A step's sources follow it: one at its depth, or several one deeper.
    int depth = 0;
    bool starts_branch = false;
    std::string tensor, part, value;
    /// "given by -i", "computed by MaxPool from".
    std::string reason;
  };

  /// A name that is no tensor of the analysed model is a UsageError.
  Explanation(const Inspection& inspection, const std::string& name, const Unknowns& unknowns);

  std::string name, op;
  Fact fact;
  /// For the type, each dim, and the value where that is symbolic or small. The first step is the part itself.
  std::vector<std::vector<Step>> traces;
  /// Why the rest is unknown.
  std::optional<Unknowns::Cause> unknown;
};

}  // namespace tract
