// Draws that feed one call are named first, or stand in braces: the order of a call's arguments differs by compiler.
#include "test/core/passes/random_graph.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "core/control/branch.h"
#include "core/ops/array/layout.h"
#include "core/ops/array/shape.h"
#include "core/ops/array/view.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/normalise.h"
#include "core/ops/nn/pool.h"
#include "test/core/passes/sketch.h"
#include "test/support/tensors.h"

namespace tract::test {
namespace {

using enum ops::BinaryFn;
using enum ops::UnaryFn;

// For each image of the batch. A layer this large is worth Winograd's transforms.
constexpr int64_t kMaxWideElements = 4096, kMaxNarrowElements = 300;

class Dice {
 public:
  explicit Dice(uint64_t seed) : random_(seed) {}

  uint64_t seed() { return random_(); }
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

 private:
  std::mt19937_64 random_;
};

Tensor whole_numbers(const Shape& shape, uint64_t seed, double low, double high) {
  Tensor tensor = random_tensor(shape, seed, low, high);
  for (float& value : tensor.mutable_values<float>()) value = std::rint(value);
  return tensor;
}

/// Noise or whole numbers around `mean`, perhaps with a region of zeros, and perhaps with outliers.
Tensor hard_input(Dice& dice, const Shape& shape, double mean) {
  const double reach = dice.pick({1e-3, 1., 3., 3., 100.});
  Tensor tensor = dice.chance(3) ? whole_numbers(shape, dice.seed(), mean - 1 - reach, mean + 1 + reach)
                                 : random_tensor(shape, dice.seed(), mean - reach, mean + reach);
  const std::span<float> values = tensor.mutable_values<float>();
  if (values.empty()) return tensor;
  if (dice.chance(2)) {
    const int64_t first = dice.below(tensor.size()), count = dice.below(tensor.size() - first + 1);
    std::ranges::fill(values.subspan(first, count), dice.chance(4) ? -0.F : 0.F);
  }
  for (int64_t outliers = dice.pick({0, 0, 1, 2}); outliers > 0; --outliers) {
    const int64_t at = dice.below(tensor.size());
    values[at] = dice.chance(12) ? dice.pick<float>({NAN, INFINITY}) : dice.pick({1e4F, -1e6F, 1e8F});
  }
  return tensor;
}

/// Grows a graph of steps between tensors [batch, a, b, c], whose batch may be symbolic or empty.
class Grower {
 public:
  Grower(Dice& dice, const Dims& shape, double mean) : sketch(dice.seed() >> 16), dice_(dice), mean_(mean) {
    terms_.push_back(sketch.input(shape));
    most_elements_ = volume(inner_shape(terms_[0])) > kMaxNarrowElements ? kMaxWideElements : kMaxNarrowElements;
  }

  void grow_model() {
    const bool is_wide = most_elements_ == kMaxWideElements;
    condition_ = sketch.input(Fact(Type::Bool, Dims{}), Tensor::scalar(true));
    if (mean_ != 0 && !dice_.chance(4)) terms_.push_back(standardised(terms_[0]));
    if (channels_of(terms_[0]) > 32) {
      const Term rows = dice_.chance(2) ? apply(Relu, terms_.back()) : terms_.back();
      terms_ = {layer(rows, dense(rows))};
    } else if (is_wide)
      terms_.push_back(dice_.chance(3) ? gated(terms_.back()) : layer(terms_.back(), convolved(terms_.back())));
    for (int64_t steps = is_wide ? dice_.below(3) : 1 + dice_.below(7); steps > 0; --steps) {
      const Term y = step(dice_.chance(4) ? earlier() : terms_.back());
      if (volume(inner_shape(y)) <= most_elements_) terms_.push_back(y);
    }
    sketch.fetch(terms_.back());
    if (dice_.chance(3)) sketch.fetch(earlier());
    if (dice_.chance(8)) sketch.fetch(expand(terms_[0], 1));
  }

  Sketch sketch;

