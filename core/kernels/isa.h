#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tract::kernels {

/// Instruction sets, from the narrowest. The baseline is SSSE3 on x86-64; on Arm it is NEON itself.
enum class Isa { Baseline, Neon, Avx2, Avx512 };

std::optional<Isa> parse_isa(std::string_view name);
std::string_view isa_name(Isa isa);

/// While it lives, this thread uses no instruction set wider than `limit`; without one, nothing changes. A plan opens
/// one from its options whenever it prepares or runs kernels, and `Threads` hands it on to its workers.
class IsaScope {
 public:
  explicit IsaScope(std::optional<Isa> limit);
  ~IsaScope();
  IsaScope(const IsaScope&) = delete;
  IsaScope& operator=(const IsaScope&) = delete;

 private:
  Isa outer_;
};

/// The widest instruction set that this CPU has and this thread's innermost `IsaScope` allows.
Isa current_isa();

/// The instruction sets that this CPU has kernels for, from the narrowest, whatever the limit.
std::vector<Isa> supported_isas();

/// Bytes of data cache that one core has.
struct CacheSizes {
  size_t l1;
  size_t l2;
};
CacheSizes cache_sizes();

/// While it lives, this thread treats denormal floats as zero, as TensorFlow does. `Threads` hands the mode on
/// to its workers.
class FlushDenormals {
 public:
  explicit FlushDenormals(bool flush = true);
  ~FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

  static bool active();

 private:
  uint64_t saved_;
  bool changed_;
};

}  // namespace tract::kernels
