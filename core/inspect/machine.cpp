#include "core/inspect/machine.h"

#include <cstdlib>
#include <fstream>

namespace tract {
namespace {

// From the first line of the form "key: value"; empty if there is none.
std::string field(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const size_t value = line.find_first_not_of(" \t:", key.size());
    if (line.starts_with(key) && value != std::string::npos) return line.substr(value);
  }
  return {};
}

}  // namespace

std::string cpu_name() {
  constexpr const char* kPath = "/proc/cpuinfo";
  if (std::string name = field(kPath, "model name"); !name.empty()) return name;
  const std::string part = field(kPath, "CPU part");
  return part.empty() ? "unknown" : "Arm implementer " + field(kPath, "CPU implementer") + " part " + part;
}

// Not getrusage, whose peak includes that of the program that started this one.
double peak_rss_mib() { return std::atof(field("/proc/self/status", "VmHWM").c_str()) / 1024; }

}  // namespace tract
