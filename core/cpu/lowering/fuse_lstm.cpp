#include <algorithm>

#include "core/control/scan.h"
#include "core/cpu/lowering/lowering.h"
#include "core/cpu/lowering/strided_view.h"
#include "core/kernels/lstm.h"
#include "core/kernels/tuning.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/matmul.h"
#include "core/ops/math/unary.h"

namespace tract {
namespace {

using ops::BinaryFn;
using ops::UnaryFn;

/// What the body of a scan turned out to compute. The positions are among its inputs.
struct Cell {
  size_t h = 0;
  size_t c = 0;
  int64_t sequences = 0;
  int64_t units = 0;
  kernels::Lstm::Gates gates{};
  Tensor recurrent;
  std::vector<float> bias;
  float bound = std::numeric_limits<float>::infinity();
};

class LstmKernel : public Kernel {
 public:
  LstmKernel(const Cell& cell, std::shared_ptr<const kernels::Lstm> lstm)
      : h_(cell.h),
        c_(cell.c),
        sequences_(cell.sequences),
        units_(cell.units),
        bound_(cell.bound),
        lstm_(std::move(lstm)) {}

  void run(const Call& call) const override {
    const auto floats = [&](size_t port) { return call.out[port].mutable_values<float>().data(); };
    for (const size_t port : {h_, c_}) call.out[port].assign(call.in[port]);
    lstm_->run({size_t(call.in[2].dim(0)), sequences_, call.in[2].values<float>().data(), floats(h_), floats(c_),
                call.out.size() > 2 ? floats(2) : nullptr, reinterpret_cast<float*>(call.scratch), bound_},
               &call.session.threads);
  }

  size_t scratch_bytes(int /*threads*/) const override { return sequences_ * units_ * sizeof(float); }

 private:
  size_t h_, c_, sequences_, units_;
  float bound_;
  std::shared_ptr<const kernels::Lstm> lstm_;
};

/// Takes and gives what the scan did.
class FusedLstm : public Op {
 public:
  FusedLstm(Cell cell, Facts results) : cell_(std::move(cell)), results_(std::move(results)) {}
  std::string name() const override { return "FusedLstm"; }
  Attributes attributes() const override { return {{"units", cell_.units}}; }
  size_t output_count() const override { return results_.size(); }
  bool has_eval() const override { return false; }
  Dim multiply_adds(const Facts& in, const Facts& /*out*/) const override { return in[2].size() * cell_.units; }
  Tensors parameters() const override { return {cell_.recurrent, Tensor::of<float>({4 * cell_.units}, cell_.bias)}; }

  void rules(Solver& s, Ports /*in*/, Ports out) const override {
    for (size_t port = 0; port < out.size(); ++port) s.equals(out[port], results_[port]);
  }

  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override {
    const auto [i, f, g, o] = cell_.gates;
    std::string layout = fmt::format("lstm {} {} {} {} {} ", int(kernels::current_isa()), i, f, g, o);
    layout.append(reinterpret_cast<const char*>(cell_.bias.data()), cell_.bias.size() * sizeof(float));
    const size_t units = cell_.units;
    return std::make_unique<LstmKernel>(cell_, preparation.weights.get<kernels::Lstm>(cell_.recurrent, layout, [&] {
      const kernels::Matrix recurrent = {cell_.recurrent.unaligned_data(), units, 4 * units, 4 * units};
      return std::make_shared<const kernels::Lstm>(recurrent, cell_.bias.data(), cell_.gates);
    }));
  }

 private:
  Cell cell_;
  Facts results_;
};

/// Reads a body whose inputs are two states and a frame, and whose shapes are all fixed. Operands must have as many
/// elements as their results, so views between them change nothing.
class CellReader {
 public:
  CellReader(const Graph& body, Cell& cell) : body_(body), cell_(cell) {}

  bool read() {
    const Outlet h = output(cell_.h), c = output(cell_.c);
    if (body_.outputs().size() > 2 && output(2) != h) return false;
    std::optional<Outlet> i, f, g, o;
    for (const auto& [gate, squashed] : operands(h, BinaryFn::Mul)) {
      if (argument(squashed, UnaryFn::Tanh) == c) o = argument(gate, UnaryFn::Sigmoid);
    }
    for (const auto& [kept, added] : operands(read_bound(c), BinaryFn::Add)) {
      for (const auto& [gate, old] : operands(kept, BinaryFn::Mul)) {
        if (old != input(cell_.c)) continue;
        f = argument(gate, UnaryFn::Sigmoid);
        for (const auto& [opening, signal] : operands(added, BinaryFn::Mul)) {
          if (argument(signal, UnaryFn::Tanh))
            i = argument(opening, UnaryFn::Sigmoid), g = argument(signal, UnaryFn::Tanh);
        }
      }
    }
    cell_.bias.assign(4 * cell_.units, 0);
    return i && f && g && o && read_gate(0, *i) && read_gate(1, *f) && read_gate(2, *g) && read_gate(3, *o) &&
           read_sum(*sum_, kMaxTerms) && frames_ == 1 && products_ == 1;
  }

 private:
  static constexpr int kMaxTerms = 4;

  Outlet plain(Outlet outlet) const { return dense_view(body_, outlet).source; }
  Outlet input(size_t position) const { return body_.inputs()[position].outlet; }
  Outlet output(size_t position) const { return plain(body_.outputs()[position].outlet); }

  std::optional<Outlet> argument(Outlet outlet, UnaryFn fn) const {
    const auto* op = body_.node(outlet).as<ops::Unary>();
    return op && op->fn == fn ? std::optional(plain(body_.node(outlet).inputs[0])) : std::nullopt;
  }

