#include "core/ops/state/random.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/graph/bodies.h"
#include "core/graph/infer.h"
#include "core/graph/kernel.h"
#include "core/ops/array/rows.h"
#include "core/ops/define.h"
#include "core/ops/state/random_seed.h"
#include "core/ops/text/hashing.h"

namespace tract::ops {
namespace {

using enum Distribution;
using Source = Seeding::Source;

// Each value of the 128-bit counter gives four words.
class Philox {
 public:
  Philox(uint64_t key, uint64_t low, uint64_t high) : key(key), low(low), high(high) {}

  Philox skipped(uint64_t blocks) const { return {key, low + blocks, high + (low + blocks < low)}; }

  uint32_t word() {
    if (used_ == block_.size()) refill();
    return block_[used_++];
  }
  uint64_t long_word() {
    const uint64_t first = word();
    return first | uint64_t(word()) << 32;
  }
  /// In [0, 1), with as many bits as that type's mantissa.
  double unit(Type type) {
    if (type == Type::F64) {
      const uint64_t top = word() & 0xfffff;
      return double(top << 32 | word()) * 0x1p-52;
    }
    if (type == Type::F32) return double(word() & 0x7fffff) * 0x1p-23;
    const uint32_t steps = type == Type::F16 ? 1 << 10 : 1 << 7;
    return double(word() & (steps - 1)) / steps;
  }
  /// By the Box-Muller transform.
  std::array<double, 2> normals(Type type) { return type == Type::F64 ? normals_as<double>() : normals_as<float>(); }

  uint64_t key, low, high;

 private:
  template <class T>
  std::array<double, 2> normals_as() {
    const T radius = std::sqrt(-2 * std::log(std::max(T(unit(type_of<T>())), T(1e-7))));
    const auto angle = T(2 * std::numbers::pi * unit(type_of<T>()));
    return {radius * std::sin(angle), radius * std::cos(angle)};
  }

  void refill() {
    auto a = uint32_t(low), b = uint32_t(low >> 32), c = uint32_t(high), d = uint32_t(high >> 32);
    auto k0 = uint32_t(key), k1 = uint32_t(key >> 32);
    for (int round = 0; round < 10; ++round, k0 += 0x9e3779b9, k1 += 0xbb67ae85) {
      const uint64_t p = uint64_t{0xd2511f53} * a, q = uint64_t{0xcd9e8d57} * c;
      a = uint32_t(q >> 32) ^ b ^ k0;
      c = uint32_t(p >> 32) ^ d ^ k1;
      b = uint32_t(q);
      d = uint32_t(p);
    }
    block_ = {a, b, c, d};
    used_ = 0;
    high += ++low == 0;
  }

