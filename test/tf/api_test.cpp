#include "test/support/catch.h"
#include "test/support/program.h"
#include "test/support/tensors.h"
#include "tf/api/tract/tract.h"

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
