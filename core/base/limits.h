#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

namespace tract {

inline constexpr int kMaxRank = 16;
inline constexpr size_t kMaxNodes = 10'000'000;
inline constexpr size_t kMaxPorts = 1 << 20;
/// Of functions, branches and loops inside one another.
inline constexpr int kMaxNesting = 64;

inline constexpr size_t kMaxModelFileBytes = INT32_MAX;

/// A bound on the bytes that tensors hold at once. Copies share one count, so several models can be under one budget.
class MemoryBudget {
 public:
  /// No budget of its own. The bound is then the least of physical memory, the cgroup limit and the address-space
  /// limit, and all the tensors of the process count.
  MemoryBudget() = default;
  explicit MemoryBudget(size_t bytes);

  explicit operator bool() const { return account_ != nullptr; }
  size_t limit() const;
  size_t in_use() const;

 private:
  friend class MemoryClaim;
  struct Account;
  std::shared_ptr<Account> account_;
};

/// What a model may use. Past a limit is an Error.
struct Limits {
  MemoryBudget memory;
  /// Of a while loop, together with those nested in it. A million by default.
  std::optional<int64_t> loop_iterations;
};

// The rest of this file goes by the limits in force. See option_scope.h.

int64_t iteration_limit();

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
  MemoryBudget budget_;
  size_t bytes_ = 0;
};

}  // namespace tract