  std::array<uint32_t, 4> block_{};
  size_t used_ = 4;
};

// Scrambled, so that near seeds give unrelated streams.
Philox from_seeds(const Tensor& seeds) {
  const Ints pair = seeds.ints();
  Philox scrambler(0x02461e293ec8f720, pair[0], pair[1]);
  const uint64_t key = scrambler.long_word();
  return {key, 0, scrambler.long_word()};
}

size_t first_seed_slot(Distribution distribution) { return distribution == Categorical ? 2 : 1; }

Philox from_inputs(Source source, std::span<const Tensor> in) {
  if (source == Source::SeedInput) return from_seeds(in[0]);
  constexpr int kAnyAlgorithm = 3;
  const int64_t algorithm = in[2].ints()[0];
  if (algorithm != kPhiloxAlgorithm && algorithm != kAnyAlgorithm) fail("its algorithm {} is not Philox", algorithm);
  if (in[1].size() < 2) fail("its counter has {} words and needs 2", in[1].size());
  return {in[0].values<uint64_t>()[0], in[1].values<uint64_t>()[0], in[1].values<uint64_t>()[1]};
}

void draw_integers(Philox generator, const Tensors& in, bool is_bounded, Tensor& result) {
  const int64_t low = is_bounded ? in.end()[-2].ints()[0] : 0, high = is_bounded ? in.back().ints()[0] : 0;
  if (is_bounded && low >= high) fail("its range from {} to {} is empty", low, high);
  Ints values = index_list(result.size());
  for (int64_t& value : values) {
    const uint64_t bits = size_of(result.type()) == 8 ? generator.long_word() : generator.word();
    value = int64_t(is_bounded ? low + bits % (uint64_t(high) - low) : bits);
  }
  result.assign(values);
}

void draw_floats(Distribution distribution, const Philox& start, Tensor& result) {
  const Type type = result.type();
  const size_t group = type == Type::F64 ? 2 : 4;
  std::vector<double> values;
  values.reserve(result.size() + 1);
  for (Philox generator = start; std::ssize(values) < result.size();) {
    if (distribution == Uniform) {
      values.push_back(generator.unit(type));
    } else if (distribution == Normal) {
      for (const double value : generator.normals(type)) values.push_back(value);
    } else {
      // Each group has a stretch of the stream to itself, since the words that it needs vary.
      generator = start.skipped(values.size() * 64);
      for (const size_t end = values.size() + group; values.size() < end;) {
        for (const double value : generator.normals(type)) {
          if (std::fabs(value) < 2 && values.size() < end) values.push_back(value);
        }
      }
    }
  }
  values.resize(result.size());
  result.assign(values);
}

void draw_classes(Philox generator, const Tensor& logits, Tensor& result) {
  if (logits.size() == 0) fail("it has no classes to draw from");
  std::vector<double> all = logits.doubles();
  Ints classes;
  for (auto row = all.begin(); row != all.end(); row += logits.dim(1)) {
    const std::span<double> sums(row, logits.dim(1));
    double greatest = -INFINITY, total = 0;
    for (const double logit : sums) greatest = std::isfinite(logit) ? std::max(greatest, logit) : greatest;
    for (double& logit : sums) logit = total += std::isfinite(logit) ? std::exp(logit - greatest) : 0;
    for (int64_t i = 0; i < result.dim(1); ++i) {
      classes.push_back(std::upper_bound(sums.begin(), sums.end(), generator.unit(Type::F64) * total) - sums.begin());
    }
  }
  result.assign(classes);
}

void shuffle(Philox generator, const Tensor& x, Tensor& result) {
  Ints order = count_up(x.rank() ? x.dim(0) : 1);
  for (size_t i = 0; i + 1 < order.size(); ++i) std::swap(order[i], order[i + generator.word() % (order.size() - i)]);
  take_rows(result, x, order, x.size() / std::ssize(order));
}

// Gives the two numbers of each block, the last first, as TensorFlow's gamma sampler takes them.
class DrawnPairs {
 public:
  DrawnPairs(Philox& generator, bool are_normal) : generator_(generator), are_normal_(are_normal) {}

  double next() {
    if (left_ == 0) {
      pair_ = are_normal_ ? generator_.normals(Type::F64)
                          : std::array{generator_.unit(Type::F64), generator_.unit(Type::F64)};
      left_ = pair_.size();
    }
    return pair_[--left_];
  }

