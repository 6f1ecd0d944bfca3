// Hides AVX-512 from the libraries that a process loads from now on. Peers' own settings miss some of their kernels:
// XLA's YNNPACK and OpenVINO's MLAS ask the CPU themselves. Linux can make CPUID fault, and the handler answers for it.

#if defined(__x86_64__)

#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <bit>
#include <csignal>
#include <cstring>

namespace {

bool allow_cpuid(bool allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, long{allowed}) == 0; }

void answer_cpuid(int /*signal*/, siginfo_t* /*info*/, void* context) {
  constexpr unsigned kFeatureLeaf = 7, kAvx512Bits = 0xDC230000;
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  if (std::memcmp(std::bit_cast<const void*>(registers[REG_RIP]), "\x0F\xA2", 2) != 0) {
    std::signal(SIGSEGV, SIG_DFL);  // a real fault, which now happens again
    return;
  }
  const auto leaf = static_cast<unsigned>(registers[REG_RAX]), subleaf = static_cast<unsigned>(registers[REG_RCX]);
  unsigned a = 0, b = 0, c = 0, d = 0;
  allow_cpuid(true);
  __cpuid_count(leaf, subleaf, a, b, c, d);
  allow_cpuid(false);
  registers[REG_RAX] = a;
  registers[REG_RBX] = leaf == kFeatureLeaf && subleaf == 0 ? b & ~kAvx512Bits : b;
  registers[REG_RCX] = c;
  registers[REG_RDX] = d;
  registers[REG_RIP] += 2;
}

}  // namespace

/// Gives 0 if the CPU or the kernel cannot make CPUID fault.
extern "C" int hide_avx512() {
  struct sigaction action = {};
  action.sa_sigaction = answer_cpuid;
  action.sa_flags = SA_SIGINFO;
  return sigaction(SIGSEGV, &action, nullptr) == 0 && allow_cpuid(false);
}

#endif
