#include "core/inspect/op_counts.h"

#include <algorithm>

namespace tract {

std::vector<UnsupportedOp> unsupported_ops(const Listing& listing) {
  std::map<std::pair<std::string, std::string>, UnsupportedOp> found;
  for_each_row(listing, [&](const Listing&, const Listing::Row& row) {
    if (!row.unsupported) return;
    // Reasons that differ only by the node's name are one.
    std::string kind = *row.unsupported;
    if (const size_t at = kind.find("'" + row.name + "'"); at != std::string::npos) kind.erase(at, row.name.size() + 2);
    ++found.try_emplace({row.op, kind}, UnsupportedOp{row.op, *row.unsupported, row.name}).first->second.count;
  });
  std::vector<UnsupportedOp> ops;
  for (const auto& [key, op] : found) ops.push_back(op);
  return ops;
}

std::vector<OpTotal> op_counts(const Listing& listing) {
  std::map<std::string, int64_t> counts;
  for_each_row(listing, [&](const Listing& owner, const Listing::Row& row) {
    if (owner.title.empty() || row.op != "Argument") ++counts[row.op];
  });
  std::vector<OpTotal> sorted;
  for (const auto& [op, nodes] : counts) sorted.push_back({op, nodes});
  std::ranges::stable_sort(sorted, std::greater(), &OpTotal::nodes);
  return sorted;
}

}  // namespace tract
