#pragma once

#include "core/inspect/listing.h"

namespace tract {

/// The tensors whose type, rank or a dim stays unknown, grouped by the place where that starts.
class Unknowns {
 public:
  struct Cause {
    std::string tensor;
    Fact fact;
    std::string reason;
    /// The options that would settle it. Words in capitals are for the user to fill in. Empty if only a run would.
    std::string remedy;
    /// How many tensors it leaves open, itself included.
    int64_t affected = 0;
  };

  explicit Unknowns(const Listing& listing);

  /// Null for a resolved tensor.
  const Cause* cause_of(Outlet outlet) const;

  std::vector<Cause> causes;
  int64_t tensors = 0, unresolved = 0;

 private:
  std::map<Outlet, size_t> cause_of_;
};

}  // namespace tract