 private:
  static Shape inner_shape(Term x) { return *to_ints(std::span(*x.fact().shape).subspan(1)); }
  static int64_t channels_of(Term x) { return *x.fact().dim(-1).integer(); }
  Outlet batch_of(Term x) { return ops::slice(sketch.builder, sketch.add<ops::ShapeOf>({x}), 0, 0, 1); }
  Term earlier() { return terms_[dice_.below(std::ssize(terms_))]; }

  Term weights(const Shape& shape) {
    return dice_.chance(4) ? sketch.wrap(sketch.builder.constant(whole_numbers(shape, dice_.seed(), -2, 2)))
                           : sketch.weights(shape, -0.5, 0.5);
  }

  int64_t output_channels(Term x) {
    return channels_of(x) >= 16 ? dice_.pick({16, 17, 32}) : dice_.chance(8) ? 16 : 1 + dice_.below(5);
  }

  Term with_constant(Term x) {
    Shape shape = inner_shape(x);
    for (int64_t& dim : shape) dim = dice_.chance(2) ? 1 : dim;
    if (!dice_.chance(4)) shape = dice_.pick<Shape>({{}, {channels_of(x)}, {1, 1, 1, channels_of(x)}});
    const ops::BinaryFn fn = dice_.pick({Add, Add, Sub, Sub, Mul, Mul, Mul, Div, Div, Maximum, Minimum});
    const double usual = fn == Mul || fn == Div ? dice_.pick({1., -1., 7., 49., 255., 1e-3})
                                                : dice_.pick({0., 0., -0., 1., 3., 100., 1e-6});
    const double centre = dice_.pick({1., 1., -1., 20.});
    const Term constant = dice_.chance(2)
                              ? sketch.wrap(sketch.builder.constant(Tensor::filled(Type::F32, shape, usual)))
                              : sketch.weights(shape, centre - 0.5, centre + 0.5);
    return fn != Div && dice_.chance(3) ? apply(fn, constant, x) : apply(fn, x, constant);
  }

  Term chain(Term x) {
    for (int64_t steps = 1 + dice_.below(4); steps > 0; --steps) x = with_constant(x);
    return x;
  }

  Term standardised(Term x) {
    const Term centred = x - sketch.weights({channels_of(x)}, mean_ - 1, mean_ + 1);
    return centred / sketch.weights({channels_of(x)}, 0.5, 3) * 2 - 1;
  }

  Term batch_norm(Term x) {
    const Shape shape = {channels_of(x)};
    const Term mean = sketch.weights(shape), scale = sketch.weights(shape, -2, 2), offset = sketch.weights(shape);
    return dice_.chance(2) ? (x - mean) * scale + offset : x * scale + offset;
  }

  Term activated(Term x) {
    switch (dice_.below(10)) {
      case 0: return x * apply(Sigmoid, x);
      case 1: return apply(Maximum, 0.2 * x, x);
      case 2: return x * apply(Relu6, x + 3) / 6;
      case 3: return 0.5 * x * (apply(Erf, x / std::numbers::sqrt2) + 1);
      case 4: return apply(Relu, x) + sketch.weights({channels_of(x)}) * apply(Minimum, x, 0);
      case 5: return apply(Minimum, apply(Maximum, x, 0), 6);
      default: return apply(dice_.pick({Relu, Relu, Relu6, Neg, Abs, Tanh, Sigmoid}), x);
    }
  }

  // These show a last bit, or the sign of a zero.
  Term read_exactly(Term x) {
    switch (dice_.below(5)) {
      case 0: return apply(Atan2, x, -1);
      case 1: return x + 0x1.8p23 - 0x1.8p23;
      case 2: return apply(Sqrt, apply(Abs, x));
      default: return apply(dice_.pick({Floor, Floor, Sign, Reciprocal, Sqrt}), x);
    }
  }

