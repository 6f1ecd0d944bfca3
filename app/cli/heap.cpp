// The program's memory; the library leaves this to whoever links it. Loading a model makes and frees a hundred small
// objects for each node. Free lists by size make that a fifth faster than glibc does, and faster than mimalloc.

#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "app/cli/huge_pages.h"

namespace {

using tract::app::kHugePage;

constexpr size_t kReserve = 256 << 20;
/// The heap goes on growing past its reserve, and small objects may lie this far into it.
constexpr size_t kReach = size_t{32} << 30;
constexpr size_t kPage = 4096;
constexpr size_t kGrain = 16;
constexpr size_t kLargestSmall = 1024;

uintptr_t heap_start = 0;
/// For each page in reach, the size of its objects in grains, or 0 if it is malloc's. Only what is touched costs
/// memory.
std::array<uint8_t, kReach / kPage> page_grains;

struct Block {
  Block* next;
};

struct FreeLists {
  std::array<Block*, kLargestSmall / kGrain + 1> free_blocks;
  char *spare_pages, *spare_end;
};
constinit thread_local FreeLists lists = {};

size_t page_of(const void* address) { return (reinterpret_cast<uintptr_t>(address) - heap_start) / kPage; }

void push(size_t grains, void* address) { lists.free_blocks[grains] = new (address) Block{lists.free_blocks[grains]}; }

// False once malloc's memory lies out of reach, as it does for other threads.
bool add_page(size_t grains) {
  constexpr size_t kPagesAtOnce = 16;
  if (heap_start == 0) return false;
  if (lists.spare_pages == lists.spare_end) {
    lists.spare_pages = static_cast<char*>(std::aligned_alloc(kPage, kPagesAtOnce * kPage));
    if (!lists.spare_pages) throw std::bad_alloc();
    lists.spare_end = lists.spare_pages + kPagesAtOnce * kPage;
  }
  if (page_of(lists.spare_pages) >= page_grains.size()) return false;
  if (page_of(lists.spare_pages) >= kReserve / kPage) tract::app::expect_heap_beyond(lists.spare_pages);
  page_grains[page_of(lists.spare_pages)] = uint8_t(grains);
  for (size_t i = kPage / (grains * kGrain); i-- > 0;) push(grains, lists.spare_pages + i * grains * kGrain);
  lists.spare_pages += kPage;
  return true;
}

void* pop(size_t grains) {
  Block* block = lists.free_blocks[grains];
  lists.free_blocks[grains] = block->next;
  return block;
}

[[gnu::noinline]] void* allocate_slowly(size_t bytes, size_t alignment) {
  const size_t grains = (bytes + kGrain - 1) / kGrain;
  if (bytes - 1 < kLargestSmall && add_page(grains)) return pop(grains);
  if (bytes >= kHugePage / 4) tract::app::expect_much_memory();
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, bytes) != 0) throw std::bad_alloc();
  if (bytes >= kHugePage / 4 && heap_start != 0) tract::app::expect_heap_beyond(static_cast<char*>(memory) + bytes - 1);
  return memory;
}

// A block is aligned to any power of two that divides its size.
inline void* allocate(size_t bytes, size_t alignment) {
  if (bytes - 1 >= kLargestSmall) return allocate_slowly(bytes, alignment);
  bytes = (bytes + alignment - 1) & -alignment;
  return bytes <= kLargestSmall && lists.free_blocks[bytes / kGrain] ? pop(bytes / kGrain)
                                                                     : allocate_slowly(bytes, alignment);
}

inline void release(void* address) {
  const size_t page = page_of(address);
  page < page_grains.size() && page_grains[page] != 0 ? push(page_grains[page], address) : std::free(address);
}

// Makes the C heap one long range, which can take huge pages.
[[gnu::constructor]] void reserve_heap() {
  constexpr size_t kUsualPad = 128 << 10, kLargestThreshold = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, kLargestThreshold);
  mallopt(M_TRIM_THRESHOLD, 2 * kReserve);
  mallopt(M_TOP_PAD, kReserve);
  // What is never touched costs nothing. The first block makes the heap grow, and the second skips to a huge page.
  static char* const first = static_cast<char*>(std::malloc(2 * kUsualPad));
  mallopt(M_TOP_PAD, kUsualPad);
  if (!first) return;
  char* const end = first + 2 * kUsualPad + kPage;
  const size_t gap = -reinterpret_cast<uintptr_t>(end) % kHugePage;
  tract::app::use_huge_pages(end + gap, kReserve - 2 * kHugePage);
  [[maybe_unused]] static void* volatile const second = std::malloc(gap + kPage);
  heap_start = reinterpret_cast<uintptr_t>(first) / kPage * kPage;
}

}  // namespace

void* operator new(size_t bytes) { return allocate(bytes, kGrain); }
void* operator new(size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, std::max(size_t(alignment), kGrain));
}
void operator delete(void* address) noexcept { release(address); }
void operator delete(void* address, size_t /*bytes*/) noexcept { release(address); }
void operator delete(void* address, std::align_val_t /*alignment*/) noexcept { release(address); }
