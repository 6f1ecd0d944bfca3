#include "core/base/limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "core/base/cgroup.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace tract {
namespace {

std::atomic<int64_t> max_iterations = 1'000'000;

std::atomic<size_t> chosen_limit = 0;
std::atomic<size_t> claimed = 0;

size_t machine_limit() {
  size_t limit = size_t(sysconf(_SC_PHYS_PAGES)) * size_t(sysconf(_SC_PAGE_SIZE));
  limit = std::min(limit, cgroup_memory_limit().value_or(limit));
  if (rlimit address_space{}; getrlimit(RLIMIT_AS, &address_space) == 0) {
    limit = std::min<size_t>(limit, address_space.rlim_cur);
  }
  return limit;
}

}  // namespace

int64_t iteration_limit() { return max_iterations; }

void set_iteration_limit(int64_t iterations) { max_iterations = iterations; }

size_t memory_limit() {
  if (const size_t limit = chosen_limit) return limit;
  static const size_t limit = machine_limit();
  return limit;
}

void set_memory_limit(size_t bytes) { chosen_limit = bytes; }

bool fits_in_memory(size_t bytes) {
  // Any machine that runs the program has this much, which spares a small model the reading of the limits.
  constexpr size_t kSurelyThere = 8 << 20;
  const size_t in_use = claimed;
  const auto fits_in = [&](size_t limit) { return bytes <= limit && in_use <= limit - bytes; };
  return (chosen_limit == 0 && fits_in(kSurelyThere)) || fits_in(memory_limit());
}

void require_memory(size_t bytes, std::string_view what) {
  if (fits_in_memory(bytes)) return;
  fail_with_hint(
      fmt::format("{} needs {} of memory, and the limit is {} with {} in use", what, describe_bytes(double(bytes)),
                  describe_bytes(double(memory_limit())), describe_bytes(double(claimed))),
      "use smaller inputs, or raise --max-memory if the machine has more");
}

MemoryClaim::MemoryClaim(size_t bytes, std::string_view what) : bytes_(0) { grow(bytes, what); }

void MemoryClaim::grow(size_t bytes, std::string_view what) {
  require_memory(bytes, what);
  claimed += bytes;
  bytes_ += bytes;
}

MemoryClaim::~MemoryClaim() { claimed -= bytes_; }

}  // namespace tract
