#include "core/check/jitter.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/cpu/ops/choose_kernel.h"
#include "core/graph/kernel.h"
#include "core/ops/define.h"
#include "core/ops/image/resize.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/einsum.h"
#include "core/ops/math/matmul.h"
#include "core/ops/math/reduce.h"
#include "core/ops/math/unary.h"
#include "core/ops/nn/attention.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/normalise.h"
#include "core/ops/nn/pool.h"
#include "core/ops/quant/quantize.h"

namespace tract {
namespace {

enum class Rounds { Never, EachResult, EachTerm };

template <class T>
bool is_among(const T& value, std::initializer_list<T> others) {
  return std::ranges::find(others, value) != others.end();
}

Rounds rounding_of_definition(std::string_view name) {
  if (is_among<std::string_view>(name, {"Dequantise", "LinSpace", "ComplexAbs", "Angle", "Cumprod", "RgbToHsv",
                                        "HsvToRgb", "TurnHue", "ScaleSaturation"})) {
    return Rounds::EachResult;
  }
  const bool adds_segments = name.find("Segment") != std::string_view::npos &&
                             (name.ends_with("Sum") || name.ends_with("Mean") || name.ends_with("SqrtN"));
  const bool adds = adds_segments || name.ends_with("FFT") || name.starts_with("Solve") ||
                    is_among<std::string_view>(
                        name, {"Spectrogram", "Mfcc", "Determinant", "Cholesky", "LRN", "Cumsum", "CumulativeLogsumexp",
                               "SparseMatMul", "SparseCrossEntropy", "ScaleAndTranslate"});
  return adds ? Rounds::EachTerm : Rounds::Never;
}

std::optional<kernels::ElementFn> element_function(const Node& node) {
  if (const auto* unary = node.as<ops::Unary>()) return row_of(unary->fn);
  if (const auto* binary = node.as<ops::Binary>()) return row_of(binary->fn);
  return std::nullopt;
}

// An op that is not listed counts as exact, which can only make a check stricter.
Rounds rounding_of(const Node& node) {
  if (const std::optional<kernels::ElementFn> fn = element_function(node))
    return has_trait(*fn, kernels::element_traits::kExact) ? Rounds::Never : Rounds::EachResult;
  if (const auto* reduce = node.as<ops::Reduce>())
    return reduce->fn <= ops::ReduceFn::Prod ? Rounds::EachTerm : Rounds::Never;
  if (const auto* pool = node.as<ops::Pool>()) return pool->fn == ops::PoolFn::Max ? Rounds::Never : Rounds::EachTerm;
  if (const auto* defined = node.as<ops::Defined>()) return rounding_of_definition(defined->definition.name);
  if (node.as<ops::Softmax>() || node.as<ops::Resize>() || node.as<ops::Dequantize>()) return Rounds::EachResult;
  const bool adds = node.as<ops::Conv>() || node.as<ops::ConvTranspose>() || node.as<ops::MatMul>() ||
                    node.as<ops::Einsum>() || node.as<ops::Attention>() || node.as<ops::LayerNorm>();
  return adds ? Rounds::EachTerm : Rounds::Never;
}

// IEEE 754 fixes these results to the last bit. They pass on the jitter of their operands, and add none.
bool is_correctly_rounded(const Node& node) {
  const std::optional<Type> type = node.outputs[0].fact.type;
  if (type != Type::F32 && type != Type::F64) return false;
  const std::optional<kernels::ElementFn> fn = element_function(node);
  return fn && has_trait(*fn, kernels::element_traits::kCorrectlyRounded);
}

// The finaliser of SplitMix64.
uint64_t mixed(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// The real numbers of a tensor, as floats or doubles.
template <class T>
struct Reals {
  static uint64_t bits_of(T value) {
    return std::bit_cast<std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>(value);
  }

  bool is_narrow() const { return digits < std::numeric_limits<T>::digits; }

  // A whole number, or one that ends in many zero bits, is hardly the result of rounding.
  bool looks_exact(T value) const {
    if (!is_narrow() && (bits_of(value) & 0xff) == 0) return true;
    return std::abs(value) < T(int64_t{1} << (digits - 2)) && T(int64_t(value)) == value;
  }

  // By up to `last_bits` times the type's epsilon, relatively.
  template <class Key>
  void jitter(double last_bits, bool spares_exact, Key key) {
    // The narrow types are summed in f32, and rounded once.
    const auto step = T(std::ldexp(is_narrow() ? 0.5 : last_bits, 1 - digits - 31));
    for (size_t i = 0; i < values.size(); ++i) {
      const T value = values[i];
      if (spares_exact && looks_exact(value)) continue;
      const T moved = value + value * (T(int32_t(mixed(key(i, bits_of(value))))) * step);
      if (std::isfinite(moved) && value != 0) values[i] = moved;
    }
  }

  std::span<T> values;
  /// Of the tensor's own type.
  int digits = std::numeric_limits<T>::digits;
};

// `tensor` is a copy, which shares its elements.
template <class Visit>
void visit_reals(Tensor tensor, bool writes, Visit visit) {
  const Type type = tensor.type();
  const size_t count = size_t(tensor.size()) * (is_complex(type) ? 2 : 1);
  auto* data = const_cast<std::byte*>(tensor.data());
  if (type == Type::F32 || type == Type::C64) return visit(Reals<float>{{reinterpret_cast<float*>(data), count}});
  if (type == Type::F64 || type == Type::C128) return visit(Reals<double>{{reinterpret_cast<double*>(data), count}});
  Tensor wide = tensor.cast(Type::F32);
  visit(Reals<float>{wide.mutable_values<float>(), type == Type::F16 ? 11 : 8});
  if (writes) tensor.assign(wide);
}

bool looks_exact(const Tensor& tensor) {
  bool is_exact = true;
  if (!is_inexact(tensor.type())) return true;
  visit_reals(tensor, false, [&](auto reals) {
    is_exact = std::ranges::all_of(reals.values, [&](auto value) { return reals.looks_exact(value); });
  });
  return is_exact;
}

// The roundings of a sum's steps add up like a random walk. One epsilon for a single step also covers the few last
// bits by which vector functions differ.
double last_bits_of_sum(const Op& op, const Facts& in, const Facts& out) {
  const auto results = double(std::max<int64_t>(out[0].size().integer().value_or(1), 1));
  const int64_t products = op.multiply_adds(in, out).integer().value_or(0);
  const double terms = double(products > 0 ? products : in[0].size().integer().value_or(0)) / results;
  return 1 + std::sqrt(out[0].is_fixed() ? terms : 0) / 4;
}

class JitterKernel : public Kernel {
 public:
  JitterKernel(OpPtr op, Rounds rounds, uint64_t salt, const Preparation& preparation)
      : op_(std::move(op)), kernel_(choose_kernel(*op_, preparation)), salt_(salt) {
    if (rounds != Rounds::EachTerm) return;
    const Facts& in = preparation.in;
    last_bits_ = last_bits_of_sum(*op_, in, preparation.out);
    const auto terms = std::ranges::find_if(in, [](const Fact& fact) { return is_inexact(*fact.type) && !fact.value; });
    if (terms != in.end()) terms_ = terms - in.begin();
  }

  size_t scratch_bytes(int threads) const override { return kernel_ ? kernel_->scratch_bytes(threads) : 0; }
  std::unique_ptr<KernelState> make_state(Session& session) const override {
    return kernel_ ? kernel_->make_state(session) : nullptr;
  }

  void run(const Call& call) const override {
    Tensors in = call.in;
    if (terms_ && !std::ranges::all_of(in, looks_exact)) {
      in[*terms_] = in[*terms_].clone();
      // By position, since equal terms meet unequal partial sums.
      visit_reals(in[*terms_], true, [&](auto reals) {
        reals.jitter(last_bits_, false,
                     [&](size_t position, uint64_t bits) { return ~salt_ + bits + (position << 32); });
      });
    }
    kernel_ ? kernel_->run({in, call.out, call.scratch, call.state, call.session}) : op_->eval(in, call.out);
    for (const Tensor& result : call.out) {
      if (!is_inexact(result.type()) || std::ranges::count(in, result.unaligned_data(), &Tensor::unaligned_data))
        continue;
      // By value, since equal results round alike: scores that a large mask has swallowed stay equal.
      visit_reals(result, true, [&](auto reals) {
        reals.jitter(last_bits_, true, [&](size_t /*position*/, uint64_t bits) { return salt_ + bits; });
      });
    }
  }

 private:
  OpPtr op_;
  std::unique_ptr<Kernel> kernel_;
  uint64_t salt_;
  double last_bits_ = 1;
  /// The input that holds a sum's terms.
  std::optional<size_t> terms_;
};

// Only its kernel jitters. What analysis works out with `eval`, such as a size, stays as it is.
class Jittered : public Op {
 public:
  Jittered(OpPtr op, Rounds rounds, uint64_t salt) : op_(std::move(op)), rounds_(rounds), salt_(salt) {}
  std::string name() const override { return op_->name(); }
  size_t output_count() const override { return op_->output_count(); }
  void rules(Solver& s, Ports in, Ports out) const override { op_->rules(s, in, out); }
  void eval(const Tensors& in, Tensors& out) const override { op_->eval(in, out); }
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override {
    return std::make_unique<JitterKernel>(op_, rounds_, salt_, preparation);
  }

 private:
  OpPtr op_;
  Rounds rounds_;
  uint64_t salt_;
};

class Jitterer {
 public:
  explicit Jitterer(int trial) : salt_(uint64_t(trial) << 32) {}

  Graph apply(Graph graph) {
    // A user's op of several steps, such as a batch norm, does not say in which order they are taken.
    std::map<Origins, int> steps;
    for (const NodeId id : graph.order()) steps[graph.node(id).origins] += rounding_of(graph.node(id)) != Rounds::Never;
    for (const NodeId id : graph.order()) {
      const Node& node = graph.node(id);
      if (Bodies bodies = node.op->bodies(); !bodies.empty()) {
        for (auto& body : bodies) body = apply_once(body);
        graph.set_op(id, node.op->with_bodies(std::move(bodies)));
      } else if (const Rounds rounds = rounding_of(node); rounds != Rounds::Never) {
        if (!is_inexact(node.outputs[0].fact.type.value_or(Type::F32))) continue;
        if (is_correctly_rounded(node) && (node.origins.empty() || steps[node.origins] == 1)) continue;
        graph.set_op(id, make_op<Jittered>(node.op, rounds, mixed(++salt_)));
      }
    }
    return graph;
  }

 private:
  std::shared_ptr<const Graph> apply_once(const std::shared_ptr<const Graph>& body) {
    if (!done_.contains(body)) done_.emplace(body, std::make_shared<const Graph>(apply(*body)));
    return done_.at(body);
  }

  uint64_t salt_;
  /// Branches may share their bodies.
  std::map<std::shared_ptr<const Graph>, std::shared_ptr<const Graph>> done_;
};

}  // namespace

Graph with_jitter(const Graph& graph, int trial) { return Jitterer(trial).apply(graph); }

}  // namespace tract
