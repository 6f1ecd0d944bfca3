#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tract {

/// An output of one of a file's own nodes.
struct TensorId {
  static constexpr int32_t kWhole = -1;

  TensorId whole() const { return {node, port}; }

  uint32_t node = 0;
  uint32_t port = 0;
  /// A tensor in a loop has a value for each time that its node runs. This picks one of them, counting from 0.
  int32_t iteration = kWhole;
  auto operator<=>(const TensorId&) const = default;
};

/// "node" for port 0, and otherwise "node:port".
std::string tensor_name(std::string_view node, uint32_t port);

/// "node:port#iteration", taken apart.
struct TensorName {
  explicit TensorName(std::string_view text);

  std::string_view node;
  uint32_t port = 0;
  int32_t iteration = TensorId::kWhole;
};

/// What a node is for, so that no code outside a format tests the format's op names.
enum class NodeRole : uint8_t {
  Operation,
  Input,
  /// An input with a default value.
  OptionalInput,
  /// These turn the bytes of a file into numbers. A sound decoder's second output is the sample rate.
  PictureDecoder,
  SoundDecoder,
  BytesDecoder,
  /// Takes serialised records apart into features.
  RecordParser,
};

/// A node as its file has it. A format may derive from this to keep more.
struct FileNode {
  bool is_input() const { return role == NodeRole::Input || role == NodeRole::OptionalInput; }

  std::string_view name, op;
  NodeRole role = NodeRole::Operation;
  /// For an inlined call, these are its function's results, which it only passes on.
  std::vector<TensorId> inputs;
  /// Nodes that run first, though none of their outputs is read.
  std::vector<uint32_t> control_inputs;
  /// One more than the highest port that is read.
  uint32_t ports_read = 0;
  bool is_in_function = false;
  bool is_inlined_call = false;
  /// Of an inlined call: the inputs that the file gives it.
  std::vector<TensorId> arguments;
  /// Of a node in a function of a branch or a loop: the node that holds that function.
  std::optional<uint32_t> holder;
  /// Of such a node too: its name in listings, which the holder's functions may share. `name` then tells them apart.
  std::string_view listed_name;
  /// Where a format names tensors and not nodes: the name of each output. An empty one goes by "node:port".
  std::vector<std::string_view> port_names;
  /// Nodes that run whenever this one does, perhaps after it: those that update the state which it reads.
  std::vector<uint32_t> state_writers;
};

/// A file's own nodes, by position and by name.
class FileGraph {
 public:
  virtual ~FileGraph();

  virtual size_t size() const = 0;
  virtual const FileNode& operator[](uint32_t node) const = 0;

  /// The nodes that have a holder are numbered from `size()` up to this. No cut includes them.
  virtual size_t size_with_bodies() const { return size(); }
  /// The node itself, if it has no holder.
  uint32_t outermost_holder(uint32_t node) const;
  /// For a tensor in a loop or under a holder: one outside, which is computed by running that loop or holder.
  virtual std::optional<TensorId> enclosing_result(TensorId /*tensor*/) const { return std::nullopt; }

  /// By "node", a port's own name or "node:port", among the nodes with no holder. The port is not checked.
  std::optional<TensorId> find(std::string_view name) const;
  /// Among all nodes, and also by "node:port#iteration".
  std::optional<TensorId> find_anywhere(std::string_view name) const;
  std::string name_of(TensorId tensor) const;
  std::vector<std::string> names() const;

 protected:
  virtual std::optional<uint32_t> find_in_bodies(std::string_view /*node*/) const { return std::nullopt; }

  /// The format enters each node here as it reads it.
  std::unordered_map<std::string_view, uint32_t> by_name_;
  /// And here each of its `port_names` but the first, which is the node's.
  std::unordered_map<std::string_view, TensorId> by_port_name_;
};

}  // namespace tract
