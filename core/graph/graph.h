#pragma once

#include "core/graph/op.h"

namespace tract {

using NodeId = uint32_t;

/// One output of a node.
struct Outlet {
  NodeId node = 0;
  uint32_t port = 0;
  auto operator<=>(const Outlet&) const = default;
};
using Outlets = std::vector<Outlet>;

/// A node of the user's file.
struct Origin {
  std::string name;
  std::string op;
};
using Origins = std::vector<std::shared_ptr<const Origin>>;

struct Output {
  Fact fact;
  /// The user's tensors that this one equals: "conv", "split:1".
  std::vector<std::string> labels;
  /// One entry per edge.
  std::vector<NodeId> readers;
  /// How many of the graph's outputs it is.
  int fetches = 0;
};

struct Node {
  Node();
  Node(const Node&);
  Node(Node&&) noexcept;
  Node& operator=(const Node&);
  Node& operator=(Node&&) noexcept;
  ~Node();

  /// Null if the op is of another class.
  template <class T>
  const T* as() const {
    return op_as<T>(op.get());
  }

  /// Makes the error name this node as the user knows it, unless it names one already.
  void blame(Error& error) const;

  /// Not always unique.
  std::string name;
  /// Null once the node is removed.
  OpPtr op;
  Outlets inputs;
  std::vector<Output> outputs;
  /// The user's nodes whose work this one does.
  Origins origins;
};

/// An input or an output of a graph, under the name that it was asked by.
struct NamedOutlet {
  std::string name;
  Outlet outlet;
};

/// Adds nodes: to a graph, to a patch or to an import.
class Builder {
 public:
  virtual ~Builder() = default;
  virtual Outlets add_all(OpPtr op, Outlets inputs) = 0;
  virtual const Fact& fact(Outlet outlet) const = 0;

  /// Gives the first output.
  Outlet add(OpPtr op, Outlets inputs);
  Outlet constant(Tensor value);
  /// A scalar.
  Outlet constant(Type type, double value);
  /// A vector of i32, or of i64 if a value needs it.
  Outlet ints(const Ints& values);
};

/// Nodes joined by data edges, with no cycle. There are no control edges: impure nodes run in the order in which
/// they were added. References to nodes and facts last until a node is added.
class Graph {
 public:
  Graph();
  Graph(const Graph&);
  Graph(Graph&&) noexcept;
  Graph& operator=(const Graph&);
  Graph& operator=(Graph&&) noexcept;
  ~Graph();

  void reserve(size_t nodes) { nodes_.reserve(nodes); }
  /// Only a constant's facts are filled in. `GraphBuilder` also infers those of other nodes.
  NodeId add_node(std::string name, OpPtr op, Outlets inputs, Origins origins = {});
  /// Adds a Source and makes it the next input.
  Outlet add_input(std::string name, Fact fact);
  void add_output(std::string name, Outlet outlet);
  void set_outputs(std::vector<NamedOutlet> outputs);
  /// The Sources that this leaves out must have no readers.
  void set_inputs(std::vector<NamedOutlet> inputs);

  const std::vector<NamedOutlet>& inputs() const { return inputs_; }
  const std::vector<NamedOutlet>& outputs() const { return outputs_; }
  /// The impure nodes, in running order.
  const std::vector<NodeId>& sequence() const { return sequence_; }

  /// One more than the highest id. Removed nodes count until `compact`.
  size_t size() const { return nodes_.size(); }
  const Node& node(NodeId id) const { return nodes_[id]; }
  const Node& node(Outlet outlet) const { return nodes_[outlet.node]; }
  const Output& output(Outlet outlet) const { return nodes_[outlet.node].outputs[outlet.port]; }
  const Fact& fact(Outlet outlet) const { return output(outlet).fact; }
  Fact& mutable_fact(Outlet outlet) { return nodes_[outlet.node].outputs[outlet.port].fact; }
  Facts input_facts(NodeId id) const;
  Facts output_facts(NodeId id) const;
  /// What follows for a node's outputs from its inputs alone.
  Facts infer_outputs(NodeId id) const;
  /// Of the graph's own inputs.
  Facts input_facts() const;
  /// The number of edges and graph outputs that use it.
  size_t uses(Outlet outlet) const { return output(outlet).readers.size() + output(outlet).fetches; }

  /// The inputs, then all that effects and outputs need, each after what it reads.
  std::vector<NodeId> order() const;

  void add_label(Outlet outlet, std::string label);
  /// For an op with the same inputs and outputs.
  void set_op(NodeId id, OpPtr op);
  void set_input(NodeId id, size_t slot, Outlet outlet);
  /// Drops every node that is not in `order()`, and numbers the rest in that order.
  void compact();

 private:
  friend class Patch;
  NodeId append(Node node);
  Output& mutable_output(Outlet outlet) { return nodes_[outlet.node].outputs[outlet.port]; }
  void drop_reader(Outlet outlet, NodeId reader);

  std::vector<Node> nodes_;
  std::vector<NamedOutlet> inputs_, outputs_;
  std::vector<NodeId> sequence_;
  /// Whether nothing has changed the order since `compact`.
  bool is_compact_ = false;
};

/// Adds nodes to a graph and infers their facts at once.
class GraphBuilder : public Builder {
 public:
  explicit GraphBuilder(Graph& graph) : graph_(graph) {}
  Outlets add_all(OpPtr op, Outlets inputs) override;
  const Fact& fact(Outlet outlet) const override { return graph_.fact(outlet); }

  /// For the nodes to come. Without a name, one is made from the op's.
  std::string name;
  Origins origins;

 private:
  Graph& graph_;
};

}  // namespace tract
