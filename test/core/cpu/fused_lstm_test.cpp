#include "core/control/scan.h"
#include "core/ops/array/join.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"
#include "test/core/cpu/trial.h"
#include "test/core/kernels/each_isa.h"

namespace tract {
namespace {

using namespace ops;
using enum BinaryFn;

enum class Cell { Ordinary, LastStateOnly, ForgetBias, Clipped, Peephole, SharedGate };

OpPtr scan_of(Cell kind, int64_t sequences, int64_t units) {
  Graph body;
  GraphBuilder b(body);
  const Fact state(Type::F32, Dims{sequences, units});
  const Outlet c = body.add_input("c", state), h = body.add_input("h", state);
  const Outlet frame = body.add_input("frame", Fact(Type::F32, Dims{sequences, 4 * units}));
  const Outlet product =
      b.add(make_op<MatMul>(), {h, b.constant(test::random_tensor({units, 4 * units}, 7, -0.2, 0.2))});
  const Outlet sum = binary(b, Add, binary(b, Add, frame, product), b.constant(test::random_tensor({4 * units}, 8)));
  Outlets z = b.add_all(make_op<Split>(4), {sum, b.constant(Type::I32, 1)});
  if (kind == Cell::ForgetBias) z[2] = binary(b, Add, z[2], b.constant(Type::F32, 1));
  if (kind == Cell::Peephole) z[2] = binary(b, Add, z[2], c);
  if (kind == Cell::SharedGate) z[2] = z[0];
  const auto opened = [&](int gate, Outlet x) { return binary(b, Mul, x, unary(b, UnaryFn::Sigmoid, z[gate])); };
  Outlet next_c = binary(b, Add, opened(0, unary(b, UnaryFn::Tanh, z[1])), opened(2, c));
  if (kind == Cell::Clipped)
    next_c = binary(b, Maximum, binary(b, Minimum, next_c, b.constant(Type::F32, 0.25)), b.constant(Type::F32, -0.25));
  const Outlet next_h = opened(3, unary(b, UnaryFn::Tanh, next_c));
  body.add_output("c", next_c);
  body.add_output("h", next_h);
  if (kind != Cell::LastStateOnly) body.add_output("y", next_h);
  return make_op<Scan>(std::make_shared<const Graph>(std::move(body)), 2, 1);
}

TEST_CASE("a scan of an ordinary LSTM cell is one kernel, and a near miss is not") {
  const Cell kind =
      GENERATE(Cell::Ordinary, Cell::LastStateOnly, Cell::ForgetBias, Cell::Clipped, Cell::Peephole, Cell::SharedGate);
  for (const Shape& size : {Shape{1, 1, 1}, {5, 1, 37}, {4, 3, 16}, {3, 4, 150}}) {
    const int64_t steps = size[0], sequences = size[1], units = size[2];
    CAPTURE(kind, size);
    kernels::for_each_isa([&] {
      test::Trial t;
      const Outlets in = {t.input({sequences, units}), t.input({sequences, units}),
                          t.input({steps, sequences, 4 * units})};
      if (sequences > 1) t.values[2].mutable_values<float>()[3] = NAN;
      if (sequences > 1) t.values[2].mutable_values<float>()[5 * units] = INFINITY;
      CHECK(t.run(t.b.add_all(scan_of(kind, sequences, units), in), "FusedLstm") == (kind < Cell::Peephole ? 1 : 0));
    });
  }
}

}  // namespace
}  // namespace tract
