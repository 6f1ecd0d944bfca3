#pragma once

#include "core/inspect/listing.h"

namespace tract {

/// The nodes of one op that tract cannot run, for one reason.
struct UnsupportedOp {
  std::string op, reason, example;
  int64_t count = 0;
};

/// By op. Bodies are included.
std::vector<UnsupportedOp> unsupported_ops(const Listing& listing);

struct OpTotal {
  std::string op;
  int64_t nodes = 0;
};

/// The most common first. Bodies are included.
std::vector<OpTotal> op_counts(const Listing& listing);

}  // namespace tract
