#include <cmath>

#include "core/kernels/precision.h"
#include "test/app/cli/models.h"

namespace tract::test {
namespace {

// x [N,256] through block/a and block/b, each large enough to be narrowed.
struct TwoLayers : Scratch {
  TwoLayers() {
    GraphText graph;
    graph.input("x", "N,256");
    graph.constant("wa", random_tensor({256, 96}, 1, -1, 1)).node("block/a", "MatMul", {"x", "wa"});
    graph.node("tanh", "Tanh", {"block/a"});
    graph.constant("wb", random_tensor({96, 192}, 2, -1, 1)).node("block/b", "MatMul", {"tanh", "wb"});
    write("m.pbtxt", graph.text());
  }

  std::vector<double> outputs(const std::string& flags) const {
    const Outcome outcome = shell("tract m.pbtxt run -R --set x_0=4 -q --save-outputs-npz y.npz " + flags);
    REQUIRE(outcome.exit_code == 0);
    const Tensor y = Npz(path("y.npz")).read(0);
    return {y.values<float>().begin(), y.values<float>().end()};
  }
};

double relative_error(const std::vector<double>& got, const std::vector<double>& want) {
  double errors = 0, squares = 0;
  for (size_t i = 0; i < want.size(); ++i) {
    errors += (got[i] - want[i]) * (got[i] - want[i]);
    squares += want[i] * want[i];
  }
  return std::sqrt(errors / squares);
}

TEST_CASE("--precision narrows the products that --keep-f32 does not spare") {
  const auto [name, least, most] =
      GENERATE(table<std::string, double, double>({{"int16", 1e-5, 2e-3}, {"int8", 2e-3, 1e-1}}));
  const TwoLayers model;
  const std::string flag = "--precision " + name;
  const std::vector<double> exact = model.outputs(""), narrow = model.outputs(flag);
  if (kernels::usable_precision(*kernels::parse_precision(name)) == kernels::Precision::F32) {
    CHECK(narrow == exact);
    CHECK(mentions(model.shell("tract m.pbtxt run -R " + flag).err, "stay in f32"));
    return;
  }
  CHECK(relative_error(narrow, exact) > least);
  CHECK(relative_error(narrow, exact) < most);
  CHECK(model.outputs(flag + " --threads 1") == narrow);
  CHECK(model.outputs(flag + " --keep-f32 'block/*'") == exact);
  CHECK(relative_error(model.outputs(flag + " --keep-f32 a"), exact) < relative_error(narrow, exact));

  const std::string listing = model.shell("tract m.pbtxt dump --keep-f32 b " + flag).out;
  CHECK(mentions(listing, "weights=[256,96]  precision=" + name));
  CHECK_FALSE(mentions(listing, "weights=[96,192]  precision"));
}

TEST_CASE("a precision that cannot be honoured is refused") {
  const TwoLayers model;
  const auto [flags, message] = GENERATE(table<std::string, std::string>({
      {"run -R --precision bf16", "use f32, int16 or int8"},
      {"run -R --precision int8 --pass type", "has no effect"},
      {"run -R --precision int8 --keep-f32 c", "'c' matches no node"},
      {"optimize -o out.pb --precision int8", "are for dump, run, bench and compare"},
  }));
  const Outcome outcome = model.shell("tract m.pbtxt " + flags);
  CHECK(outcome.exit_code == 2);
  CHECK(mentions(outcome.err, message));
}

}  // namespace
}  // namespace tract::test
