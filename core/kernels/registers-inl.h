// How much fits in the vector registers of the current target. Include after <hwy/highway.h>.

#if defined(TRACT_KERNELS_REGISTERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRACT_KERNELS_REGISTERS_INL_H
#undef TRACT_KERNELS_REGISTERS_INL_H
#else
#define TRACT_KERNELS_REGISTERS_INL_H
#endif

#include <algorithm>

#include "core/kernels/lanes-inl.h"

// Arrays of vectors stay in registers only if the loops over them are unrolled.
#define TRACT_UNROLL _Pragma("GCC unroll 32")

namespace tract::kernels::HWY_NAMESPACE::lanes {

inline constexpr size_t kLanes = kCount;
inline constexpr size_t kRegisters = HWY_ARCH_X86 && kLanes < 16 ? 16 : 32;

/// Six rows of this many vectors leave registers for one row of the panel and a broadcast.
inline constexpr size_t kPanelVectors = kRegisters == 32 ? 4 : 2;

/// With 16 registers the last panel takes an odd vector in, since a tile one vector wide waits on its loads.
inline constexpr size_t kWidestPanel = kRegisters == 32 ? 4 : 3;

/// As many rows as the registers hold, up to the 8 for whose addresses x86 has registers.
constexpr size_t tile_rows(size_t vectors) { return std::min<size_t>(8, kRegisters * 3 / 4 / vectors); }

}  // namespace tract::kernels::HWY_NAMESPACE::lanes

#endif
