#pragma once

#include "core/ops/build.h"
#include "core/passes/pass.h"

// What the declutter rewrites share.
namespace tract::declutter {

using Result = std::optional<Patch>;

/// A tensor of a graph, for reading patterns upstream: `y.is(Mul) && y[0].is(Sigmoid)`.
class Value {
 public:
  Value(const Graph& graph, Outlet outlet) : graph_(&graph), outlet_(outlet) {}
  /// The node's first output.
  explicit Value(const Match& match) : Value(match.graph, match.output()) {}

  operator Outlet() const { return outlet_; }
  bool operator==(const Value&) const = default;

  const Graph& graph() const { return *graph_; }
  const Node& node() const { return graph_->node(outlet_); }
  const Fact& fact() const { return graph_->fact(outlet_); }
  /// An input of the node that makes it.
  Value operator[](size_t slot) const { return {*graph_, node().inputs[slot]}; }

  template <class T>
  const T* as() const {
    return node().as<T>();
  }
  bool is(ops::UnaryFn fn) const;
  bool is(ops::BinaryFn fn) const;
  /// Made by a Reshape, an ExpandDims or a Squeeze.
  bool is_reshaped() const;
  /// Made by an op that works on each element alone, with broadcasting.
  bool is_elementwise() const;
  /// Of f32 or f64. Narrower floats round too much at each step for their arithmetic to be reordered.
  bool is_precise() const;

  /// Whether it has one use, so that it goes when its reader does.
  bool has_one_use() const { return graph_->uses(outlet_) == 1; }
  /// The first output of its reader, if it has one use.
  std::optional<Value> reader() const;

  /// The value of a real or boolean constant whose elements are all the same.
  std::optional<double> uniform() const;

 private:
  const Graph* graph_;
  Outlet outlet_;
};

/// Made by a convolution or a matrix product.
bool is_product(Value y);

/// Whether broadcasting `x` against `operand` is sure to keep its shape.
bool fits_in(const Fact& operand, const Fact& x);
/// Whether all axes but the last have size 1.
bool is_per_channel(const Fact& operand);
bool have_same_shape(const Fact& a, const Fact& b);

/// The operands of a Binary, where one is a constant that fits in the other.
struct WithConstant {
  Value x, constant;
  bool is_constant_first;
};
std::optional<WithConstant> with_constant(Value y);
/// `x`, where `y` is `fn(x, scalar)`. The operands of a commutative function may come in either order.
std::optional<Value> operand_beside(Value y, ops::BinaryFn fn, double scalar);
/// A Maximum or a Minimum is not, where a reader could tell which of -0 and 0 it takes.
bool is_commutative(Value y);

/// Whether one of the next few values, along a chain of single readers that `passes` accepts, is a `goal`.
bool leads_to(Value from, bool (*goal)(Value), bool (*passes)(Value));

/// The shapes of a tensor and of the one that `steps` reshapes in a row make of it, which is `view`. A dim that only
/// a run can tell gets a made-up symbol, so that it can be followed through.
std::optional<std::pair<Dims, Dims>> traced_shapes(Value view, int steps = 1);

/// Whether the dims are known, and their symbols can be read off the graph's inputs.
bool follow_from_inputs(const Graph& graph, const Dims& dims);
/// `x` in that shape, by the plainest op that does it. Nothing if too little of the shape is known.
std::optional<Outlet> reshaped(Builder& b, const Graph& graph, Outlet x, const Dims& shape);
/// Completes a patch in which `x`, given the shape of the matched node's output, replaces that output.
Result replace_reshaped(const Match& match, Patch& patch, Outlet x);

/// The op of an element-wise node, without what it assumed of its operands' shapes.
OpPtr broadcasting_op(const Node& node);
/// The constant order of a Transpose, with no negative axis.
std::optional<Ints> transpose_order(Value y);

}  // namespace tract::declutter
