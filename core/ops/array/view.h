#pragma once

#include "core/graph/op.h"

namespace tract::ops {

/// An op whose output is its first input's elements, in order.
class View : public Op {
 public:
  bool is_view() const final { return true; }
  bool moves(size_t input, size_t /*input_count*/) const final { return input == 0; }
};

class Identity : public View {
 public:
  std::string name() const override { return "Identity"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  bool settles_at_once() const override { return true; }
};

/// An identity that requires a partial type and shape.
class Ensure : public View {
 public:
  explicit Ensure(Fact fact) : fact(std::move(fact)) {}
  std::string name() const override { return "Ensure"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;

  const Fact fact;
};

/// (x, shape), in which one dim may be -1.
class Reshape : public View {
 public:
  std::string name() const override { return "Reshape"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  bool settles_at_once() const override { return true; }
};

/// (x, axis).
class ExpandDims : public View {
 public:
  std::string name() const override { return "ExpandDims"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  bool settles_at_once() const override { return true; }
};

class Squeeze : public View {
 public:
  explicit Squeeze(Ints axes) : axes(std::move(axes)) {}
  std::string name() const override { return "Squeeze"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  bool settles_at_once() const override { return true; }

  /// Empty for every axis of size 1.
  const Ints axes;
};

/// (default): an optional input that is not fed. It gives its default, but nothing may rely on that, since the
/// graph will be written out and fed later.
class OptionalInput : public View {
 public:
  explicit OptionalInput(Fact declared) : declared(std::move(declared)) {}
  std::string name() const override { return "OptionalInput"; }
  Purity purity() const override { return Purity::Varying; }
  void rules(Solver& s, Ports in, Ports out) const override;

  const Fact declared;
};

}  // namespace tract::ops
