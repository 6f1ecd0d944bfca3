#include "core/model/file_graph.h"

#include <charconv>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace tract {
namespace {

// Takes `mark` and a number below `limit` off the end of a name.
std::optional<uint32_t> take_number(std::string_view& name, char mark, size_t limit) {
  const size_t at = name.find_last_not_of("0123456789");
  if (at == std::string_view::npos || name[at] != mark) return std::nullopt;
  uint32_t number = 0;
  if (std::from_chars(name.data() + at + 1, name.data() + name.size(), number).ec != std::errc{} || number >= limit)
    return std::nullopt;
  name = name.substr(0, at);
  return number;
}

}  // namespace

TensorName::TensorName(std::string_view text) {
  if (const std::optional<uint32_t> number = take_number(text, '#', INT32_MAX)) iteration = int32_t(*number);
  port = take_number(text, ':', kMaxPorts).value_or(0);
  node = text;
}

std::string tensor_name(std::string_view node, uint32_t port) {
  return port == 0 ? std::string(node) : fmt::format("{}:{}", node, port);
}

FileGraph::~FileGraph() = default;

uint32_t FileGraph::outermost_holder(uint32_t node) const {
  while (const std::optional<uint32_t> holder = (*this)[node].holder) node = *holder;
  return node;
}

std::optional<TensorId> FileGraph::find(std::string_view name) const {
  if (const auto whole = by_name_.find(name); whole != by_name_.end()) return TensorId{whole->second};
  if (const auto named = by_port_name_.find(name); named != by_port_name_.end()) return named->second;
  const uint32_t port = take_number(name, ':', kMaxPorts).value_or(0);
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::nullopt : std::optional(TensorId{found->second, port});
}

std::optional<TensorId> FileGraph::find_anywhere(std::string_view name) const {
  if (const std::optional<TensorId> id = find(name)) return id;
  const TensorName parts(name);
  const auto own = by_name_.find(parts.node);
  const std::optional<uint32_t> node = own == by_name_.end() ? find_in_bodies(parts.node) : own->second;
  return node ? std::optional(TensorId{*node, parts.port, parts.iteration}) : std::nullopt;
}

std::string FileGraph::name_of(TensorId tensor) const {
  const FileNode& node = (*this)[tensor.node];
  const bool is_named = tensor.port < node.port_names.size() && !node.port_names[tensor.port].empty();
  const std::string name = is_named ? std::string(node.port_names[tensor.port]) : tensor_name(node.name, tensor.port);
  return tensor.iteration == TensorId::kWhole ? name : fmt::format("{}#{}", name, tensor.iteration);
}

std::vector<std::string> FileGraph::names() const {
  std::vector<std::string> names;
  for (uint32_t node = 0; node < size_with_bodies(); ++node) names.emplace_back((*this)[node].name);
  for (const auto& [name, tensor] : by_port_name_) names.emplace_back(name);
  return names;
}

}  // namespace tract
