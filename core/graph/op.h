#pragma once

#include <memory>
#include <string>
#include <typeinfo>
#include <utility>
#include <vector>

#include "core/facts/solver.h"

namespace tract {

class Graph;
class Kernel;
class Op;
struct Preparation;

using OpPtr = std::shared_ptr<const Op>;
using Bodies = std::vector<std::shared_ptr<const Graph>>;
using Attributes = std::vector<std::pair<std::string, std::string>>;

enum class Purity {
  /// The outputs depend on the inputs alone, so the op can be folded or merged with its twin.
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
  /// For display, and to find twins: two pure ops of one class with equal names and attributes must be equivalent.
  virtual Attributes attributes() const;
  virtual size_t output_count() const { return 1; }
  virtual Purity purity() const { return Purity::Pure; }

  /// All the type and shape logic, input checks included. They are also run on real tensors before `eval`.
  virtual void rules(Solver& s, Ports in, Ports out) const = 0;
  /// Whether one run of the rules does all their work when they start from inputs of fixed shapes. It spares the run
  /// that would find so.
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
  virtual bool moves(size_t /*input*/, size_t /*input_count*/) const { return is_view(); }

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
