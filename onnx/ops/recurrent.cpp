// LSTM, GRU and RNN, as scans that are optimised like any others.
#include "core/control/recurrent.h"

#include <algorithm>
#include <cctype>

#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"

namespace tract::onnx {
namespace {

using enum BinaryFn;

enum class Cell { Rnn, Gru, Lstm };

struct CellActivation {
  std::string name;
  std::optional<float> alpha, beta;
};

// The lists of alphas and betas have entries only for the functions that take one.
std::vector<CellActivation> cell_activations(const Attrs& attrs, Cell cell, size_t directions) {
  std::vector<std::string> usual = {"Sigmoid", "Tanh", "Tanh"}, names = attrs.texts("activations");
  usual =
      cell == Cell::Rnn ? std::vector<std::string>{"Tanh"} : std::vector(usual.begin(), usual.begin() + int(cell) + 1);
  for (size_t i = 0; !attrs.has("activations") && i < directions; ++i)
    names.insert(names.end(), usual.begin(), usual.end());
  if (names.size() < usual.size() * directions) fail("its attribute 'activations' has too few entries");
  const std::vector<float> alphas = attrs.reals("activation_alpha"), betas = attrs.reals("activation_beta");
  std::vector<CellActivation> all;
  size_t alphas_taken = 0, betas_taken = 0;
  for (std::string& name : names) {
    if (!name.empty()) name[0] = char(std::toupper(uint8_t(name[0])));
    const bool has_beta = name == "Affine" || name == "ScaledTanh" || name == "HardSigmoid";
    const bool has_alpha = has_beta || name == "LeakyRelu" || name == "ThresholdedRelu" || name == "Elu";
    CellActivation& function = all.emplace_back(CellActivation{name});
    if (has_alpha && alphas_taken < alphas.size()) function.alpha = alphas[alphas_taken++];
    if (has_beta && betas_taken < betas.size()) function.beta = betas[betas_taken++];
  }
  return all;
}

/// (x, input weights, recurrent weights, biases, lengths, h, and an LSTM's c and peepholes) → (y, h, c)
class RecurrentLayer {
 public:
  RecurrentLayer(const Import& node, Cell cell)
      : node_(node),
        cell_(cell),
        direction_(node.attrs.choice("direction", {"forward", "reverse", "bidirectional"})),
        is_batch_major_(node.attrs.flag("layout")),
        type_(node.input(1).type()),
        activations_(cell_activations(node.attrs, cell, directions())) {
    node.attrs.ignore({"hidden_size", "output_sequence"});
    if (node.attrs.has("clip")) clip_ = node.attrs.real("clip");
  }

  Terms import() const {
    const Term x = swapped({node_.builder, ops::ensure_rank(node_.builder, node_.input(0), 3)});
    std::vector<Terms> results(state_count() + 1);
    for (size_t direction = 0; direction < directions(); ++direction) {
      const Terms own = run(x, int64_t(direction), direction_ == 1 || direction == 1);
      for (size_t port = 0; port < own.size(); ++port) results[port].push_back(own[port]);
    }
    const Term y = stack(results[0], 1);
    Terms outputs = {is_batch_major_ ? y.transpose({2, 0, 1, 3}) : y};
    for (size_t port = 1; port < results.size(); ++port) outputs.push_back(swapped(stack(results[port], 0)));
    return outputs;
  }

 private:
  size_t directions() const { return direction_ == 2 ? 2 : 1; }
  size_t state_count() const { return cell_ == Cell::Lstm ? 2 : 1; }
  Term swapped(const Term& x) const { return is_batch_major_ ? x.transpose({1, 0, 2}) : x; }

  std::optional<Term> optional(size_t slot) const {
    const std::optional<Term> given = node_.optional_input(slot);
    return given && given->fact().size() == 0 ? std::nullopt : given;
  }

