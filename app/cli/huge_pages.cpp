#include "app/cli/huge_pages.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

namespace tract::app {
namespace {

constexpr size_t kAtFirst = 2 * kHugePage;

std::atomic<char*> rest = nullptr;
size_t rest_bytes = 0;
std::atomic<char*> advised_end = nullptr;

}  // namespace

void use_huge_pages(char* heap, size_t bytes) {
  madvise(heap, kAtFirst, MADV_HUGEPAGE);
  rest_bytes = bytes - kAtFirst;
  rest = heap + kAtFirst;
  advised_end = heap + bytes;
}

void expect_much_memory() {
  if (char* start = rest.exchange(nullptr)) madvise(start, rest_bytes, MADV_HUGEPAGE);
}

void expect_heap_beyond(const char* address) {
  constexpr int kStep = 64 << 20;
  char* const start = advised_end;
  if (address < start) return;
  char* const end = static_cast<char*>(sbrk(0));
  if (address >= end || end - start < ptrdiff_t{kHugePage}) return;
  const size_t bytes = size_t(end - start) / kHugePage * kHugePage;
  mallopt(M_TOP_PAD, kStep);
  madvise(start, bytes, MADV_HUGEPAGE);
  advised_end = start + bytes;
}

}  // namespace tract::app
