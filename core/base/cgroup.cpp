#include "core/base/cgroup.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <vector>

namespace tract {
namespace {

bool lists(const std::string& names, const std::string& name) {
  return ("," + names + ",").find("," + name + ",") != std::string::npos;
}

/// The mount table writes a space or a backslash as a backslash and three octal digits.
std::string unescaped(std::string path) {
  for (size_t at = 0; (at = path.find('\\', at)) != std::string::npos && at + 3 < path.size(); ++at) {
    path.replace(at, 4, 1, char((path[at + 1] - '0') * 64 + (path[at + 2] - '0') * 8 + (path[at + 3] - '0')));
  }
  return path;
}

struct Group {
  std::string path;
  bool is_version_1 = false;
};

/// A controller that no hierarchy of version 1 holds belongs to the one of version 2.
Group own_group(const std::string& root, const std::string& controller) {
  Group unified;
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    if (lists(controllers, controller)) return {path, true};
    if (controllers.empty()) unified.path = path;
  }
  return unified;
}

/// The folders of the process's group and of those ancestors that are mounted.
std::vector<std::string> group_folders(const std::string& root, const std::string& controller) {
  const Group group = own_group(root, controller);
  std::vector<std::string> folders;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const size_t separator = line.find(group.is_version_1 ? " - cgroup " : " - cgroup2 ");
    if (separator == std::string::npos) continue;
    if (group.is_version_1 && !lists(line.substr(line.rfind(' ') + 1), controller)) continue;
    std::string skipped, top, mount_point;
    std::istringstream(line) >> skipped >> skipped >> skipped >> top >> mount_point;
    // A container often has only its own part of the hierarchy mounted.
    top = top == "/" ? "" : unescaped(top);
    if (!(group.path + "/").starts_with(top + "/")) continue;
    const std::string mounted = root + unescaped(mount_point);
    std::string below = group.path == "/" ? "" : group.path.substr(top.size());
    for (; !below.empty(); below.resize(below.rfind('/'))) folders.push_back(mounted + below);
    folders.push_back(mounted);
  }
  return folders;
}

}  // namespace

// No limit is written as "max" or as -1.

std::optional<size_t> cgroup_memory_limit(const std::string& root) {
  std::optional<size_t> least;
  for (const std::string& folder : group_folders(root, "memory")) {
    for (const char* name : {"/memory.max", "/memory.limit_in_bytes"}) {
      if (size_t bytes = 0; std::ifstream(folder + name) >> bytes) least = std::min(least.value_or(bytes), bytes);
    }
  }
  return least;
}

std::optional<size_t> cgroup_cpu_limit(const std::string& root) {
  std::optional<size_t> least;
  for (const std::string& folder : group_folders(root, "cpu")) {
    int64_t quota = 0, period = 0;
    if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
      std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
      if (quota > 0) std::ifstream(folder + "/cpu.cfs_period_us") >> period;
    }
    if (quota <= 0 || period <= 0) continue;
    const auto cores = size_t((quota - 1) / period + 1);
    least = std::min(least.value_or(cores), cores);
  }
  return least;
}

}  // namespace tract
