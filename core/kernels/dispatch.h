#pragma once

// Chooses Highway's targets and dispatches among them. Include it before any Highway header:
//
//   #include "core/kernels/dispatch.h"
//   #define HWY_TARGET_INCLUDE "core/kernels/example.cpp"
//   #include <hwy/foreach_target.h>
//   #include <hwy/highway.h>
//   HWY_BEFORE_NAMESPACE();
//   namespace tract::kernels::HWY_NAMESPACE { void example(float* x) {...} }
//   HWY_AFTER_NAMESPACE();
//   #if HWY_ONCE
//   namespace tract::kernels { void example(float* x) { TRACT_DISPATCH(example)(x); } }
//   #endif
//
// Highway's own HWY_DYNAMIC_DISPATCH and aligned allocator need its shared library, which we do not link.

#include "core/kernels/isa.h"

#define HWY_IS_DEBUG_BUILD 0

#if defined(__x86_64__)

#define HWY_WANT_SSSE3 1
#define HWY_BASELINE_TARGETS HWY_SSSE3
#define HWY_DISABLED_TARGETS (~(HWY_SSSE3 | HWY_AVX2 | HWY_AVX3 | HWY_EMU128 | HWY_SCALAR))

/// The address of `function` as compiled for `isa`.
#define TRACT_DISPATCH_TO(isa, function)                      \
  ((isa) == ::tract::kernels::Isa::Avx512 ? &N_AVX3::function \
   : (isa) == ::tract::kernels::Isa::Avx2 ? &N_AVX2::function \
                                          : &N_SSSE3::function)

#else

// Every 64-bit Arm CPU has NEON, so there is nothing to choose.
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#define TRACT_DISPATCH_TO(isa, function) (static_cast<void>(isa), &HWY_STATIC_DISPATCH(function))

#endif

#define TRACT_DISPATCH(function) TRACT_DISPATCH_TO(::tract::kernels::current_isa(), function)
