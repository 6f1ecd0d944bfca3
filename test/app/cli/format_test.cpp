// Every command works on a format that the command line has never heard of. toy/toy_format.cpp defines it.
#include "core/tensor/npy.h"
#include "test/support/catch.h"
#include "test/support/program.h"

namespace tract::test {
namespace {

struct ToyModel : Scratch {
  ToyModel() { write("m.toy", "toy\nx input 3\npositive rectify x\ny times positive x\n"); }

  Outcome tract(const std::string& arguments) const { return shell("toy_tract m.toy " + arguments); }

  void write_reference(std::vector<float> positive, std::vector<float> y) const {
    write_npz(path("io.npz"), std::vector<NamedTensor>{{"x", Tensor::of<float>({1, 3}, {-1, 2, 3})},
                                                       {"positive", Tensor::of<float>({1, 3}, positive)},
                                                       {"y", Tensor::of<float>({1, 3}, y)}});
  }
};

}  // namespace

TEST_CASE("a new format is shown and analysed in its own words") {
  const ToyModel model;
  const std::string dump = model.tract("dump").out;
  CHECK_THAT(dump, ContainsSubstring("toy model") && ContainsSubstring("rectify") && ContainsSubstring("f32[x_0,3]"));
  CHECK_THAT(model.tract("analyse").out, ContainsSubstring("all 3 tensors"));
  CHECK_THAT(model.tract("analyse --explain y").out, ContainsSubstring("declared by the model"));
}

TEST_CASE("a new format is cut, run and timed") {
  const ToyModel model;
  CHECK_THAT(model.tract("run -i x:1,3=-1,2,3").out, ContainsSubstring("0, 4, 9"));
  CHECK_THAT(model.tract("run -i x:1,3=-1,2,3 --output-node positive").out, ContainsSubstring("0, 2, 3"));
  CHECK_THAT(model.tract("run -i x:1,3=1,2,3 -i positive:1,3=5").out, ContainsSubstring("5, 10, 15"));
  CHECK_THAT(model.tract("bench --max-loops 2 --machine-friendly").out, ContainsSubstring("real: "));
}

TEST_CASE("a new format is compared with a reference, node by node") {
  const ToyModel model;
  model.write_reference({0, 2, 3}, {0, 4, 9});
  CHECK(model.tract("compare --npz io.npz").exit_code == 0);
  model.write_reference({1, 2, 3}, {-1, 4, 9});
  const Outcome wrong = model.tract("compare --npz io.npz");
  CHECK(wrong.exit_code == 1);
  CHECK_THAT(wrong.err, ContainsSubstring("'positive'"));
}

TEST_CASE("a model of a new format is written as a frozen GraphDef") {
  const ToyModel model;
  REQUIRE(model.tract("optimize -o m.pb").exit_code == 0);
  CHECK_THAT(model.shell("tract m.pb dump").out, ContainsSubstring("GraphDef") && ContainsSubstring("Relu"));
  CHECK_THAT(model.shell("tract m.pb run -i x:1,3=-1,2,3 --output-node y").out, ContainsSubstring("0, 4, 9"));
}

TEST_CASE("an op that a new format cannot import is shown, and refused by a run and an export") {
  const ToyModel model;
  model.write("m.toy", "toy\nx input 3\ny twirl x\n");
  CHECK_THAT(model.tract("dump").out, ContainsSubstring("twirl at 'y'"));
  const Outcome run = model.tract("run -R");
  CHECK(run.exit_code == 3);
  CHECK_THAT(run.err, ContainsSubstring("no such op"));
  CHECK_THAT(model.tract("optimize -o m.pb").err, ContainsSubstring("cannot write its twirl"));
}

}  // namespace tract::test
