#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>

#include "app/program.h"

namespace {

// Page faults are a third of a short run. A heap that is reserved at once can take huge pages, and what it never
// touches costs nothing.
void reserve_heap() {
#ifdef M_TOP_PAD
  constexpr int kReserve = 256 << 20, kOwnMapping = 2 << 20;
  char* start = static_cast<char*>(sbrk(0));
  mallopt(M_TOP_PAD, kReserve);
  mallopt(M_MMAP_THRESHOLD, kOwnMapping);
  void* volatile block = std::malloc(kOwnMapping / 2);  // which makes the heap grow
  start -= reinterpret_cast<uintptr_t>(start) % sysconf(_SC_PAGE_SIZE);
  madvise(start, static_cast<char*>(sbrk(0)) - start, MADV_HUGEPAGE);
  std::free(block);
#endif
}

}  // namespace

int main(int argc, char** argv) {
  reserve_heap();
  // A closed pipe or a file size limit must not end the program before it has given its verdict.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return tract::app::run_program({argv + 1, argv + argc});
}
