// Running by name, and reading the caller's memory in place.
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "test/core/pulse/allocations.h"
#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/program.h"
#include "test/support/tensors.h"
#include "tract/tract.h"

using namespace tract;
using namespace tract::test;

namespace {

Model model_of(const GraphText& graph, const ModelOptions& options = {}) {
  return Model::load(Scratch().write("m.pbtxt", graph.text()), options);
}

// y = (a - b) * scale, where the scale is 10 by default.
GraphText scaled_difference() {
  return GraphText()
      .input("a", "2")
      .input("b", "2")
      .constant("ten", Tensor::scalar(10.f))
      .node("scale", "PlaceholderWithDefault", {"ten"},
            type_attribute("dtype", Type::F32) + attribute("shape", "shape {}"))
      .node("less", "Sub", {"a", "b"})
      .node("y", "Mul", {"less", "scale"});
}

// A copy of a tensor that cannot be written to, and that ends where readable memory does.
class GuardedCopy {
 public:
  explicit GuardedCopy(const Tensor& source) {
    const size_t page = sysconf(_SC_PAGE_SIZE), room = (source.byte_size() + page - 1) / page * page;
    size_ = room + 2 * page;
    start_ = static_cast<char*>(mmap(nullptr, size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    char* const data = start_ + page + room - source.byte_size();
    REQUIRE(mprotect(start_ + page, room, PROT_READ | PROT_WRITE) == 0);
    std::memcpy(data, source.data(), source.byte_size());
    REQUIRE(mprotect(start_ + page, room, PROT_READ) == 0);
    tensor = Tensor::borrow(source.type(), source.shape(), data);
  }
  GuardedCopy(const GuardedCopy&) = delete;
  ~GuardedCopy() { munmap(start_, size_); }

  Tensor tensor;

 private:
  char* start_ = nullptr;
  size_t size_ = 0;
};

struct OperandAddresses : Observer {
  void before(const Node& /*node*/) override {}
  void after(const Node& /*node*/, const Tensors& in, const Tensors& /*out*/) override {
    for (const Tensor& operand : in) seen.push_back(operand.unaligned_data());
  }
  std::vector<const std::byte*> seen;
};

}  // namespace

TEST_CASE("a model runs by signature keys or by tensor names") {
  const Model model = Model::load(source_path("test/data/tally"));
  Context context = model.optimise().start();
  const Tensor ones = floats({2}, {1, 1});
  const Tensor expected = model.optimise().start().run({ones})[0].owned();
  const NamedOutputs outputs = context.run_named({{"x", ones}});
  CHECK(outputs["total"] == expected);
  CHECK(outputs[model.file->nodes().name_of(model.output_ids()[0])] == expected);
  CHECK(outputs.owned()[0].name == "total");
  CHECK_THROWS_WITH(outputs["totl"], ContainsSubstring("not an output") && ContainsSubstring("did you mean 'total'"));
  CHECK(context.run_named({{"serving_default_x:0", ones}})["total"] == floats({2}, {14, 14}));
}

TEST_CASE("an input that is unknown, missing or given twice is named") {
  Context context = model_of(scaled_difference()).optimise().start();
  const Tensor a = floats({2}, {5, 7}), b = floats({2}, {1, 2});
  CHECK(context.run_named({{"b", b}, {"a:0", a}})["y"] == floats({2}, {40, 50}));
  CHECK_THROWS_WITH(context.run_named({{"a", a}}), ContainsSubstring("'b' has no value"));
  CHECK_THROWS_WITH(context.run_named({{"a", a}, {"bb", b}}), ContainsSubstring("'bb' is not an input"));
  CHECK_THROWS_WITH(context.run_named({{"a", a}, {"a:0", a}}), ContainsSubstring("'a' is given under two names"));
  CHECK_THROWS_WITH(context.run_named({{"a", a}, {"b", b}, {"scale", Tensor::scalar(1.f)}}),
                    ContainsSubstring("'scale' is an optional input"));
}

TEST_CASE("an offered optional input takes a value or its default, run by run") {
  Context context = model_of(scaled_difference(), {.offered = {"scale"}}).optimise().start();
  const Tensor a = floats({2}, {5, 7}), b = floats({2}, {1, 2});
  CHECK(context.run_named({{"a", a}, {"b", b}, {"scale", Tensor::scalar(2.f)}})["y"] == floats({2}, {8, 10}));
  CHECK(context.run_named({{"a", a}, {"b", b}})["y"] == floats({2}, {40, 50}));
}

TEST_CASE("kernels read the caller's memory, and neither write to it nor read past it") {
  const std::string same = list_attribute("strides", {1, 1, 1, 1}) + text_attribute("padding", "SAME");
  const int64_t channels = GENERATE(1, 3, 19);
  GraphText graph;
  graph.input("x", fmt::format("1,5,7,{}", channels))
      .constant("filter", random_tensor({3, 3, channels, 5}, 1))
      .constant("per_channel", random_tensor({3, 3, channels, 1}, 2))
      .constant("weights", random_tensor({channels, 6}, 3))
      .constant("rows", ints({2}, {35, channels}))
      .constant("order", ints({4}, {0, 3, 1, 2}))
      .constant("last", Tensor::scalar(-1));
  graph.node("flat", "Reshape", {"x", "rows"})
      .node("relu", "Relu", {"x"})
      .node("conv", "Conv2D", {"x", "filter"}, same)
      .node("depthwise", "DepthwiseConv2dNative", {"x", "per_channel"}, same)
      .node("pool", "MaxPool", {"x"}, same + list_attribute("ksize", {1, 3, 3, 1}))
      .node("dense", "MatMul", {"flat", "weights"})
      .node("softmax", "Softmax", {"flat"})
      .node("sum", "Sum", {"x", "last"})
      .node("transposed", "Transpose", {"x", "order"})
      .node("same", "Identity", {"x"});
  const Model model = model_of(graph);
  Context context = model.optimise().start(GENERATE(1, 2)), plain = model.optimise({.stage = Stage::Type}).start();
  for (const uint64_t seed : {4, 5}) {
    const Tensor x = random_tensor({1, 5, 7, channels}, seed);
    Tensors outputs;
    {
      const GuardedCopy guarded(x);
      OperandAddresses operands;
      context.observe(&operands);
      context.run({guarded.tensor});
      context.observe(nullptr);
      CHECK(std::ranges::count(operands.seen, guarded.tensor.data()) >= 6);
      outputs = context.run({guarded.tensor});
    }
    const Tensors& expected = plain.run({x});
    for (size_t i = 0; i < outputs.size(); ++i) CHECK(difference(outputs[i], expected[i]) == "");
  }
}

TEST_CASE("outputs can be the next run's inputs") {
  GraphText graph;
  graph.input("a", "3").input("b", "3").constant("axis", ints({1}, {0}));
  graph.node("reversed", "ReverseV2", {"b", "axis"}).node("same", "Identity", {"a"});
  Context context = model_of(graph, {.inputs = {"a", "b"}, .outputs = {"reversed", "same"}}).optimise().start();
  const Tensors& first = context.run({floats({3}, {1, 2, 3}), floats({3}, {4, 5, 6})});
  const Tensors& second = context.run(first);
  CHECK(second[0] == floats({3}, {3, 2, 1}));
  CHECK(second[1] == floats({3}, {6, 5, 4}));
}

TEST_CASE("the steady state allocates nothing, by position or by name, from changing buffers") {
  Context context = Model::load(source_path("docs/examples/digits.pb")).optimise().start();
  const Tensors first = {random_tensor({1, 28, 28, 1}, 1)};
  const NamedInputs second = {{"image", random_tensor({1, 28, 28, 1}, 2)}};
  const auto run_both = [&] {
    context.run(first);
    context.run_named(second);
  };
  run_both();
  const size_t before = allocation_count();
  for (int i = 0; i < 3; ++i) run_both();
  const size_t after = allocation_count();
  CHECK(after == before);
}
