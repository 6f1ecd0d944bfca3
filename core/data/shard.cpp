#include "core/data/shard.h"

#include "core/base/error.h"
#include "core/base/parse.h"

namespace tract {

Shard Shard::parse(const std::string& text) {
  const std::vector<std::string> parts = split(text, '/');
  if (parts.size() != 2) fail<UsageError>("'{}' is not of the form I/N, such as 2/8", text);
  const Shard shard{parse_integer(parts[0], 0), parse_integer(parts[1], 1)};
  if (shard.index > shard.count) fail<UsageError>("there is no part {} of {}", shard.index, shard.count);
  return shard;
}

}  // namespace tract
