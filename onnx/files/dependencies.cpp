#include "onnx/files/dependencies.h"

#include <unordered_map>
#include <unordered_set>

#include "core/base/error.h"
#include "proto/onnx.pb.h"

namespace tract::onnx {
namespace {

std::unordered_set<std::string_view> names_defined_in(const pb::GraphProto& graph) {
  std::unordered_set<std::string_view> names;
  for (const auto& input : graph.input()) names.insert(input.name());
  for (const auto& weights : graph.initializer()) names.insert(weights.name());
  for (const auto& weights : graph.sparse_initializer()) names.insert(weights.values().name());
  for (const auto& node : graph.node()) names.insert(node.output().begin(), node.output().end());
  return names;
}

}  // namespace

Names captured_names(const pb::NodeProto& node) {
  Names captured;
  std::unordered_set<std::string_view> seen;
  for (const pb::AttributeProto& attribute : node.attribute()) {
    if (!attribute.has_g()) continue;
    const std::unordered_set<std::string_view> own = names_defined_in(attribute.g());
    const auto note = [&](std::string_view name) {
      if (!own.contains(name) && seen.insert(name).second) captured.push_back(name);
    };
    for (const pb::NodeProto& inner : attribute.g().node()) {
      for (const std::string_view name : names_read(inner)) note(name);
    }
    for (const auto& output : attribute.g().output()) note(output.name());
  }
  return captured;
}

Names names_read(const pb::NodeProto& node) {
  Names names(node.input().begin(), node.input().end());
  std::erase(names, "");
  for (const std::string_view name : captured_names(node)) names.push_back(name);
  return names;
}

std::vector<const pb::NodeProto*> running_order(std::span<const pb::NodeProto* const> nodes) {
  std::unordered_map<std::string_view, size_t> makers;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i]->output()) makers.emplace(name, i);
  }
  enum class Status : uint8_t { Unseen, Waiting, Placed };
  std::vector<Status> status(nodes.size());
  std::vector<const pb::NodeProto*> order;
  std::vector<std::pair<size_t, Names>> path;
  const auto enter = [&](size_t node) {
    status[node] = Status::Waiting;
    path.emplace_back(node, names_read(*nodes[node]));
  };
  for (size_t first = 0; first < nodes.size(); ++first) {
    if (status[first] == Status::Unseen) enter(first);
    while (!path.empty()) {
      auto& [node, unchecked] = path.back();
      if (unchecked.empty()) {
        status[node] = Status::Placed;
        order.push_back(nodes[node]);
        path.pop_back();
        continue;
      }
      const auto maker = makers.find(unchecked.back());
      unchecked.pop_back();
      if (maker == makers.end()) continue;
      if (status[maker->second] == Status::Waiting) fail("its graph has a cycle through '{}'", maker->first);
      if (status[maker->second] == Status::Unseen) enter(maker->second);
    }
  }
  return order;
}

}  // namespace tract::onnx