  // What usually follows the product `y` of `x`.
  Term layer(Term x, Term y) {
    if (dice_.chance(2)) y = y + weights({channels_of(y)});
    if (dice_.chance(2)) y = dice_.chance(3) ? chain(y) : batch_norm(y);
    if (inner_shape(x) == inner_shape(y) && dice_.chance(2)) y = dice_.chance(3) ? with_constant(y + x) : y + x;
    return dice_.chance(2) ? activated(y) : dice_.chance(4) ? read_exactly(y) : y;
  }

  Term joined(Term x) {
    Term other = earlier();
    const auto broadcasts = [](int64_t a, int64_t b) { return a == b || a == 1 || b == 1; };
    if (!std::ranges::equal(inner_shape(x), inner_shape(other), broadcasts)) other = apply(Tanh, x);
    if (inner_shape(x) != inner_shape(other) || dice_.chance(2))
      return apply(dice_.pick({Add, Sub, Mul, Maximum}), x, other);
    return sketch.wrap(ops::concat(sketch.builder, {x, other}, 1 + dice_.below(3)));
  }

  // Layers side by side, one of which may have no channels.
  Term concatenated(Term x) {
    Outlets parts;
    for (int64_t count = 2 + dice_.below(2); count > 0; --count) {
      const int64_t kind = dice_.below(6);
      parts.push_back(kind == 0   ? ops::slice(sketch.builder, x, 3, 0, count == 2 ? 0 : 1)
                      : kind == 1 ? Outlet(chain(x))
                      : kind == 2 ? Outlet(gated(x))
                                  : Outlet(layer(x, convolved(x, true))));
    }
    return sketch.wrap(ops::concat(sketch.builder, parts, 3));
  }

  Ints kernel_for(Term x) {
    const Shape shape = inner_shape(x);
    if (channels_of(x) < 16) return {1 + dice_.below(3), 1 + dice_.below(3)};
    if (shape[0] == 1 || shape[1] == 1) return {shape[0] == 1 ? 1 : 3, shape[1] == 1 ? 1 : 3};
    return dice_.pick<Ints>({{3, 3}, {3, 3}, {3, 3}, {1, 1}, {1, 3}, {5, 1}});
  }

  Term convolved(Term x, bool keeps_size = false) {
    Ints filter = kernel_for(x);
    ops::Window window = same_window(2);
    if (!keeps_size && dice_.chance(4)) window.strides = {2, 2};
    if (!keeps_size && dice_.chance(3)) {
      window.same = false;
      const Ints margins = {0, 0, filter[0] - 1, dice_.below(2), dice_.below(2), filter[1] - 1, 0, 0};
      if (inner_shape(x)[0] < filter[0] || inner_shape(x)[1] < filter[1] || dice_.chance(2)) x = pad(x, margins);
    }
    const bool is_depthwise = dice_.chance(4);
    const int64_t groups = !is_depthwise && channels_of(x) % 2 == 0 && dice_.chance(6) ? 2 : 1;
    filter.push_back(channels_of(x) / groups);
    filter.push_back(is_depthwise ? dice_.pick({1, 1, 2}) : (output_channels(x) + groups - 1) / groups * groups);
    return sketch.add<ops::Conv>({x, weights(filter)}, window, is_depthwise);
  }

  // tanh(conv(x)) * sigmoid(conv(x)) along one axis, which may be spelt as the only one.
  Term gated(Term x) {
    const Shape shape = inner_shape(x);
    const size_t axis = shape[0] > shape[1] ? 0 : 1;
    const bool is_flat = shape[1 - axis] == 1 && dice_.chance(2);
    if (is_flat) x = sketch.add<ops::Squeeze>({x}, Ints{2 - int64_t(axis)});
    ops::Window window = same_window(is_flat ? 1 : 2);
    Shape filter(window.rank(), 1);
    filter[is_flat ? 0 : axis] = dice_.pick({2, 3, 3});
    window.dilations[is_flat ? 0 : axis] = dice_.pick({1, 1, 2});
    filter.insert(filter.end(), {shape[2], output_channels(x)});
    const auto half = [&](ops::UnaryFn fn) {
      const Term product = sketch.add<ops::Conv>({x, weights(filter)}, window);
      return apply(fn, dice_.chance(2) ? product + sketch.weights({filter.back()}) : product);
    };
    const Term signal = half(Tanh), y = signal * half(Sigmoid);
    return is_flat ? expand(y, 2 - int64_t(axis)) : y;
  }

