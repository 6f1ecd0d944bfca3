#pragma once

#include "core/graph/op.h"

// Ops whose output is their first input's elements, in order. See `Op::is_view`.
namespace tract::ops {

class Identity : public Op {
 public:
  std::string name() const override { return "Identity"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  bool is_view() const override { return true; }
  bool settles_at_once() const override { return true; }
};

/// An identity that requires a partial type and shape.
class Ensure : public Op {
 public:
  explicit Ensure(Fact fact) : fact(std::move(fact)) {}
  std::string name() const override { return "Ensure"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  bool is_view() const override { return true; }

  const Fact fact;
};

/// (x, shape), in which one dim may be -1.
class Reshape : public Op {
 public:
  std::string name() const override { return "Reshape"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  bool is_view() const override { return true; }
  bool settles_at_once() const override { return true; }
};

/// (x, axis).
class ExpandDims : public Op {
 public:
  std::string name() const override { return "ExpandDims"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  bool is_view() const override { return true; }
  bool settles_at_once() const override { return true; }
};

class Squeeze : public Op {
 public:
  explicit Squeeze(Ints axes) : axes(std::move(axes)) {}
  std::string name() const override { return "Squeeze"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  bool is_view() const override { return true; }
  bool settles_at_once() const override { return true; }

  /// Empty for every axis of size 1.
  const Ints axes;
};

/// (default): an optional input that is not fed. It gives its default, but nothing may rely on that, since the
/// graph will be written out and fed later.
class OptionalInput : public Op {
 public:
  explicit OptionalInput(Fact declared) : declared(std::move(declared)) {}
  std::string name() const override { return "OptionalInput"; }
  Purity purity() const override { return Purity::Varying; }
  void rules(Solver& s, Ports in, Ports out) const override;
  bool is_view() const override { return true; }

  const Fact declared;
};

}  // namespace tract::ops
