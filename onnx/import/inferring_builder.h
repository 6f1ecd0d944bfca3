#pragma once

#include <map>

#include "core/model/node_builder.h"
#include "onnx/import/term.h"

namespace tract::onnx {

/// Adds ops to a graph and works out their facts at once, since what an ONNX op means often depends on a type or a
/// rank. It keeps those facts to itself. They start from the types and ranks of the inputs and never from their sizes,
/// which the user may still change.
class InferringBuilder : public Builder {
 public:
  Outlets add_all(OpPtr op, Outlets inputs) override;
  const Fact& fact(Outlet outlet) const override;

  /// Says what holds of a tensor that this did not add.
  Term assume(Outlet outlet, Fact fact);
  /// For a tensor of the main graph, which may be an input: its declared type and rank are relied on, and so checked.
  Term adopt(Outlet outlet);

  /// ONNX Runtime computes f16 ops in f32, and does not round between them. `widened` undoes `narrowed` exactly.
  Term widened(const Term& half);
  Term narrowed(const Term& single);

  /// Where the ops go.
  Builder* target = nullptr;

 private:
  std::map<Outlet, Fact> facts_;
  std::map<Outlet, Outlet> checked_, widened_;
  Fact unknown_;
};

/// A graph in the making, for a branch or a loop.
class Body {
 public:
  explicit Body(std::shared_ptr<const Origin> origin);
  Body(const Body&) = delete;

  /// `fact` must hold each time that the body runs.
  Term add_input(std::string_view name, Fact fact);
  void add_output(Outlet value);
  Graph finish();

  Graph graph;
  NodeBuilder nodes;
  InferringBuilder builder;
};

}  // namespace tract::onnx