  Term pooled(Term x) {
    ops::Window window = same_window(2);
    window.strides = Ints(2, 1 + dice_.below(2));
    const Ints kernel(2, 1 + dice_.below(3));
    return sketch.add<ops::Pool>({x}, dice_.pick({ops::PoolFn::Max, ops::PoolFn::Average}), kernel, window);
  }

  Term dilated(Term x) {
    const Shape shape = inner_shape(x);
    const int64_t block = 2 + dice_.below(2), before = block + dice_.below(3),
                  spare = (block - (shape[0] + before) % block) % block;
    const Term blocks = sketch.add<ops::SpaceToBatch>({x, sketch.ints({block}), sketch.ints({before, spare}, {1, 2})});
    Term y = conv(blocks, {2, 1, shape[2], 2}, {}, dice_.chance(2));
    if (dice_.chance(2)) y = apply(Relu, y);
    return sketch.add<ops::BatchToSpace>(
        {y, sketch.ints({block}), sketch.ints({shape[0] > 1 ? dice_.below(2) : 0, spare}, {1, 2})});
  }

  Term dense(Term x) {
    const Shape shape = inner_shape(x);
    const int64_t width = output_channels(x);
    const Term w = weights({shape[2], width}), rows = matmul(reshape(x, {-1, shape[2]}), w);
    const Outlet batch = batch_of(x);
    return sketch.add<ops::Reshape>(
        {rows, ops::concat(sketch.builder, {batch, sketch.ints({shape[0], shape[1], width})}, 0)});
  }

  Term upsampled(Term x) {
    const Shape shape = inner_shape(x);
    const int64_t width = 1 + dice_.below(4), kernel = 1 + dice_.below(3);
    ops::Window window = same_window(2);
    window.strides = {2, 2};
    const Outlet sizes =
        ops::concat(sketch.builder, {batch_of(x), sketch.ints({2 * shape[0], 2 * shape[1], width})}, 0);
    return sketch.add<ops::ConvTranspose>({sizes, weights({kernel, kernel, width, shape[2]}), x}, window);
  }

  // Each head attends along its rows. A mask may hide some, or all.
  Term attended(Term x) {
    const Term keys = dice_.chance(2) ? x : with_constant(x);
    Term scores = matmul(x, transpose(keys, {0, 1, 3, 2})) / dice_.pick({2., 3., 50.});
    if (dice_.chance(2)) {
      Tensor mask = whole_numbers({inner_shape(x)[1]}, dice_.seed(), -1, 0.4);
      for (float& value : mask.mutable_values<float>()) value *= 1e4F;
      scores = scores + sketch.wrap(sketch.builder.constant(mask));
    }
    return matmul(sketch.add<ops::Softmax>({scores}), x);
  }

  Term normalised(Term x) {
    const Ints axes = dice_.pick<Ints>({{3}, {3}, {2}, {2, 3}, {1, 2}});
    const Term centred = x - reduce(ops::ReduceFn::Mean, x, axes);
    const Term y = centred * apply(Rsqrt, reduce(ops::ReduceFn::Mean, apply(Square, centred), axes) + 0.1);
    return dice_.chance(2) ? batch_norm(y) : y;
  }

  Term branched(Term x) {
    Bodies bodies;
    for (int side = 0; side < 2; ++side) {
      Grower inner(dice_, *x.fact().shape, 0);
      const Term argument = inner.terms_[0];
      const int64_t kind = dice_.below(4);
      const Term y = kind == 0 ? argument
                     : kind == 1
                         ? inner.layer(argument, conv(argument, {1, 2, channels_of(x), channels_of(x)}, same_window(2)))
                         : inner.chain(argument);
      inner.sketch.fetch(y);
      inner.sketch.graph.compact();
      bodies.push_back(std::make_shared<const Graph>(inner.sketch.graph));
    }
    const Outlet condition = dice_.chance(4) ? sketch.builder.constant(Tensor::scalar(dice_.chance(2))) : condition_;
    const Term y = sketch.add<ops::Branch>({condition, x}, ops::Branch::Kind::If, bodies);
    return dice_.chance(3) ? read_exactly(y) : y;
  }