  /// In both orders, if `outlet` is made by that function. A constant may be broadcast.
  std::vector<std::pair<Outlet, Outlet>> operands(Outlet outlet, BinaryFn fn) const {
    const Node& node = body_.node(outlet);
    const auto fits = [&](Outlet x) {
      return body_.fact(x).value || body_.fact(x).size() == body_.fact(outlet).size();
    };
    if (!node.as<ops::Binary>() || node.as<ops::Binary>()->fn != fn || !std::ranges::all_of(node.inputs, fits))
      return {};
    return {{plain(node.inputs[0]), plain(node.inputs[1])}, {plain(node.inputs[1]), plain(node.inputs[0])}};
  }

  /// What is clipped, if `outlet` is max(min(x, bound), -bound). Otherwise `outlet` itself.
  Outlet read_bound(Outlet outlet) {
    const auto number = [&](Outlet x) {
      return body_.fact(x).value.size() == 1 ? body_.fact(x).value.values<float>()[0] : 0;
    };
    for (const auto& [capped, low] : operands(outlet, BinaryFn::Maximum)) {
      for (const auto& [x, high] : operands(capped, BinaryFn::Minimum)) {
        if (!(number(high) > 0) || number(low) != -number(high)) continue;
        cell_.bound = number(high);
        return x;
      }
    }
    return outlet;
  }

  /// A quarter of the columns of the sum, perhaps plus a number, as a forget bias is.
  bool read_gate(size_t gate, Outlet outlet) {
    float shift = 0;
    for (const auto& [rest, term] : operands(outlet, BinaryFn::Add)) {
      if (body_.fact(term).value.size() == 1) outlet = rest, shift = body_.fact(term).value.values<float>()[0];
    }
    const int64_t units = cell_.units;
    const std::optional<StridedView> view = reshaped(trace_view(body_, outlet), {cell_.sequences, units});
    const int64_t offset = view ? view->offset.integer().value_or(-1) : -1;
    if (offset < 0 || view->source != sum_.value_or(view->source) || offset % units != 0 || offset >= 4 * units ||
        view->strides != Dims{cell_.sequences > 1 ? 4 * units : 0, units > 1 ? 1 : 0} ||
        std::count(cell_.gates.begin(), cell_.gates.begin() + gate, offset) > 0) {
      return false;
    }
    sum_ = view->source;
    std::fill_n(&cell_.bias[cell_.gates[gate] = offset], units, shift);
    return body_.fact(*sum_).size() == cell_.sequences * 4 * units;
  }

  /// Of the frame, h times constant weights, and biases.
  bool read_sum(Outlet outlet, int depth) {
    if (outlet == input(2)) return ++frames_ == 1;
    const Node& node = body_.node(outlet);
    if (const auto* product = node.as<ops::MatMul>()) {
      cell_.recurrent = body_.fact(node.inputs[1]).value;
      ++products_;
      return !product->transpose_a && !product->transpose_b && plain(node.inputs[0]) == input(cell_.h) &&
             cell_.recurrent && cell_.recurrent.shape() == Shape{cell_.units, 4 * cell_.units};
    }
    if (depth == 0 || operands(outlet, BinaryFn::Add).empty()) return false;
    return std::ranges::all_of(node.inputs, [&](Outlet term) {
      const Tensor& bias = body_.fact(term).value;
      if (!bias) return read_sum(plain(term), depth - 1);
      if (bias.size() != 4 * cell_.units || bias.dim(-1) != bias.size()) return false;
      std::ranges::transform(cell_.bias, bias.values<float>(), cell_.bias.begin(), std::plus());
      return true;
    });
  }

  const Graph& body_;
  Cell& cell_;
  std::optional<Outlet> sum_;
  int frames_ = 0;
  int products_ = 0;
};

// A scan whose step is an ordinary LSTM cell runs as one kernel.
std::optional<Patch> fuse_lstm(Match& match) {
  const auto* scan = match.node.as<ops::Scan>();
  if (!scan || scan->layout.carried != 2 || scan->layout.scanned != 1 || match.node.inputs.size() != 3 ||
      match.node.outputs.size() > 3 || scan->purity() != Purity::Pure) {
    return std::nullopt;
  }
  const Facts in = match.graph.input_facts(match.id), out = match.graph.output_facts(match.id);
  const auto is_usable = [](const Fact& fact) { return fact.type == Type::F32 && fact.is_fixed() && fact.size() != 0; };
  if (!std::ranges::all_of(in, is_usable) || !std::ranges::all_of(out, is_usable) || in[0].rank() != 2 ||
      in[0].shape != in[1].shape || in[2].size() != in[2].dim(0) * in[0].size() * 4 ||
      !in[0].dim(0).is_at_most(kernels::tuning::kMaxLstmSequences)) {
    return std::nullopt;
  }
  const Graph body = scan->solved_body(0, in);
  for (const NodeId id : body.order()) {
    if (!std::ranges::all_of(body.output_facts(id), &Fact::is_fixed)) return std::nullopt;
  }
  for (const size_t h : {0, 1}) {
    Cell cell = {h, 1 - h, *in[0].dim(0).integer(), *in[0].dim(1).integer()};
    if (!CellReader(body, cell).read()) continue;
    Patch patch(match.graph);
    const Outlets results = patch.add_all(make_op<FusedLstm>(std::move(cell), out), match.node.inputs);
    for (uint32_t port = 0; port < results.size(); ++port) patch.replace(match.output(port), results[port]);
    return patch;
  }
  return match.decline("its step is no ordinary LSTM cell");
}

}  // namespace

Pass lstm_fusion() { return {"fuse-lstm", {{"fuse-lstm", fuse_lstm}}}; }

}  // namespace tract