 private:
  Philox& generator_;
  bool are_normal_;
  std::array<double, 2> pair_{};
  size_t left_ = 0;
};

// By Marsaglia and Tsang's method. Below 1, it draws for alpha + 1 and scales the result.
double draw_gamma(Philox generator, double alpha) {
  DrawnPairs normals(generator, true), units(generator, false);
  if (!(alpha >= 0)) return NAN;
  if (std::fabs(alpha - 1) < std::numeric_limits<double>::epsilon()) return -std::log1p(-units.next());
  const double d = alpha + (alpha < 1 ? 2.0 / 3 : -1.0 / 3), c = 1.0 / 3 / std::sqrt(d);
  while (true) {
    const double x = normals.next(), root = 1 + c * x, v = root * root * root;
    if (root <= 0) continue;
    const double u = units.next();
    if (u < 1 - 0.0331 * x * x * x * x || std::log(u) < x * x / 2 + d * (1 - v + std::log(v)))
      return d * v * (alpha < 1 ? std::pow(units.next(), 1 / alpha) : 1);
  }
}

// Each number has a stretch of the stream to itself, and those of one alpha follow each other.
void draw_gammas(const Philox& start, const std::vector<double>& alphas, Tensor& result) {
  std::vector<double> values(result.size());
  const size_t count = alphas.size(), each = values.size() / count;
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = draw_gamma(start.skipped(256 * (i % count * each + i / count)), alphas[i % count]);
  result.assign(values);
}

void draw(Distribution distribution, const Philox& generator, const Tensors& in, Tensor& result) {
  if (result.size() == 0) return;
  if (distribution == Shuffle) return shuffle(generator, in[0], result);
  if (distribution == Gamma) return draw_gammas(generator, in.back().doubles(), result);
  if (distribution == Categorical) return draw_classes(generator, in[0], result);
  if (is_float(result.type())) return draw_floats(distribution, generator, result);
  draw_integers(generator, in, distribution == UniformBetween, result);
}

// How far one run moves a stream on.
uint64_t blocks_reserved(Distribution distribution, Seeding::Pace pace, const Tensors& in, const Tensor& result) {
  const bool is_litert = pace == Seeding::Pace::LiteRt;
  if (is_litert && distribution != Categorical) return (result.size() + 3) / 4;
  if (distribution == Shuffle) return result.size() > 1 ? (result.dim(0) + 2) / 4 : 0;
  if (distribution != Categorical || result.size() == 0) return 256 * result.size();
  return 256 * result.dim(0) * ((result.dim(1) + 3) / 4 * 4) * (is_litert || in[0].type() == Type::F64 ? 2 : 1);
}

void draw_rules(Distribution distribution, Type type, Source source, Solver& s, Ports in, const Port& result) {
  const size_t seed = first_seed_slot(distribution);
  if (source == Source::SeedInput) expect_integer_vector(s, in[seed], 2);
  if (source == Source::KeyInputs) {
    expect(s, in[seed], Type::U64, {1});
    expect(s, in[seed + 1], Type::U64, {Dim()});
    expect_integers(s, in[seed + 2], 0);
  }
  if (distribution == Shuffle) return s.alike(result, in[0]);
  s.equals(result.type, type);
  if (distribution == Categorical) {
    s.require(in[0].type, is_float, "a float type");
    s.equals(in[0].rank, 2);
    return s.equals(result.shape, Dims{in[0]->dim(0), expect_count(s, in[1])});
  }
  expect_integers(s, in[0]);
  s.equals(in[0].value, result.shape);
  if (distribution == Gamma) {
    s.equals(in.back().type, type);
    s.require_rank(result, in.back()->rank().value_or(0));
    for (int back = 1; back <= in.back()->rank().value_or(0); ++back)
      s.equals(result.shape[-back], in.back().shape[-back]);
  }
  if (distribution != UniformBetween) return;
  for (const size_t slot : {in.size() - 2, in.size() - 1}) expect(s, in[slot], type, {});
}

std::string op_name(Distribution distribution) {
  return std::array{"RandomUniform", "RandomBetween", "RandomNormal", "TruncatedNormal",
                    "Categorical",   "Shuffle",       "RandomGamma"}[size_t(distribution)];
}

// A draw that goes on from where the last one stopped. The session keeps the position.
class StreamDraw : public Op {
 public:
  StreamDraw(Distribution distribution, Type type, Seeding seeding)
      : distribution(distribution), type(type), seeding(std::move(seeding)) {}
  std::string name() const override { return op_name(distribution); }
  Attributes attributes() const override {
    return {{"type", type}, {"seeds", AttributeValue(Ints{seeding.seeds[0], seeding.seeds[1]}).hidden()}};
  }
  Purity purity() const override { return Purity::Varying; }
  void rules(Solver& s, Ports in, Ports out) const override {
    draw_rules(distribution, type, seeding.source, s, in, out[0]);
  }
  bool has_eval() const override { return false; }
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override;

  bool is_seeded() const { return seeding.seeds[0] != 0 || seeding.seeds[1] != 0; }

