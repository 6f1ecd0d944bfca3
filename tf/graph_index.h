#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tf/schema_fwd.h"

namespace tract::tf {

/// An output of a node of a GraphDef.
struct TensorId {
  uint32_t node = 0;
  uint32_t port = 0;
  auto operator<=>(const TensorId&) const = default;
};

/// "node" for port 0, and otherwise "node:port".
std::string tensor_name(std::string_view node, uint32_t port);

/// The edges of a GraphDef, by position. The GraphDef must outlive it.
class GraphIndex {
 public:
  struct Entry {
    const pb::NodeDef* def = nullptr;
    std::string_view name, op;
    std::vector<TensorId> inputs;
    std::vector<uint32_t> control_inputs;
    /// One more than the highest port that is read.
    uint32_t ports_read = 0;
    bool is_awaited = false;
  };

  /// A duplicate name, a dangling input or a cycle outside a loop is an Error.
  explicit GraphIndex(const pb::GraphDef& graph);

  size_t size() const { return entries_.size(); }
  const Entry& operator[](uint32_t node) const { return entries_[node]; }
  /// Each node comes after those that it reads, a loop's back edges aside, and otherwise as in the file.
  const std::vector<uint32_t>& order() const { return order_; }

  /// By "node" or "node:port". The port is not checked.
  std::optional<TensorId> find(std::string_view name) const;
  std::string name_of(TensorId tensor) const { return tensor_name(entries_[tensor.node].name, tensor.port); }
  std::vector<std::string> names() const;

 private:
  void link(Entry& entry);
  void sort();

  std::vector<Entry> entries_;
  std::unordered_map<std::string_view, uint32_t> by_name_;
  std::vector<uint32_t> order_;
};

}  // namespace tract::tf
