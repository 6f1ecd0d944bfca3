#include "core/kernels/aligned_floats.h"

#include <sys/mman.h>

#include <new>

#include "core/kernels/sizes.h"

namespace tract::kernels {

AlignedFloats::AlignedFloats(size_t count) {
  constexpr size_t kHugePage = 2 << 20;
  const size_t bytes = std::max(count * sizeof(float), kCacheLine);
  void* memory = nullptr;
  if (posix_memalign(&memory, bytes >= kHugePage ? kHugePage : kCacheLine, bytes) != 0) throw std::bad_alloc();
  data_.reset(static_cast<float*>(memory));
#ifdef MADV_HUGEPAGE
  if (bytes >= kHugePage) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace tract::kernels