  const Distribution distribution;
  const Type type;
  const Seeding seeding;
};

class StreamDrawKernel : public Kernel {
 public:
  explicit StreamDrawKernel(const StreamDraw& op)
      : op_(op),
        position_key_(op.is_seeded() ? op.seeding.name + "/random_position" : stream_position_key(op.seeding.name)),
        stream_(op.is_seeded() ? op.seeding.seeds[1] : fingerprint(op.seeding.name)) {}

  void run(const Call& call) const override {
    Tensor& result = call.out[0];
    if (!result) {
      const Fact fact = infer(op_, call.in)[0];
      result = Tensor(*fact.type, *fact.fixed_shape());
    }
    Tensor& stored = call.session.variables[position_key_];
    const uint64_t position = stored.size() == 1 ? stored.values<uint64_t>()[0] : 0;
    const int64_t key = op_.is_seeded() ? op_.seeding.seeds[0] : session_seed(call.session);
    draw(op_.distribution, Philox(key, position, stream_), call.in, result);
    stored = Tensor::scalar(position + blocks_reserved(op_.distribution, op_.seeding.pace, call.in, result));
  }

 private:
  StreamDraw op_;
  std::string position_key_;
  uint64_t stream_;
};

std::unique_ptr<Kernel> StreamDraw::prepare(const Preparation& /*preparation*/) const {
  return std::make_unique<StreamDrawKernel>(*this);
}

}  // namespace

OpPtr random(Distribution distribution, Type type, Seeding seeding) {
  const bool may_be_float = distribution != UniformBetween && distribution != Categorical;
  const bool may_be_integer = distribution != Normal && distribution != TruncatedNormal && distribution != Gamma;
  if (!(may_be_float && is_float(type)) && !(may_be_integer && is_integer(type)))
    fail("it cannot draw {}", name_of(type));
  const Source source = seeding.source;
  if (source == Source::Stream) return make_op<StreamDraw>(distribution, type, std::move(seeding));
  const auto rules = [=](Solver& s, Ports in, Ports out) { draw_rules(distribution, type, source, s, in, out[0]); };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    draw(distribution, from_inputs(source, std::span(in).subspan(first_seed_slot(distribution))), in, out[0]);
  };
  return define({.name = op_name(distribution),
                 .attributes = {{"type", type}, {"source", AttributeValue(int(source)).hidden()}},
                 .rules = rules,
                 .eval = eval});
}

const std::string* unseeded_stream(const Op& op) {
  const auto* draw = op_as<StreamDraw>(&op);
  return draw && !draw->is_seeded() ? &draw->seeding.name : nullptr;
}

std::map<std::string, int64_t> unseeded_streams(const Graph& graph) {
  std::map<std::string, int64_t> streams;
  const auto add = [&](const Graph& owner) {
    for (const NodeId id : owner.sequence()) {
      const OpPtr& op = owner.node(id).op;
      if (const std::string* name = op ? unseeded_stream(*op) : nullptr) streams[*name] = int64_t(fingerprint(*name));
    }
  };
  add(graph);
  for (const NodeId id : graph.sequence()) {
    if (!graph.node(id).op) continue;
    for (const auto& body : nested_bodies(*graph.node(id).op)) add(*body);
  }
  return streams;
}

OpPtr random_key(bool with_algorithm) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    expect_integer_vector(s, in[0], 2);
    expect(s, out[0], Type::U64, {1});
    expect(s, out[1], Type::U64, {2});
    if (out.size() > 2) expect(s, out[2], Type::I32, {});
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    const Philox generator = from_seeds(in[0]);
    out[0].assign(Ints{int64_t(generator.key)});
    out[1].assign(Ints{0, int64_t(generator.high)});
    if (out.size() > 2) out[2].assign(Ints{kPhiloxAlgorithm});
  };
  return define({.name = "RandomKey",
                 .attributes = {{"with_algorithm", with_algorithm}},
                 .outputs = 2u + with_algorithm,
                 .rules = rules,
                 .eval = eval});
}

}  // namespace tract::ops
