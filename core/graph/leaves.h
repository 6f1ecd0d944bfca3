#pragma once

#include "core/graph/op.h"

namespace tract {

/// An input of the graph. What is known of it is its outlet's fact, and its value comes from the run's state.
class Source : public Op {
 public:
  std::string name() const override { return "Source"; }
  void rules(Solver& s, Ports in, Ports out) const override;
};

class Const : public Op {
 public:
  explicit Const(Tensor value) : value(std::move(value)) {}
  std::string name() const override { return "Const"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;
  Tensors parameters() const override;

  const Tensor value;
};

/// A small integer tensor over the inputs' symbols. It becomes a Const when a plan binds them.
class SymbolicConst : public Op {
 public:
  SymbolicConst(Type type, Shape shape, Dims elements);
  std::string name() const override { return "SymbolicConst"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;
  OpPtr bind(const Bindings& bindings) const override;

  const Type type;
  const Shape shape;
  const Dims elements;
};

/// A node that tract cannot run. It can be shown and exported; only planning refuses it.
class Opaque : public Op {
 public:
  Opaque(std::string op, std::string reason, size_t outputs, Purity purity);
  std::string name() const override { return op; }
  size_t output_count() const override { return outputs_; }
  Purity purity() const override { return purity_; }
  void rules(Solver& s, Ports in, Ports out) const override;

  const std::string op;
  /// Empty if the op itself is unknown; otherwise what is wrong with this use of it.
  const std::string reason;

 private:
  size_t outputs_;
  Purity purity_;
};

}  // namespace tract
