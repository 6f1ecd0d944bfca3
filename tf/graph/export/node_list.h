#pragma once

#include "tf/graph/export/exporter.h"

namespace tract::tf {

/// The TensorFlow nodes of a graph or a function, before they are named and encoded.
class NodeList {
 public:
  /// The op of the nodes that stand for a function's arguments.
  static constexpr std::string_view kArgument = "_Arg";

  /// Who keeps a name that two nodes want: the later claim wins.
  enum class Claim {
    /// A generated name. It is changed if another node has it, here or in the old file.
    Helper,
    /// The user's name for that very value.
    Label,
    /// Of a node that is passed through.
    Pinned,
    /// Of an input or an output.
    Interface,
  };

  struct Entry {
    std::string op;
    Wires inputs;
    /// Control inputs.
    std::vector<uint32_t> after;
    AttrList attrs;
    /// Of a Const.
    Tensor value;
    /// One per output.
    DataTypes types;
    std::string name;
    Claim claim = Claim::Helper;
    bool is_needed = false;
  };

  /// Fills in the attributes that follow from the inputs. Where a type is unknown, `original` may have it.
  uint32_t add(std::string_view op, Wires inputs, AttrList attrs, const pb::NodeDef* original = nullptr);
  /// Equal constants are one node.
  uint32_t constant(Tensor value);
  Wires outputs(uint32_t node) const;
  DataType type(Wire wire) const { return entries[wire.node].types[wire.port]; }

  /// Marks a node, and all that it reads or waits for.
  void need(uint32_t node);
  /// Makes the names of the needed nodes valid and unique. Helpers also avoid those that `is_taken`.
  void settle_names(FunctionRef<bool(const std::string&)> is_taken);

  /// "node:output:index", as a function refers to a tensor.
  std::string name_in_function(Wire wire) const;

  std::vector<Entry> entries;

 private:
  std::unordered_multimap<size_t, uint32_t> constants_by_hash_;
};

/// With each character that TensorFlow refuses in a node's name replaced.
std::string valid_node_name(std::string name);

}  // namespace tract::tf