  Terms run(const Term& x, int64_t direction, bool is_backwards) const {
    const auto in_order = [&](const Term& frames) { return is_backwards ? frames.reverse(0) : frames; };
    const Term recurrent = node_.input(2).at(0, direction).transpose({1, 0});
    Term frames = in_order(x).matmul(node_.input(1).at(0, direction).transpose({1, 0}));
    ops::Recurrence layer = {.weights = {recurrent}};
    const bool resets_after = cell_ == Cell::Gru && node_.attrs.flag("linear_before_reset");
    if (const std::optional<Term> biases = optional(3)) {
      const Terms halves = biases->at(0, direction).split(0, 2);
      frames = frames + (resets_after ? halves[0] : halves[0] + halves[1]);
      if (resets_after) layer.weights.push_back(halves[1]);
    }
    layer.frames = frames;
    for (size_t i = 0; i < state_count(); ++i) {
      const std::optional<Term> given = optional(5 + i);
      layer.states.push_back(given ? swapped(*given).at(0, direction)
                                   : filled(node_.vector({x.size(1), recurrent.size(0)}), node_.constant(type_, 0)));
    }
    if (const std::optional<Term> peepholes = cell_ == Cell::Lstm ? optional(7) : std::nullopt) {
      for (const Term& part : peepholes->at(0, direction).split(0, 3)) layer.weights.push_back(part);
    }
    // Backwards, a short sequence's padding comes first, and leaves the state as it is.
    std::optional<Term> is_inside;
    const std::optional<Term> lengths = optional(4);
    if (lengths) {
      const Term times = in_order(count_up_to(x.size(0))).unsqueeze(1);
      layer.mask = is_inside = times.apply(Less, lengths->cast(Type::I64)).unsqueeze(2);
    }
    const ops::Recurred done = ops::recur(node_.builder, node_.origin, layer,
                                          [&](Builder& b, Outlet frame, const Outlets& states, const Outlets& weights) {
                                            return step({b, frame}, states, weights, direction, resets_after);
                                          });
    const Term y(node_.builder, done.sequence);
    Terms results = {in_order(is_inside ? is_inside->select(y, node_.constant(type_, 0)) : y)};
    for (const Outlet state : done.states) {
      const Term last(node_.builder, state);
      results.push_back(lengths ? lengths->apply(Greater, 0).unsqueeze(1).select(last, node_.constant(type_, 0))
                                : last);
    }
    return results;
  }

  ops::Activation function(int64_t direction, int position, bool is_clipped = true) const {
    const CellActivation& chosen = activations_[direction * (int(cell_) + 1) + position];
    return [this, &chosen, is_clipped](Builder& b, Outlet sum) -> Outlet {
      InferringBuilder typed;
      typed.target = &b;
      const Term x = typed.assume(sum, Fact(type_, {}));
      return activation(chosen.name, clip_ && is_clipped ? x.clamp(-*clip_, *clip_) : x, chosen.alpha, chosen.beta);
    };
  }

  Outlets step(const Term& frame, const Outlets& states, const Outlets& weights, int64_t direction,
               bool resets_after) const {
    Builder& b = frame.builder();
    const ops::Activation gate = function(direction, 0);
    if (cell_ == Cell::Gru) {
      const ops::GruWeights gru = {weights[0], weights.size() > 1 ? std::optional(weights[1]) : std::nullopt,
                                   resets_after};
      return {ops::gru_update(b, frame, states[0], gru, gate, function(direction, 1))};
    }
    const Term sum = frame + Term(b, states[0]).matmul(weights[0]);
    if (cell_ == Cell::Rnn) return {gate(b, sum)};

    const Terms sums = sum.split(1, 4);  // input, output, forget, candidate
    const auto opening = [&](size_t position, const Term& c) {
      return Term(b,
                  gate(b, weights.size() > 1 ? sums[position] + Term(b, weights[position + 1]) * c : sums[position]));
    };
    const Term old(b, states[1]), input = opening(0, old);
    const Term kept = (node_.attrs.flag("input_forget") ? Operand(1).as(b, type_) - input : opening(2, old)) * old;
    const Term c = kept + input * Term(b, function(direction, 1)(b, sums[3]));
    return {opening(1, c) * Term(b, function(direction, 2, false)(b, c)), c};
  }

  const Import& node_;
  Cell cell_;
  size_t direction_;
  bool is_batch_major_;
  Type type_;
  std::vector<CellActivation> activations_;
  std::optional<float> clip_;
};

}  // namespace

void register_recurrent(Registry& r) {
  for (const auto& [op, cell] : {std::pair{"RNN", Cell::Rnn}, {"GRU", Cell::Gru}, {"LSTM", Cell::Lstm}})
    r.add(op, [cell = cell](Import& node) { return RecurrentLayer(node, cell).import(); }).keeps_type_in_all();
}

}  // namespace tract::onnx
