#include "core/kernels/dot_product.h"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace tract::kernels {

Isa dot_product_isa() {
  const Isa isa = current_isa();
#if defined(__x86_64__)
  if (isa == Isa::Avx512 && !__builtin_cpu_supports("avx512vnni")) return Isa::Avx2;
#endif
  return isa;
}

bool has_byte_dot(Isa isa) {
#if defined(__aarch64__) && defined(__linux__)
  return isa == Isa::Neon && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return isa == Isa::Avx512;
#endif
}

}  // namespace tract::kernels
