#include "core/kernels/isa.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "core/kernels/tuning.h"

namespace tract::kernels {
namespace {

constexpr std::array<std::string_view, 4> kNames = {"baseline", "neon", "avx2", "avx512"};

#if defined(__x86_64__)
constexpr uint64_t kFlushBits = 0x8040;  // flush-to-zero and denormals-are-zero
uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr uint64_t kFlushBits = 1 << 24;
uint64_t float_mode() {
  uint64_t mode;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr uint64_t kFlushBits = 0;
uint64_t float_mode() { return 0; }
void set_float_mode(uint64_t) {}
#endif

constinit thread_local Isa thread_limit = Isa::Avx512;

/// For each limit, the widest supported set within it.
std::array<Isa, kNames.size()> widest_by_limit() {
  const std::vector<Isa> supported = supported_isas();
  std::array<Isa, kNames.size()> widest;
  widest.fill(supported.front());
  for (const Isa isa : supported) std::fill(widest.begin() + static_cast<int>(isa), widest.end(), isa);
  return widest;
}

}  // namespace

std::optional<Isa> parse_isa(std::string_view name) {
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (kNames[i] == name) return static_cast<Isa>(i);
  }
  return std::nullopt;
}

std::string_view isa_name(Isa isa) { return kNames[static_cast<size_t>(isa)]; }

IsaScope::IsaScope(std::optional<Isa> limit) : outer_(thread_limit) { thread_limit = limit.value_or(outer_); }
IsaScope::~IsaScope() { thread_limit = outer_; }

Isa current_isa() {
  static const auto widest = widest_by_limit();
  return widest[static_cast<size_t>(thread_limit)];
}

std::vector<Isa> supported_isas() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) {
    return {Isa::Baseline};
  }
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512vl") ||
      !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512bw")) {
    return {Isa::Baseline, Isa::Avx2};
  }
  return {Isa::Baseline, Isa::Avx2, Isa::Avx512};
#elif defined(__aarch64__)
  return {Isa::Neon};
#else
  return {Isa::Baseline};
#endif
}

CacheSizes cache_sizes() {
  static const CacheSizes sizes = [] {
    CacheSizes found = {.l1 = tuning::kAssumedL1, .l2 = tuning::kAssumedL2};
#ifdef _SC_LEVEL1_DCACHE_SIZE
    if (const long l1 = sysconf(_SC_LEVEL1_DCACHE_SIZE); l1 > 0) found.l1 = l1;
    if (const long l2 = sysconf(_SC_LEVEL2_CACHE_SIZE); l2 > 0) found.l2 = l2;
#endif
    return found;
  }();
  return sizes;
}

FlushDenormals::FlushDenormals(bool flush) : saved_(float_mode()) {
  const uint64_t wanted = flush ? saved_ | kFlushBits : saved_ & ~kFlushBits;
  changed_ = wanted != saved_;
  if (changed_) set_float_mode(wanted);
}

FlushDenormals::~FlushDenormals() {
  if (changed_) set_float_mode(saved_);
}

bool FlushDenormals::active() { return (float_mode() & kFlushBits) != 0; }

}  // namespace tract::kernels
