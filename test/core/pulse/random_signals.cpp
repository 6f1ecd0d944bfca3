#include "test/core/pulse/random_signals.h"

#include "core/control/scan.h"
#include "core/control/submodel.h"
#include "core/ops/array/pad.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/slice.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/normalise.h"
#include "core/ops/nn/pool.h"
#include "test/support/tensors.h"

namespace tract::test {

using ops::BinaryFn;
using ops::UnaryFn;

RandomSignals::RandomSignals(Graph& graph, uint64_t seed) : GraphBuilder(graph), random_(seed) {
  const Fact signal(Type::F32, Dims{between(1, 2), Dim::symbol("S"), between(1, 3)});
  Outlet x = graph.add_input("x", signal);
  if (between(0, 3) == 0) x = ops::binary(*this, BinaryFn::Mul, x, graph.add_input("gain", Fact(Type::F32, Dims{1})));
  if (between(0, 3) == 0) x = ops::concat(*this, {same_length(x, 1), graph.add_input("z", signal)}, 2);
  for (int64_t layers = between(1, 4); layers > 0; --layers) {
    x = between(0, 1) ? same_length(x, 2) : any_length(x);
    if (layers > 1 && between(0, 4) == 0) graph.add_output("early", x);
  }
  graph.add_output("y", between(0, 3) ? x : ops::transpose(*this, x, {2, 0, 1}));
}

Outlet RandomSignals::weights(Shape shape) { return constant(random_tensor(std::move(shape), random_())); }

Outlet RandomSignals::conv(Outlet x, bool keeps_length) {
  const int64_t taps = between(1, 4), dilation = between(1, 4), reach = (taps - 1) * dilation;
  ops::Window window{{1}, {dilation}, {between(0, reach)}, {0}};
  window.after[0] = reach - window.before[0];
  if (!keeps_length) window = {{between(1, 3)}, {dilation}, {between(0, 1) * between(0, 5)}, {between(0, 1) * 3}};
  if (keeps_length && between(0, 2) == 0) window = {{1}, {dilation}, {0}, {0}, true};
  const bool depthwise = between(0, 3) == 0;
  const Outlet y =
      add(make_op<ops::Conv>(window, depthwise), {x, weights({taps, channels(x), depthwise ? 1 : between(1, 4)})});
  // The bias makes unmasked padding frames differ from zeros.
  return ops::unary(*this, UnaryFn::Tanh, ops::binary(*this, BinaryFn::Add, y, weights({channels(y)})));
}

Outlet RandomSignals::pool(Outlet x, bool keeps_length) {
  const ops::Window window{{keeps_length ? 1 : between(1, 3)}, {1}, {0}, {0}, keeps_length};
  return add(make_op<ops::Pool>(between(0, 1) ? ops::PoolFn::Max : ops::PoolFn::Average, Ints{between(1, 5)}, window),
             {x});
}

Outlet RandomSignals::transposed_conv(Outlet x) {
  const int64_t stride = between(1, 3), depth = between(1, 3);
  const Outlet shape = ops::dims_constant(*this, {fact(x).dim(0), fact(x).dim(1) * stride, depth}, {3});
  return add(make_op<ops::ConvTranspose>(ops::Window{{stride}, {1}, {0}, {0}, true}),
             {shape, weights({between(1, 5), depth, channels(x)}), x});
}

Outlet RandomSignals::recurrent(Outlet x) {
  const Shape state = {*fact(x).dim(0).integer(), channels(x)};
  const auto step = std::make_shared<Graph>();
  GraphBuilder b(*step);
  const Outlet last = step->add_input("last", Fact(Type::F32, to_dims(state)));
  const Outlet frame = step->add_input("frame", Fact(Type::F32, to_dims(state)));
  const Outlet next = ops::unary(b, UnaryFn::Sigmoid, ops::binary(b, BinaryFn::Sub, frame, last));
  step->set_outputs({{"next", next}, {"result", next}});
  const Outlets ends = add_all(make_op<ops::Scan>(step, 1, 1), {weights(state), ops::transpose(*this, x, {1, 0, 2})});
  return ops::transpose(*this, ends[1], {1, 0, 2});
}

Outlet RandomSignals::submodel(Outlet x) {
  Graph inner;
  GraphBuilder b(inner);
  const Outlet filter = b.constant(random_tensor({3, channels(x), 2}, random_()));
  inner.add_output("y",
                   b.add(make_op<ops::Conv>(ops::Window{{1}, {1}, {1}, {1}}), {inner.add_input("x", fact(x)), filter}));
  return add(make_op<ops::Submodel>("inner", std::move(inner)), {x});
}

Outlet RandomSignals::same_length(Outlet x, int depth) {
  const Dims shape = *fact(x).shape;
  switch (between(0, depth > 0 ? 9 : 7)) {
    case 0: return pool(x, true);
    case 1: return recurrent(x);
    case 2: return submodel(x);
    case 3: return add(make_op<ops::Softmax>(), {x});
    case 4: {
      const Outlet rows = ops::reshape(*this, x, {shape[0] * shape[1], shape[2]});
      return ops::reshape(*this, add(make_op<ops::MatMul>(), {rows, weights({channels(x), 2})}),
                          {shape[0], shape[1], 2});
    }
    case 5: {
      const Outlet length = ops::dims_constant(*this, {shape[1]}, {});
      const Outlet steps = add(make_op<ops::Range>(), {constant(Type::I32, 0), length, constant(Type::I32, 1)});
      const Outlet wave = ops::unary(*this, UnaryFn::Sin, ops::cast(*this, steps, Type::F32));
      return ops::binary(*this, BinaryFn::Add, x, ops::expand_dims(*this, wave, 1));
    }
    case 6:
    case 7: return conv(x, true);
    default: return ops::concat(*this, {same_length(x, depth - 1), x, same_length(same_length(x, 0), 0)}, 2);
  }
}

Outlet RandomSignals::any_length(Outlet x) {
  const Dims shape = *fact(x).shape;
  switch (between(0, 7)) {
    case 0: return pool(x, false);
    case 1: {
      const Outlet margins = constant(test::ints({3, 2}, {0, 0, between(0, 6), between(0, 6), between(0, 1), 0}));
      return add(make_op<ops::Pad>(), {x, margins, weights({})});
    }
    case 2:
      return add(
          make_op<ops::StridedSlice>(ops::StridedSlice::Masks{1, between(0, 1) ? 1 : 3}),
          {x, ints({0, between(0, 5)}), ints({0, -between(1, 4)}), ints({between(0, 1) ? 1 : -1, between(1, 3)})});
    case 3: return transposed_conv(x);
    case 4: return ops::reshape(*this, x, {shape[0], shape[1] * shape[2], 1});
    case 5:
      return ops::concat(*this, {constant(Tensor::filled(Type::F32, {*shape[0].integer(), 2, channels(x)}, 0.5)), x},
                         1);
    default: return conv(x, false);
  }
}

}  // namespace tract::test
