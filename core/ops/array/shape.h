#pragma once

#include "core/graph/op.h"

namespace tract::ops {

enum class ShapeQuestion { Shape, Size, Rank };

/// Tells its input's shape, size or rank.
class ShapeOf : public Op {
 public:
  explicit ShapeOf(ShapeQuestion question = ShapeQuestion::Shape, Type type = Type::I32)
      : question(question), type(type) {}
  std::string name() const override;
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;

  const ShapeQuestion question;
  const Type type;
};

/// (shape, shape): the shape that they broadcast to.
OpPtr broadcast_shapes();
/// (shape, shape): for each, the axes of the broadcast shape in which it has 1 or nothing. Equal shapes have none.
OpPtr broadcast_axes_of_shapes();

}  // namespace tract::ops
