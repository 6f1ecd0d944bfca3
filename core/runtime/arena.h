#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "core/facts/fact.h"

namespace tract {

/// Of a tensor whose type and shape are fixed.
size_t bytes_of(const Fact& fact);

/// Refuses a tensor that is known to be past the memory limit.
void require_memory_for(const Fact& fact);

/// Divides one block of memory into blocks, each of which holds one tensor at a time, in its middle. Workers take a
/// tensor's parts in order, so each half of a block stays with the same workers, and in their caches.
class ArenaLayout {
 public:
  /// Gives the number of a block.
  size_t take(size_t bytes);
  void give_back(size_t block);
  size_t block_count() const { return blocks_.size(); }

  /// Blocks grow until this is called. It gives the size of the arena.
  size_t finish();
  size_t offset_of(size_t block, size_t bytes) const;

 private:
  struct Block {
    size_t bytes = 0;
    size_t offset = 0;
  };
  std::vector<Block> blocks_;
  /// By size. Among equals the last one given back comes first, being the likeliest to be in cache.
  std::multimap<size_t, size_t> vacant_;
};

}  // namespace tract
