#include "app/cli/huge_pages.h"

#include <sys/mman.h>

#include <atomic>

namespace tract::app {
namespace {

constexpr size_t kAtFirst = 2 * kHugePage;

std::atomic<char*> rest = nullptr;
size_t rest_bytes = 0;

}  // namespace

void use_huge_pages(char* heap, size_t bytes) {
  madvise(heap, kAtFirst, MADV_HUGEPAGE);
  rest_bytes = bytes - kAtFirst;
  rest = heap + kAtFirst;
}

void expect_much_memory() {
  if (char* start = rest.exchange(nullptr)) madvise(start, rest_bytes, MADV_HUGEPAGE);
}

}  // namespace tract::app
