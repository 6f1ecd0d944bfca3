#pragma once

#include <functional>

#include "core/graph/graph.h"

namespace tract::ops {

/// Thrown by an expansion that needs a type, a rank or a value that the facts do not give yet.
class NotYetKnown : public Error {
 public:
  using Error::Error;
};

/// Stands for ops that can only be chosen once more is known of its inputs, as when the axes of a slice are computed.
/// The passes put them in its place as soon as they can. If only a run tells, it chooses and evaluates them each time.
class Deferred : public Op {
 public:
  /// Adds pure ops with no bodies, and gives an outlet for each output.
  using Expansion = std::function<Outlets(Builder& b, const Outlets& inputs)>;

  struct Description {
    std::string name;
    /// Differs between any two that expand differently.
    int64_t serial = 0;
    size_t outputs = 1;
    /// This many of the outputs have the type of the first input.
    size_t outputs_of_input_type = 0;
  };

  Deferred(Description description, Expansion expand)
      : expand(std::move(expand)), description_(std::move(description)) {}
  std::string name() const override { return description_.name; }
  Attributes attributes() const override;
  size_t output_count() const override { return description_.outputs; }
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;
  Dim multiply_adds(const Facts& in, const Facts& out) const override;

  const Expansion expand;

 private:
  Description description_;
};

}  // namespace tract::ops
