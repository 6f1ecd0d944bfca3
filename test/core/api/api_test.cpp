#include <future>

#include "test/support/catch.h"
#include "test/support/program.h"
#include "test/support/tensors.h"
#include "tract/tract.h"

using namespace tract;
using namespace tract::test;

TEST_CASE("the library tells and takes facts") {
  Model model = Model::load(source_path("docs/examples/digits.pb"));
  CHECK(model.outputs()[0].fact.to_string() == "f32[image_0,10]");
  model.set_input("image", {Type::F32, Dims{Dim::parse("2*N"), 28, 28, 1}});
  CHECK(model.outputs()[0].fact.to_string() == "f32[N*2,10]");
  CHECK_THROWS_WITH(model.set_input("imag", {}), ContainsSubstring("did you mean 'image'"));
  Context context = model.optimise().start();
  CHECK(context.run({random_tensor({4, 28, 28, 1}, 1)})[0].shape() == Shape{4, 10});
  CHECK_THROWS_WITH(context.run({random_tensor({3, 28, 28, 1}, 1)}), ContainsSubstring("wrong shape"));
}

TEST_CASE("a context's variables go to another as a value") {
  const Runnable tally = Model::load(source_path("test/data/tally")).optimise();
  const Tensors x = {floats({2}, {1, 1})};
  Context first = tally.start(), second = tally.start();
  first.run(x);
  second.thaw(first.freeze());
  CHECK(second.run(x)[0] == floats({2}, {14, 14}));
  CHECK(first.run(x)[0] == floats({2}, {14, 14}));
}

TEST_CASE("a pool lends each caller a context, and starts no more than it needs") {
  const ContextPool pool(Model::load(source_path("docs/examples/digits.pb")).optimise());
  const ContextPool::Loan first = pool.borrow();
  ContextPool::Loan second = pool.borrow();
  const Context* given_back = second.get();
  CHECK(first.get() != given_back);
  second.reset();
  CHECK(pool.borrow().get() == given_back);
}

TEST_CASE("the callers of a pool share the state of a model that has any") {
  const ContextPool pool(Model::load(source_path("test/data/tally")).optimise());
  const auto add_up = [&] {
    for (int run = 0; run < 200; ++run) pool.borrow()->run({floats({2}, {1, 1})});
  };
  std::future<void> other = std::async(std::launch::async, add_up);
  add_up();
  other.get();
  CHECK(pool.borrow()->run({floats({2}, {0, 0})})[0] == floats({2}, {810, 810}));
}

TEST_CASE("a model's file lists its assets") {
  const std::string folder = source_path("test/data/vocabulary");
  CHECK(Model::load(folder).file->asset_files() == std::vector{folder + "/assets/words.txt"});
  CHECK(Model::load(source_path("docs/examples/digits.pb")).file->asset_files().empty());
}

TEST_CASE("a stream that is frozen midway goes on in another, and equals the whole run") {
  Model model = Model::load(source_path("docs/examples/listener.pb"));
  model.set_input(model.inputs()[0].name, {Type::F32, Dims{Dim::symbol("S")}});
  const Tensor first = random_tensor({1000}, 1), second = random_tensor({1500}, 2);
  const auto values_of = [](const Tensors& parts) {
    std::vector<float> all;
    for (const Tensor& part : parts) all.insert(all.end(), part.values<float>().begin(), part.values<float>().end());
    return floats({int64_t(all.size())}, all);
  };
  const Streamable pulsed = model.pulse(160);
  StreamContext before = pulsed.start(), after = pulsed.start();
  Tensors frames = {before.push({first})[0].clone()};
  after.thaw(before.freeze());
  frames.push_back(after.push({second})[0].clone());
  frames.push_back(after.flush()[0].clone());
  Context whole = model.optimise().start();
  CHECK(difference(values_of(frames), values_of(whole.run({values_of({first, second})}))) == "");
}

TEST_CASE("two models in one process use the instruction sets of their own options") {
  const Model model = Model::load(source_path("docs/examples/digits.pb"));
  const std::vector<kernels::Isa> isas = kernels::supported_isas();
  const Runnable narrow = model.optimise({.isa = isas.front()}), widest = model.optimise();
  const Tensors image = {random_tensor({1, 28, 28, 1}, 1)};
  const auto result_of = [&](const Runnable& runnable) { return runnable.start().run(image)[0].clone(); };
  auto in_background = std::async(std::launch::async, result_of, narrow);
  const Tensor of_widest = result_of(widest), of_narrow = in_background.get();
  CHECK(of_narrow == result_of(narrow));
  CHECK(difference(of_narrow, of_widest) == "");
  // The baseline of x86-64 has no fused multiply-add, so its last bits differ.
  CHECK((of_narrow == of_widest) == (isas.size() == 1));
  CHECK_THROWS_WITH(widest.start({.isa = isas.front()}), ContainsSubstring("an option of optimise()"));
}
