// What analysis claims of random graphs, held against real tensors.
#include <algorithm>
#include <functional>
#include <random>

#include "core/graph/analysis.h"
#include "core/graph/infer.h"
#include "core/graph/leaves.h"
#include "core/model/stages.h"
#include "core/runtime/runner.h"
#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/tensors.h"
#include "tract/format.h"
#include "tract/tract.h"

using namespace tract;
using namespace tract::test;

namespace {

// A chain of layers on a tensor [N,H,W,C], each of which keeps that rank.
class RandomGraph {
 public:
  explicit RandomGraph(uint64_t seed) : random_(seed) {
    text_.input("x", "?,?,?,2");
    const std::vector<std::function<void()>> layers = {[&] { pool(); },   [&] { convolve(); },  [&] { slice(); },
                                                       [&] { pad(); },    [&] { concat(); },    [&] { regroup(); },
                                                       [&] { tile(); },   [&] { transpose(); }, [&] { add_ramp(); },
                                                       [&] { dilate(); }, [&] { crop(); },      [&] { add_mean(); }};
    for (int64_t depth = pick(2, 5); depth > 0; --depth) layers[pick(0, std::ssize(layers) - 1)]();
    text_.node("y", "Identity", {x_});
  }

  std::string text() const { return text_.text(); }

 private:
  int64_t pick(int64_t low, int64_t high) { return low + int64_t(random_() % uint64_t(high - low + 1)); }
  std::string node(const std::string& op, const std::vector<std::string>& inputs, const std::string& attributes = {}) {
    text_.node("n" + std::to_string(++count_), op, inputs, attributes);
    return "n" + std::to_string(count_);
  }
  std::string constant(const Tensor& value) {
    text_.constant("n" + std::to_string(++count_), value);
    return "n" + std::to_string(count_);
  }
  std::string number(int64_t value) { return constant(ints({}, {value})); }
  std::string list(const Ints& values) { return constant(ints({std::ssize(values)}, values)); }
  std::string pack(const std::vector<std::string>& parts) {
    return node("Pack", parts, int_attribute("N", std::ssize(parts)));
  }
  std::string dim(int64_t axis) {
    return node("StridedSlice", {node("Shape", {x_}), list({axis}), list({axis + 1}), list({1})},
                int_attribute("shrink_axis_mask", 1));
  }
  std::string window() {
    return list_attribute("strides", {1, pick(1, 3), pick(1, 2), 1}) +
           text_attribute("padding", pick(0, 1) ? "SAME" : "VALID");
  }

  void pool() { x_ = node("MaxPool", {x_}, list_attribute("ksize", {1, pick(1, 3), pick(1, 3), 1}) + window()); }
  void convolve() { x_ = node("Conv2D", {x_, constant(random_tensor({pick(1, 3), pick(1, 2), 2, 2}, 1))}, window()); }
  void slice() {
    const int64_t step = pick(1, 3) * (pick(0, 3) ? 1 : -1);
    x_ = node("StridedSlice", {x_, list({0, pick(-4, 4)}), list({0, pick(-4, 9)}), list({1, step})},
              int_attribute("begin_mask", 1 + 2 * pick(0, 1)) + int_attribute("end_mask", 1 + 2 * pick(0, 1)));
  }
  void pad() { x_ = node("Pad", {x_, constant(ints({4, 2}, {0, 0, pick(0, 2), pick(0, 2), pick(0, 1), 0, 0, 0}))}); }
  void concat() { x_ = node("ConcatV2", {x_, node("Relu", {x_}), number(pick(0, 2))}, int_attribute("N", 2)); }
  void regroup() {
    x_ = node("Reshape", {x_, pick(0, 1) ? pack({dim(0), number(-1), number(1), number(2)})
                                         : pack({number(-1), node("Mul", {dim(0), dim(2)}), number(1), number(2)})});
  }
  void tile() { x_ = node("Tile", {x_, pack({number(1), number(pick(1, 2)), dim(0), number(1)})}); }
  void transpose() { x_ = node("Transpose", {x_, pick(0, 1) ? list({0, 2, 1, 3}) : list({1, 0, 2, 3})}); }
  void add_mean() { x_ = node("Sub", {x_, node("Mean", {x_, list({pick(0, 2)})}, flag("keep_dims"))}); }
  void add_ramp() {
    const std::string ramp = node("Range", {number(pick(0, 1)), node("Add", {dim(1), number(1)}), number(pick(1, 3))});
    const std::string column =
        node("Reshape", {node("Cast", {ramp}, type_attribute("DstT", Type::F32)), list({-1, 1, 1})});
    x_ = node("Add", {node("Sum", {x_, list({1})}, flag("keep_dims")), column});
  }
  void crop() {
    const std::string half = node("FloorDiv", {dim(1), number(pick(2, 3))}), rest = node("Sub", {dim(1), half});
    const std::string size = node("Select", {node("GreaterEqual", {dim(2), number(pick(0, 1) * 4)}), half, rest});
    x_ = node("Slice",
              {x_, list({0, 0, 0, 0}), pack({number(-1), size, node("Minimum", {dim(2), number(4)}), number(2)})});
  }
  // With the paddings that TensorFlow's own wrapper computes.
  void dilate() {
    const int64_t rate = pick(2, 3);
    const std::string missing =
        node("FloorMod", {node("Sub", {number(rate), node("FloorMod", {dim(1), number(rate)})}), number(rate)});
    const std::string margins = pack({pack({number(0), missing})});
    x_ = node("BatchToSpaceND", {node("SpaceToBatchND", {x_, list({rate}), margins}), list({rate}), margins});
  }

