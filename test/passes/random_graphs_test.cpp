#include <algorithm>
#include <numeric>
#include <random>

#include "core/ops/join.h"
#include "core/ops/layout.h"
#include "core/ops/normalise.h"
#include "core/ops/pool.h"
#include "core/ops/shape.h"
#include "core/ops/view.h"
#include "test/passes/sketch.h"
#include "test/support/catch.h"

using namespace tract;
using namespace tract::test;
using enum ops::BinaryFn;
using enum ops::UnaryFn;

namespace {

/// Grows a graph of continuous steps between tensors [batch, a, b, c], whose batch may be symbolic.
class Grower {
 public:
  explicit Grower(uint64_t seed) : sketch(seed), random_(seed) {
    terms_.push_back(
        sketch.input({chance(2) ? Dim::symbol("N") : 1 + below(2), 2 + below(3), 2 + below(3), 1 + below(4)}));
    for (const size_t size = 4 + below(14); terms_.size() < size;) {
      const Term y = step(chance(4) ? earlier() : terms_.back());
      if (volume(inner_shape(y)) <= 200) terms_.push_back(y);
    }
    sketch.fetch(terms_.back());
    if (chance(3)) sketch.fetch(earlier());
  }

  Sketch sketch;

 private:
  int64_t below(int64_t count) { return int64_t(random_() % uint64_t(count)); }
  bool chance(int64_t one_in) { return below(one_in) == 0; }
  template <class T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[below(std::ssize(items))];
  }
  Ints shuffled(Ints items) {
    for (size_t i = 1; i < items.size(); ++i) std::swap(items[i], items[below(int64_t(i) + 1)]);
    return items;
  }
  Term earlier() { return terms_[below(std::ssize(terms_))]; }
  static Shape inner_shape(Term x) { return *to_ints(std::span(*x.fact().shape).subspan(1)); }

  Term with_constant(Term x) {
    Shape shape = inner_shape(x);
    for (int64_t& dim : shape) dim = chance(2) ? 1 : dim;
    if (chance(2)) shape = pick<Shape>({{}, {inner_shape(x)[2]}, {1, 1, 1, inner_shape(x)[2]}});
    const ops::BinaryFn fn = pick({Add, Sub, Mul, Mul, Div, Maximum});
    const Term constant = chance(5)   ? sketch.weights(shape, 1, 1)
                          : chance(3) ? sketch.weights(shape, -1.5, -0.5)
                                      : sketch.weights(shape, 0.5, 1.5);
    return fn != Div && chance(2) ? apply(fn, constant, x) : apply(fn, x, constant);
  }

  Term joined(Term x) {
    Term other = earlier();
    const auto broadcasts = [](int64_t a, int64_t b) { return a == b || a == 1 || b == 1; };
    if (!std::ranges::equal(inner_shape(x), inner_shape(other), broadcasts)) other = apply(Tanh, x);
    if (inner_shape(x) != inner_shape(other) || chance(2)) return apply(pick({Add, Sub, Maximum}), x, other);
    return sketch.wrap(ops::concat(sketch.builder, {x, other}, 1 + below(3)));
  }

  Term slid(Term x) {
    const int64_t channels = inner_shape(x)[2];
    ops::Window window = same_window(2);
    window.strides = Ints(2, 1 + below(2));
    if (chance(3))
      return sketch.add<ops::Pool>({x}, pick({ops::PoolFn::Max, ops::PoolFn::Average}), Ints{2, 2}, window);
    return conv(x, {1 + below(3), 1 + below(3), channels, 1 + below(3)}, window, chance(3));
  }

  Term dilated(Term x) {
    const Shape shape = inner_shape(x);
    const int64_t block = 2 + below(2), before = block + below(3),
                  spare = (block - (shape[0] + before) % block) % block;
    const Term blocks = sketch.add<ops::SpaceToBatch>({x, sketch.ints({block}), sketch.ints({before, spare}, {1, 2})});
    Term y = conv(blocks, {2, 1, shape[2], 2}, {}, chance(2));
    if (chance(2)) y = apply(Relu, y);
    return sketch.add<ops::BatchToSpace>(
        {y, sketch.ints({block}), sketch.ints({shape[0] > 1 ? below(2) : 0, spare}, {1, 2})});
  }

  Term dense(Term x) {
    Shape shape = inner_shape(x);
    const int64_t width = 1 + below(4);
    const Term rows = matmul(reshape(x, {-1, shape[2]}), sketch.weights({shape[2], width}));
    const Outlet batch = ops::slice(sketch.builder, sketch.add<ops::ShapeOf>({x}), 0, 0, 1);
    return sketch.add<ops::Reshape>(
        {rows, ops::concat(sketch.builder, {batch, sketch.ints({shape[0], shape[1], width})}, 0)});
  }

  Term normalised(Term x) {
    const Ints axes = pick<Ints>({{3}, {3}, {2}, {2, 3}, {1, 2}});
    const Term centred = x - reduce(ops::ReduceFn::Mean, x, axes);
    return centred * apply(Rsqrt, reduce(ops::ReduceFn::Mean, apply(Square, centred), axes) + 0.1);
  }

  Term step(Term x) {
    const Ints order = shuffled({1, 2, 3}), regrouped = shuffled(inner_shape(x));
    switch (below(18)) {
      case 0: return apply(pick({Relu, Relu6, Neg, Abs, Tanh}), x);
      case 1: return chance(2) ? x * apply(Sigmoid, x) : apply(Maximum, 0.2 * x, x);
      case 2: return sketch.add<ops::Softmax>({x});
      case 3: return reshape(x, {-1, regrouped[0], regrouped[1], regrouped[2]});
      case 4:
      case 5: return transpose(x, {0, order[0], order[1], order[2]});
      case 6: return pad(x, {0, 0, below(2), below(2), below(2), below(3), 0, chance(4)});
      case 7: return reduce(pick({ops::ReduceFn::Mean, ops::ReduceFn::Max}), x, {order[0]});
      case 8: return expand(reduce(ops::ReduceFn::Mean, x, {order[0]}, false), 1 + below(3));
      case 9: return slid(x);
      case 10: return dilated(x);
      case 11: return dense(x);
      case 12: return normalised(x);
      case 13:
      case 14: return joined(x);
      default: return with_constant(x);
    }
  }

  std::mt19937_64 random_;
  std::vector<Term> terms_;
};

}  // namespace

TEST_CASE("every stage of a random graph agrees with plain evaluation") {
  for (uint64_t seed = 0; seed < 400; ++seed) {
    const Grower grower(seed);
    const Sketch& s = grower.sketch;
    INFO("seed " << seed << ": " << op_names(s.graph));
    CHECK(stages_differ(s.graph, s.values) == "");
    // Rewrites that undid each other would never be done.
    PassLog again;
    decluttered(decluttered(decluttered(s.graph)), &again);
    CHECK(std::ranges::count(again.entries, "", &PassLog::Entry::declined) == 0);
  }
}
