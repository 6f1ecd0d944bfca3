#pragma once

#include "core/facts/fact.h"

namespace tract {

struct Listing;

/// Short symbols for the dims of a listing that would be hard to read: broadcasts, and whatever else is long.
class Legend {
 public:
  struct Entry {
    std::string symbol;
    /// Over the inputs' symbols and those of earlier entries.
    Dim definition;
  };

  /// No dim of the listing is shown longer than this.
  static constexpr size_t kLongestDim = 40;

  explicit Legend(const Listing& listing);
  ~Legend();

  const std::vector<Entry>& entries() const { return entries_; }
  Dim shown(const Dim& dim) const;
  Fact abbreviated(Fact fact) const;
  /// The same, but for a variable's handle, which is shown as the variable.
  Fact shown(const Fact& fact) const;

 private:
  void add(const Fact& fact);
  void add(const Dim& dim);
  void add_broadcasts(const Dim& dim);
  void name(const Dim& dim);
  Dim spelt_out(const Dim& dim) const;

  struct Index;
  std::unique_ptr<Index> index_;
  std::vector<Entry> entries_;
};

}  // namespace tract