  std::mt19937_64 random_;
  GraphText text_;
  std::string x_ = "x";
  int count_ = 0;
};

Graph analysed(const std::string& text, const std::vector<std::string>& outputs = {"y"}) {
  Graph graph = Model(open_model_bytes({text}, "test"), {.outputs = outputs}).graph;
  analyse_with_symbols(graph);
  return graph;
}

// Empty if these sizes do not suit the graph.
std::map<Outlet, Tensor> every_tensor(const Graph& graph, const Tensor& input) {
  std::map<Outlet, Tensor> values = {{graph.inputs()[0].outlet, input}};
  try {
    for (const NodeId id : graph.order()) {
      if (graph.node(id).as<Source>()) continue;
      Tensors in;
      for (const Outlet outlet : graph.node(id).inputs) in.push_back(values.at(outlet));
      // A stated limit: -1 beside a 0 has no one meaning, and TensorFlow's choice is no expression over symbols.
      const Ints target = graph.node(id).op->name() == "Reshape" ? in[1].ints() : Ints{};
      if (std::ranges::count(target, 0) && std::ranges::count(target, -1)) return {};
      const Tensors out = evaluate(*graph.node(id).op, in);
      for (uint32_t port = 0; port < out.size(); ++port) values[{id, port}] = out[port];
    }
  } catch (const Error&) {
    return {};
  }
  return values;
}

struct Tally {
  void hold(const Dims& claimed, const Ints& real, const Bindings& sizes) {
    REQUIRE(claimed.size() == real.size());
    for (size_t i = 0; i < real.size(); ++i) {
      symbolic += claimed[i].is_symbolic();
      unknown += !claimed[i].is_known();
      if (claimed[i].is_known() && claimed[i].bind(sizes) != Dim(real[i]))
        FAIL(to_string(claimed) << " is " << to_string(real));
    }
  }
  int64_t symbolic = 0, unknown = 0;
};

}  // namespace

TEST_CASE("every claimed dim and element holds at every size") {
  Tally tally;
  for (uint64_t seed = 0; seed < 400; ++seed) {
    const std::string text = RandomGraph(seed).text();
    Graph graph;
    try {
      graph = analysed(text);
    } catch (const Error&) {
      graph = Model(open_model_bytes({text}, "test")).graph;  // then no size may run
    }
    const bool is_refused = !graph.fact(graph.outputs()[0].outlet).type;
    for (const Shape& shape : {Shape{1, 1, 1, 2}, {1, 7, 5, 2}, {2, 8, 6, 2}, {3, 2, 9, 2}, {2, 13, 1, 2}}) {
      const Bindings sizes = {{"x_0", shape[0]}, {"x_1", shape[1]}, {"x_2", shape[2]}};
      for (const auto& [outlet, value] : every_tensor(graph, random_tensor(shape, seed))) {
        INFO("seed " << seed << ", input " << to_string(shape) << ", node " << graph.node(outlet).name);
        if (is_refused) FAIL("analysis refused a graph that runs");
        const Fact& fact = graph.fact(outlet);
        if (fact.type != value.type() || !fact.shape) FAIL("it is claimed to be " << fact.to_string());
        tally.hold(*fact.shape, value.shape(), sizes);
        if (fact.elements) tally.hold(*fact.elements, value.ints(), sizes);
        if (fact.value && !(fact.value == value)) FAIL("its value is " << values_text(value, 8));
      }
    }
  }
  CHECK(tally.symbolic > 20'000);
  CHECK(tally.unknown < tally.symbolic / 4);
}

TEST_CASE("facts flow both ways, and partial ones stay partial") {
  const auto fact = [](const GraphText& text, const std::string& tensor) {
    const Graph graph = analysed(text.text(), {"y", tensor});
    const Fact& found = graph.fact(graph.outputs()[1].outlet);
    return found.to_string() + (found.elements || found.value ? "=" + to_string(*found.dims()) : "");
  };
  const auto ensure = [](const char* dims) { return attribute("shape", std::string("shape { ") + dims + " }"); };
  CHECK(fact(GraphText().input("x", "...").constant("w", random_tensor({4, 2}, 1)).node("y", "MatMul", {"x", "w"}),
             "x") == "f32[x_0,4]");
  CHECK(fact(GraphText().input("x", "1,?,?").node("y", "Shape", {"x"}), "y") == "i32[3]=[1,x_1,x_2]");
  CHECK(fact(GraphText().input("x", "...").node("y", "Shape", {"x"}), "y") == "i32[?]");
  CHECK(fact(GraphText()
                 .input("x", "...")
                 .node("s", "Shape", {"x"})
                 .node("y", "EnsureShape", {"s"}, ensure("dim { size: 2 }")),
             "x") == "f32[x_0,x_1]");
  const GraphText filled = GraphText()
                               .input("x", "...")
                               .node("s", "Shape", {"x"})
                               .constant("one", floats({}, {1}))
                               .node("f", "Fill", {"s", "one"})
                               .node("y", "EnsureShape", {"f"}, ensure("dim { size: 2 } dim { size: 5 }"));
  CHECK(fact(filled, "s") == "i32[2]=[2,5]");
  CHECK(fact(filled, "x") == "f32[2,5]");
  const GraphText empty =
      GraphText().input("x", "?,0", Type::I32).constant("s", ints({2}, {5, 0})).node("y", "BroadcastTo", {"x", "s"});
  CHECK(fact(empty, "x") == "i32[x_0,0]");
  const GraphText doubled = GraphText()
                                .input("x", "?")
                                .node("a", "Add", {"x", "x"})
                                .node("y", "EnsureShape", {"a"}, ensure("dim { size: 7 }"));
  CHECK(fact(doubled, "x") == "f32[7]");
  // Either may be 1, so they stay apart.
  CHECK(fact(GraphText().input("a", "?").input("b", "?").node("y", "Add", {"a", "b"}), "b") == "f32[b_0]");
}
