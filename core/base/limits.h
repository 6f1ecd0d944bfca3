#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tract {

inline constexpr int kMaxRank = 16;
inline constexpr size_t kMaxNodes = 10'000'000;
inline constexpr size_t kMaxPorts = 1 << 20;
/// Of functions, branches and loops inside one another.
inline constexpr int kMaxNesting = 64;

/// What a new session allows a while loop, together with those nested in it. A million by default.
int64_t iteration_limit();
void set_iteration_limit(int64_t iterations);

/// What this process's tensors may hold at once. By default, the least of physical memory, the cgroup limit and
/// the address-space limit.
size_t memory_limit();
void set_memory_limit(size_t bytes);

bool fits_in_memory(size_t bytes);
/// Refuses `what` if that many more bytes would pass the limit.
void require_memory(size_t bytes, std::string_view what);

/// Counts bytes against the limit for as long as it lives.
class MemoryClaim {
 public:
  MemoryClaim(size_t bytes, std::string_view what);
  MemoryClaim(const MemoryClaim&) = delete;
  MemoryClaim& operator=(const MemoryClaim&) = delete;
  ~MemoryClaim();

  void grow(size_t bytes, std::string_view what);

 private:
  size_t bytes_;
};

}  // namespace tract
