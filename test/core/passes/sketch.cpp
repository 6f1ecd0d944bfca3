#include "test/core/passes/sketch.h"

#include "core/base/text.h"
#include "core/graph/analysis.h"
#include "core/model/stages.h"
#include "core/ops/array/pad.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/runtime/runner.h"
#include "test/support/graph_text.h"
#include "test/support/tensors.h"
#include "tf/graph/export/export_model.h"
#include "tract/format.h"
#include "tract/tract.h"

namespace tract::test {
namespace {

using enum ops::BinaryFn;

// Sketches compute with numbers near 1. The default bound scales with the output, which may be a rounded zero.
const Tolerance kTolerance{.atol = 2e-5};

std::shared_ptr<const ModelFile> parse(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return open_model_bytes({*owner, owner}, "sketch");
}

}  // namespace

Graph exported_and_reloaded(const Graph& graph, bool as_text) {
  const Model origin(parse(GraphText().input("unrelated", "1").text()), {.outputs = {"unrelated"}});
  const ExportedModel exported = tf::export_model(origin, graph, as_text ? Encoding::Text : Encoding::Binary);
  Graph reloaded = Model(parse(exported.bytes), {exported.inputs, exported.outputs}).graph;
  analyse_with_symbols(reloaded);
  return reloaded;
}

const Fact& Term::fact() const { return sketch->graph.fact(outlet); }

Term Sketch::input(const Dims& shape) {
  const Fact declared(Type::F32, shape);
  return input(declared, random_tensor(*declared.bind({{"N", 2}, {"S", 11}}).fixed_shape(), ++seed_, -3, 3));
}

Term Sketch::input(const Fact& declared, Tensor value) {
  values.push_back(std::move(value));
  return wrap(graph.add_input(fmt::format("x{}", values.size()), declared));
}

Term Sketch::weights(Shape shape, double low, double high) {
  return wrap(builder.constant(random_tensor(std::move(shape), ++seed_, low, high)));
}

Term Sketch::ints(const Ints& numbers, Shape shape) {
  return wrap(builder.constant(test::ints(shape.empty() ? Shape{std::ssize(numbers)} : shape, numbers)));
}

Term Sketch::fetch(Term y) {
  graph.add_output(fmt::format("y{}", graph.outputs().size()), y);
  return y;
}

Term apply(ops::UnaryFn fn, Term x) { return x.sketch->wrap(ops::unary(x.sketch->builder, fn, x)); }
Term apply(ops::BinaryFn fn, Term a, Term b) { return a.sketch->wrap(ops::binary(a.sketch->builder, fn, a, b)); }
Term apply(ops::BinaryFn fn, Term a, double b) { return apply(fn, a, a.sketch->scalar(b)); }
Term reduce(ops::ReduceFn fn, Term x, const Ints& axes, bool keep_dims) {
  return x.sketch->wrap(ops::reduce(x.sketch->builder, fn, x, axes, keep_dims));
}
Term reshape(Term x, const Dims& shape) { return x.sketch->wrap(ops::reshape(x.sketch->builder, x, shape)); }
Term transpose(Term x, const Ints& order) { return x.sketch->wrap(ops::transpose(x.sketch->builder, x, order)); }
Term expand(Term x, int64_t axis) { return x.sketch->wrap(ops::expand_dims(x.sketch->builder, x, axis)); }
Term pad(Term x, const Ints& margins) {
  return x.sketch->add<ops::Pad>({x, x.sketch->ints(margins, {std::ssize(margins) / 2, 2})});
}
Term matmul(Term a, Term b) { return a.sketch->add<ops::MatMul>({a, b}); }
Term conv(Term x, Shape filter, std::optional<ops::Window> window, bool depthwise) {
  if (!window) window = ops::Window::plain(filter.size() - 2);
  return x.sketch->add<ops::Conv>({x, x.sketch->weights(std::move(filter), -0.5, 0.5)}, *window, depthwise);
}

ops::Window same_window(size_t rank) {
  ops::Window window = ops::Window::plain(rank);
  window.same = true;
  return window;
}

Term operator+(Term a, Term b) { return apply(Add, a, b); }
Term operator-(Term a, Term b) { return apply(Sub, a, b); }
Term operator*(Term a, Term b) { return apply(Mul, a, b); }
Term operator/(Term a, Term b) { return apply(Div, a, b); }
Term operator+(Term a, double b) { return apply(Add, a, b); }
Term operator-(Term a, double b) { return apply(Sub, a, b); }
Term operator*(Term a, double b) { return apply(Mul, a, b); }
Term operator/(Term a, double b) { return apply(Div, a, b); }
Term operator-(double a, Term b) { return b.sketch->scalar(a) - b; }
Term operator*(double a, Term b) { return b.sketch->scalar(a) * b; }
Term operator-(Term x) { return apply(ops::UnaryFn::Neg, x); }

Graph decluttered(Graph graph, PassLog* log) {
  Pipeline pipeline = full_pipeline();
  pipeline.declutter.insert(pipeline.declutter.end(), pipeline.fold_weights.begin(), pipeline.fold_weights.end());
  run_passes(graph, pipeline.declutter, log);
  return graph;
}

std::string op_names(const Graph& graph) {
  std::vector<std::string> names;
  for (const NodeId id : graph.order()) {
    if (!graph.node(id).inputs.empty()) names.push_back(graph.node(id).op->name());
  }
  return join(names, " ");
}

std::string stages_differ(const Graph& graph, const Tensors& inputs) {
  const PlanOptions plain{.plain = true};
  const Tensors want = run_once(graph, inputs, plain);
  const Pipeline pipeline = full_pipeline();
  Graph normal = graph;
  run_passes(normal, pipeline.declutter);
  const Graph folded = decluttered(graph);
  const std::pair<const char*, Tensors> stages[] = {
      {"declutter", run_once(normal, inputs, plain)},
      {"folded weights", run_once(folded, inputs, plain)},
      {"optimize", run_once(normal, inputs, {pipeline.declutter, pipeline.codegen})},
      {"export", run_once(exported_and_reloaded(folded, false), inputs, plain)},
      {"text export", run_once(exported_and_reloaded(folded, true), inputs, plain)}};
  for (const auto& [stage, got] : stages) {
    for (size_t i = 0; i < want.size(); ++i) {
      const std::string fault = difference(got[i], want[i], kTolerance);
      if (!fault.empty()) return fmt::format("output {} after {}: {}", i, stage, fault);
    }
  }
  return "";
}

}  // namespace tract::test
