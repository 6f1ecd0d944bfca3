#include "core/model/file_graph.h"

#include <charconv>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace tract {

std::string tensor_name(std::string_view node, uint32_t port) {
  return port == 0 ? std::string(node) : fmt::format("{}:{}", node, port);
}

FileGraph::~FileGraph() = default;

std::optional<TensorId> FileGraph::find(std::string_view name) const {
  uint32_t port = 0;
  if (const size_t colon = name.find_last_not_of("0123456789"); colon != std::string_view::npos && name[colon] == ':') {
    const auto [end, error] = std::from_chars(name.data() + colon + 1, name.data() + name.size(), port);
    const bool has_port = error == std::errc{} && end == name.data() + name.size() && port < kMaxPorts;
    name = name.substr(0, has_port ? colon : name.size());
    port *= has_port;
  }
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::nullopt : std::optional(TensorId{found->second, port});
}

std::vector<std::string> FileGraph::names() const {
  std::vector<std::string> names;
  for (uint32_t node = 0; node < size(); ++node) names.emplace_back((*this)[node].name);
  return names;
}

}  // namespace tract
