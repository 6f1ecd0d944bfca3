#pragma once

// The limits of the process's own control group and of its ancestors, in version 1 or 2.
// `root` is put before every path, so that a test can supply the files.

#include <cstddef>
#include <optional>
#include <string>

namespace tract {

/// In bytes.
std::optional<size_t> cgroup_memory_limit(const std::string& root = "");

/// In cores, rounded up.
std::optional<size_t> cgroup_cpu_limit(const std::string& root = "");

}  // namespace tract
