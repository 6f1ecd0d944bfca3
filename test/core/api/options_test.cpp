// Limits, seeds and file mapping belong to a model or a context, not to the process.
#include <filesystem>

#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/program.h"
#include "test/support/tensors.h"
#include "tract/check.h"
#include "tract/tract.h"

using namespace tract;
using namespace tract::test;

namespace {

std::string noise_graph() {
  return GraphText()
      .constant("shape", ints({1}, {4}))
      .node("y", "RandomUniform", {"shape"}, type_attribute("dtype", Type::F32))
      .text();
}

// Counts from its input up to 100.
std::string counting_graph() {
  const std::string frame = text_attribute("frame_name", "loop");
  return GraphText()
      .input("x", "", Type::I32)
      .constant("hundred", Tensor::scalar(100))
      .constant("one", Tensor::scalar(1))
      .node("enter", "Enter", {"x"}, frame)
      .node("bound", "Enter", {"hundred"}, frame + flag("is_constant"))
      .node("step", "Enter", {"one"}, frame + flag("is_constant"))
      .node("merge", "Merge", {"enter", "next"})
      .node("less", "Less", {"merge", "bound"})
      .node("goes_on", "LoopCond", {"less"})
      .node("switch", "Switch", {"merge", "goes_on"})
      .node("sum", "AddV2", {"switch:1", "step"})
      .node("next", "NextIteration", {"sum"})
      .node("y", "Exit", {"switch"})
      .text();
}

}  // namespace

TEST_CASE("two models have their own memory limits") {
  const Scratch folder;
  const std::string path = folder.write("m.pbtxt", GraphText().input("x", "?").node("y", "Neg", {"x"}).text());
  const MemoryBudget small(1 << 20), large(64 << 20);
  const Runnable tight = Model::load(path, {.limits = {small}}).optimise();
  const Tensor big = Tensor::zeros(Type::F32, {1 << 20});
  {
    Context roomy = Model::load(path, {.limits = {large}}).optimise().start(), refusing = tight.start();
    CHECK(roomy.run({big})[0].size() == big.size());
    CHECK(large.in_use() >= big.byte_size());
    CHECK_THROWS_WITH(refusing.run({big}), ContainsSubstring("the limit is 1.0 MiB"));
    CHECK(refusing.run({floats({1}, {2})})[0] == floats({1}, {-2}));
    CHECK_NOTHROW(tight.start({.limits = {large}}).run({big}));
    CHECK_NOTHROW(big.clone());
  }
  CHECK(large.in_use() == 0);
}

TEST_CASE("the loop limit is that of start, or else of optimise, or else of the model") {
  const Scratch folder;
  const std::string path = folder.write("m.pbtxt", counting_graph());
  const Limits few{.loop_iterations = 10}, many{.loop_iterations = 1000};
  const Model limited = Model::load(path, {.limits = few});
  const Tensors zero = {Tensor::scalar(0)};
  CHECK_THROWS_WITH(limited.optimise().start().run(zero), ContainsSubstring("iterations"));
  CHECK(Model::load(path).optimise().start().run(zero)[0].ints() == Ints{100});
  CHECK_NOTHROW(limited.optimise({.limits = many}).start().run(zero));
  CHECK_THROWS(limited.optimise({.limits = many}).start({.limits = few}).run(zero));
}

TEST_CASE("each model has its own seed, or none") {
  const Scratch folder;
  const std::string path = folder.write("m.pbtxt", noise_graph());
  const auto draw = [](Context context) { return context.run({})[0].clone(); };
  const Runnable one = Model::load(path, {.op_seed = OpSeed(1)}).optimise(),
                 two = Model::load(path, {.op_seed = OpSeed(2)}).optimise(), unseeded = Model::load(path).optimise();
  CHECK(draw(one.start()) == draw(one.start()));
  CHECK(draw(one.start()) != draw(two.start()));
  CHECK(draw(unseeded.start()) != draw(unseeded.start()));
  CHECK(draw(one.start({.op_seed = OpSeed(2)})) == draw(two.start()));

  const OpSeed fresh = OpSeed::fresh();
  CHECK_FALSE(fresh.used());
  const Tensor drawn = draw(unseeded.start({.op_seed = fresh}));
  CHECK(draw(unseeded.start({.op_seed = OpSeed(fresh.used().value())})) == drawn);
}

TEST_CASE("both sides of a comparison draw alike, and it tells the seed") {
  const Scratch folder;
  const ModelVerdict verdict = compare_model(folder.write("m.pbtxt", noise_graph()), {.reference = Stage::Type});
  CHECK(verdict.failures == std::vector<std::string>{});
  CHECK(verdict.op_seed.used());
}

TEST_CASE("a file is mapped only for the model that asks") {
  const std::string path = source_path("docs/examples/digits.pb");
  CHECK(Model::load(path, {.maps_files = true}).file->bytes.is_mapped);
  CHECK_FALSE(Model::load(path).file->bytes.is_mapped);
}

TEST_CASE("a model file over 2 GiB is refused before it is read") {
  const Scratch folder;
  const std::string path = folder.write("m.pb", "");
  std::filesystem::resize_file(path, size_t{3} << 30);
  // Reading it would be refused for the budget instead.
  CHECK_THROWS_WITH(Model::load(path, {.limits = {MemoryBudget(1 << 20)}}), ContainsSubstring("file is 2 GiB"));
}
