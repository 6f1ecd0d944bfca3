#pragma once

#include "core/ops/build.h"
#include "core/ops/nn/window.h"
#include "core/passes/pass.h"

namespace tract::test {

class Sketch;

/// A tensor of a sketch, with arithmetic written as such.
struct Term {
  operator Outlet() const { return outlet; }
  const Fact& fact() const;

  Sketch* sketch;
  Outlet outlet;
};

/// A graph for a test, with seeded values for its inputs.
class Sketch {
 public:
  explicit Sketch(uint64_t seed = 0) : seed_(1000 * seed) {}
  Sketch(const Sketch&) = delete;

  /// The symbols N and S are fed as 2 and 11.
  Term input(const Dims& shape);
  Term input(const Fact& declared, Tensor value);
  Term weights(Shape shape, double low = -1, double high = 1);
  Term scalar(double value) { return wrap(builder.constant(Type::F32, value)); }
  Term ints(const Ints& values, Shape shape = {});
  template <class T, class... Args>
  Term add(Outlets inputs, Args... args) {
    return wrap(builder.add(make_op<T>(args...), std::move(inputs)));
  }
  Term wrap(Outlet outlet) { return {this, outlet}; }
  /// Makes it an output.
  Term fetch(Term y);

  Graph graph;
  GraphBuilder builder{graph};
  Tensors values;

 private:
  uint64_t seed_;
};

Term apply(ops::UnaryFn fn, Term x);
Term apply(ops::BinaryFn fn, Term a, Term b);
Term apply(ops::BinaryFn fn, Term a, double b);
Term reduce(ops::ReduceFn fn, Term x, const Ints& axes, bool keep_dims = true);
Term reshape(Term x, const Dims& shape);
Term transpose(Term x, const Ints& order);
Term expand(Term x, int64_t axis);
Term pad(Term x, const Ints& margins);
Term matmul(Term a, Term b);
Term conv(Term x, Shape filter, std::optional<ops::Window> window = {}, bool depthwise = false);
ops::Window same_window(size_t rank);

Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
Term operator/(Term a, Term b);
Term operator+(Term a, double b);
Term operator-(Term a, double b);
Term operator*(Term a, double b);
Term operator/(Term a, double b);
Term operator-(double a, Term b);
Term operator*(double a, Term b);
Term operator-(Term x);

/// The graph in the portable normal form, with scales folded into the weights.
Graph decluttered(Graph graph, PassLog* log = nullptr);
/// Written as a GraphDef, and imported again.
Graph exported_and_reloaded(const Graph& graph, bool as_text);
/// "Conv Add Relu": all but the inputs and constants, in running order.
std::string op_names(const Graph& graph);

/// Holds each later stage, and the export, against plain evaluation. "" if all agree; otherwise what differs.
std::string stages_differ(const Graph& graph, const Tensors& inputs);

}  // namespace tract::test