  Term step(Term x) {
    const Ints order = dice_.shuffled({1, 2, 3}), regrouped = dice_.shuffled(inner_shape(x));
    switch (dice_.below(29)) {
      case 0: return activated(x);
      case 1: return read_exactly(x);
      case 2: return sketch.add<ops::Softmax>({x});
      case 3: return reshape(x, {-1, regrouped[0], regrouped[1], regrouped[2]});
      case 4:
      case 5: return transpose(x, {0, order[0], order[1], order[2]});
      case 6: return pad(x, {0, 0, dice_.below(2), dice_.below(2), dice_.below(2), dice_.below(3), 0, dice_.chance(4)});
      case 7: return reduce(dice_.pick({ops::ReduceFn::Mean, ops::ReduceFn::Sum, ops::ReduceFn::Max}), x, {order[0]});
      case 8: return expand(reduce(ops::ReduceFn::Mean, x, {order[0]}, false), order[1]);
      case 9:
        return sketch.wrap(ops::slice(sketch.builder, x, int(order[0]), inner_shape(x)[order[0] - 1] / 2, INT32_MAX));
      case 10: return dilated(x);
      case 11: return layer(x, dense(x));
      case 12: return normalised(x);
      case 13:
      case 14: return joined(x);
      case 15: return concatenated(x);
      case 16: return pooled(x);
      case 17: return gated(x);
      case 18: return branched(x);
      case 19: return batch_norm(x);
      case 20: return read_exactly(chain(x));
      case 24: return layer(x, upsampled(x));
      case 25: return attended(x);
      case 26: return layer(x, convolved(pooled(x)));
      case 21:
      case 22:
      case 23: return layer(x, convolved(x));
      default: return chain(x);
    }
  }

  Dice& dice_;
  double mean_;
  int64_t most_elements_ = 0;
  Outlet condition_;
  std::vector<Term> terms_;
};

Shape image_shape(Dice& dice) {
  if (!dice.chance(8)) return {1 + dice.below(5), 1 + dice.below(5), dice.chance(10) ? 12 : 1 + dice.below(4)};
  if (dice.chance(5)) return {1, dice.pick({1, 2, 13}), dice.pick({310, 128})};  // rows of a deep dense layer
  const int64_t channels = dice.pick({16, 24, 32}), length = 32 + dice.below(40);
  return dice.pick<Shape>(
      {{8 + dice.below(4), 8 + dice.below(4), channels}, {length, 1, channels}, {1, length, channels}});
}

}  // namespace

RandomGraph::RandomGraph(uint64_t seed) {
  Dice dice(seed);
  Shape shape = image_shape(dice);
  const int64_t most_images = volume(shape) > kMaxNarrowElements ? 1 : 3;
  const auto batch_size = [&] { return dice.chance(20) ? 0 : 1 + dice.below(most_images); };
  shape.insert(shape.begin(), batch_size());
  const bool is_batch_open = dice.chance(2);
  Dims declared = to_dims(shape);
  if (is_batch_open) declared[0] = Dim::symbol("N");
  const double mean = dice.chance(5) ? dice.pick({10., 1e3, 1e6}) : 0;

  Grower grower(dice, declared, mean);
  grower.grow_model();
  graph = std::move(grower.sketch.graph);
  graph.compact();
  for (int64_t count = dice.pick({1, 2, 2, 3}); count > 0; --count) {
    if (is_batch_open && dice.chance(2)) shape[0] = batch_size();
    runs.push_back({hard_input(dice, shape, mean), Tensor::scalar(dice.chance(2))});
  }
  threads = dice.chance(4) ? 2 : 1;
}

}  // namespace tract::test
