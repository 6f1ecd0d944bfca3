#include "core/kernels/aligned_memory.h"

#include <sys/mman.h>

#include <cstdint>
#include <new>

#include "core/kernels/sizes.h"

namespace tract::kernels {

AlignedBytes::AlignedBytes(size_t count)
    : data_(static_cast<std::byte*>(operator new (std::max<size_t>(count, 1), std::align_val_t{kCacheLine}))) {
  // A huge page spares 511 of every 512 page faults, and most TLB misses.
  constexpr size_t kHugePage = 2 << 20;
  const size_t skipped = -reinterpret_cast<uintptr_t>(data()) % kHugePage;
  if (count >= skipped + kHugePage) madvise(data() + skipped, (count - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

void AlignedBytes::Free::operator()(std::byte* data) const { operator delete (data, std::align_val_t{kCacheLine}); }

}  // namespace tract::kernels
