#pragma once

// Huge pages spare a short run a third of its time, but a half-used one is a large share of a small model's memory.

#include <cstddef>

namespace tract::app {

inline constexpr size_t kHugePage = 2 << 20;

/// Gives the start of the heap huge pages, and leaves the rest to `expect_much_memory`.
void use_huge_pages(char* heap, size_t bytes);

/// Gives the rest of the heap huge pages too.
void expect_much_memory();

/// For a heap that has outgrown its first range, and now holds that address: it grows in long steps, with huge pages.
void expect_heap_beyond(const char* address);

}  // namespace tract::app
