#pragma once

#include <algorithm>
#include <vector>

namespace tract {

/// For a list with the most recently used last: moves the entry that `fits` there. Null if there is none.
template <class Entry, class Fits>
Entry* use_again(std::vector<Entry>& entries, Fits fits) {
  const auto found = std::ranges::find_if(entries, fits);
  if (found == entries.end()) return nullptr;
  std::rotate(found, found + 1, entries.end());
  return &entries.back();
}

/// Adds an entry to such a list, from which the oldest goes if it is full.
template <class Entry>
Entry& add_recent(std::vector<Entry>& entries, Entry entry, size_t capacity) {
  if (entries.size() == capacity) entries.erase(entries.begin());
  return entries.emplace_back(std::move(entry));
}

}  // namespace tract
