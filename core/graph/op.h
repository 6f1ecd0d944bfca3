#pragma once

#include <memory>
#include <string>
#include <typeinfo>
#include <utility>
#include <vector>

#include "core/facts/solver.h"
#include "core/graph/attribute.h"

namespace tract {

class Graph;
class Kernel;
class Op;
struct Preparation;

using OpPtr = std::shared_ptr<const Op>;
using Bodies = std::vector<std::shared_ptr<const Graph>>;

/// For each axis of one input, the axis of the outputs that it becomes, or `kMixed`. An axis becomes another if each
/// slice of the outputs along that one depends only on the same slice of the inputs, and is what the op gives for it.
using AxisMap = std::vector<int>;
/// In an `AxisMap`: the op reduces, reorders or resizes that axis, or reads across it.
constexpr int kMixed = -1;

enum class Purity {
  /// The outputs depend on the inputs alone, so the op can be folded, or merged with an equal one.
  Pure,
  /// It reads state or draws numbers. It keeps its place among the other impure ops, and goes if nothing reads it.
  Varying,
  /// It runs even if nothing reads it.
  Effect,
};

/// An operator: immutable, and shared between graphs. Axes and sizes are inputs, whose facts hold their values.
class Op {
 public:
  virtual ~Op();

  virtual std::string name() const = 0;
  /// Every setting that the name does not tell. Listings show them, and two pure ops of one class with equal names and
  /// attributes are merged as common subexpressions.
  virtual Attributes attributes() const;
  virtual size_t output_count() const { return 1; }
  virtual Purity purity() const { return Purity::Pure; }

  /// All the type and shape logic, input checks included. They are also run on real tensors before `eval`.
  virtual void rules(Solver& s, Ports in, Ports out) const = 0;
  /// Whether one run of the rules learns everything when the inputs have fixed shapes. This saves the second run,
  /// which would only confirm it.
  virtual bool settles_at_once() const { return false; }

  /// Plain evaluation. Each output whose shape the rules settle arrives allocated, with its elements unset; any
  /// other arrives empty. Either may be replaced. Values that the rules did not need are not checked yet.
  virtual void eval(const Tensors& in, Tensors& out) const;

  /// A fast path for inputs of fixed shapes, or null for `eval`. See kernel.h.
  virtual std::unique_ptr<Kernel> prepare(const Preparation& preparation) const;
  /// False for an op that runs only through `prepare`: one with state or bodies, or a lowered one. It is not folded.
  virtual bool has_eval() const { return true; }

  /// Whether the only output is the first input's elements, in order. Such an op costs nothing and has no `eval`.
  virtual bool is_view() const { return false; }
  /// Whether the elements of that input are only copied to the outputs. Symbolic values then flow through.
  virtual bool moves(size_t input, size_t /*input_count*/) const { return is_view() && input == 0; }
  /// Whether each element of the only output is a function of the inputs' elements at its place, after broadcasting.
  virtual bool is_elementwise() const { return false; }
  /// Whether the only output is the first input with a part changed. `eval` must then be right, and touch only that
  /// part, if the two are one tensor.
  virtual bool updates_first_input() const { return false; }
  /// Where the axes of that input go, or an empty map if the op does not say. All ranks are known. The default is
  /// right for an element-wise op. Streams and rewrites rely on it; see axis_map.h.
  virtual AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const;
  /// For an input in which the op refuses some values: one that it accepts. A stream puts it in padding frames.
  virtual std::optional<double> harmless_value(size_t input, const Facts& in) const;

  virtual Dim multiply_adds(const Facts& in, const Facts& out) const;
  /// The constants that the op has absorbed, such as a convolution's weights.
  virtual Tensors parameters() const;

  /// The graphs that the op holds. Passes rewrite each and put them back with `with_bodies`.
  virtual Bodies bodies() const;
  virtual OpPtr with_bodies(Bodies bodies) const;

  /// For an op that holds symbolic dims: itself with those symbols bound. Null for any other.
  virtual OpPtr bind(const Bindings& bindings) const;
};

/// Null unless the op is of that very class.
template <class T>
const T* op_as(const Op* op) {
  // By address: rewrites ask this very often, and comparing type_info itself compares names.
  return op && &typeid(*op) == &typeid(T) ? static_cast<const T*>(op) : nullptr;
}

template <class T, class... Args>
OpPtr make_op(Args&&... args) {
  // Not make_shared, which would compile a control block per op class and per file.
  const Op* op = new T(std::forward<Args>(args)...);
  return OpPtr(op);
}

}  // namespace tract
