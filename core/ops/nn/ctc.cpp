#include "core/ops/nn/ctc.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <queue>
#include <tuple>

#include "core/base/checked.h"
#include "core/base/limits.h"
#include "core/ops/array/rows.h"
#include "core/ops/array/sparse.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

// Probabilities are held as their logarithms.
constexpr double kImpossible = -INFINITY;

double log_sum(double a, double b) {
  if (a == kImpossible || b == kImpossible) return a == kImpossible ? b : a;
  return std::max(a, b) + std::log1p(std::exp(-std::fabs(a - b)));
}

class Logits {
 public:
  Logits(const Tensor& logits, const Tensor& given_lengths)
      : lengths(given_lengths.ints()), classes(logits.dim(2)), values_(logits.cast(Type::F64)) {
    if (logits.dim(0) == 0 || classes == 0)
      fail("its logits {} have no steps or no classes", to_string(logits.shape()));
    for (const int64_t length : lengths) {
      if (length > logits.dim(0))
        fail("a sequence has the length {}, and the logits have {} steps", length, logits.dim(0));
    }
  }

  int64_t offset(size_t example, int64_t step) const { return (step * values_.dim(1) + int64_t(example)) * classes; }
  std::span<const double> at(size_t example, int64_t step) const {
    return values_.values<double>().subspan(offset(example, step), classes);
  }
  std::vector<double> log_softmax(size_t example, int64_t step) const {
    const std::span<const double> row = at(example, step);
    const double greatest = std::ranges::max(row);
    double total = 0;
    for (const double logit : row) total += std::exp(logit - greatest);
    std::vector<double> logs(row.begin(), row.end());
    for (double& value : logs) value = value - greatest - std::log(total);
    return logs;
  }

  const Ints lengths;
  const int64_t classes;

 private:
  Tensor values_;
};

// Gives the size of the batch.
Dim logits_rules(Solver& s, const Port& logits, const Port& lengths) {
  s.require(logits.type, is_float, "a float type");
  s.equals(logits.rank, 3);
  expect_integers(s, lengths, 1);
  s.equals(lengths.shape[0], logits.shape[1], "examples");
  return logits->dim(1);
}

void decoder_rules(Solver& s, Ports in, Ports out) {
  const size_t paths = out.size() / 3;
  s.equals(out.back().shape, Dims{logits_rules(s, in[0], in[1]), int64_t(paths)});
  s.equals(out.back().type, in[0].type);
  for (size_t path = 0; path < paths; ++path) {
    sparse_rules(s, out, path, 2, paths);
    s.equals(out[paths + path].type, Type::I64);
  }
}

// One path for each example.
struct DecodedPaths {
  void end_example() { splits.push_back(std::ssize(labels)); }
  void store(Tensors& out, size_t path) const {
    const size_t paths = out.size() / 3;
    std::tie(out[path], out[2 * paths + path]) = sparse_layout(splits);
    out[paths + path] = vector_of(Type::I64, labels);
  }

  Ints labels, splits = {0};
};

void decode_greedily(bool merges_repeats, int64_t blank, const Tensors& in, Tensors& out) {
  const Logits logits(in[0], in[1]);
  if (blank < 0) blank += logits.classes;
  if (blank < 0 || blank >= logits.classes) fail("its blank is not one of its {} classes", logits.classes);
  DecodedPaths decoded;
  std::vector<double> costs(logits.lengths.size());
  for (size_t example = 0; example < costs.size(); ++example, decoded.end_example()) {
    for (int64_t step = 0, last = -1; step < logits.lengths[example]; ++step) {
      const std::span<const double> row = logits.at(example, step);
      const int64_t best = std::ranges::max_element(row) - row.begin();
      costs[example] -= row[best];
      if (best != blank && !(merges_repeats && best == last)) decoded.labels.push_back(best);
      last = best;
    }
  }
  decoded.store(out, 0);
  out[3].assign(costs);
}

// Prefix beam search. Candidates enter and leave the beam in the same order as in TensorFlow, since a prefix that
// leaves it loses the probability that it had gathered.
class BeamSearch {
 public:
  explicit BeamSearch(size_t width) : width_(width), claim_(0, kPurpose) { prefixes_[0].now = {0, kImpossible, 0}; }

  void advance(const std::vector<double>& logs) {
    for (const size_t id : beam_) prefixes_[id].before = prefixes_[id].now;
    for (const size_t id : beam_) {
      Prefix& prefix = prefixes_[id];
      if (id != 0) {
        const Prefix& parent = prefixes_[prefix.parent];
        if (parent.is_active()) prefix.now.label = log_sum(prefix.now.label, parent.leading_to(prefix.label));
        prefix.now.label += logs[prefix.label];
      }
      prefix.now.blank = prefix.before.total + logs.back();
      prefix.now.total = log_sum(prefix.now.blank, prefix.now.label);
      push(id);
    }
    for (const size_t id : beam_) {
      if (!would_enter(prefixes_[id].before.total)) continue;
      for (int64_t label = 0; label + 1 < std::ssize(logs); ++label) extend(id, label, logs[label]);
    }
    beam_.resize(next_.size());
    for (size_t place = beam_.size(); place-- > 0; next_.pop()) beam_[place] = next_.top().second;
  }

  size_t size() const { return beam_.size(); }

  /// Appends the labels of the prefix in that place, and gives its probability.
  double read(size_t place, bool merges_repeats, Ints& labels) const {
    Ints reversed;
    for (size_t id = beam_[place]; id != 0; id = prefixes_[id].parent) {
      if (!merges_repeats || reversed.empty() || reversed.back() != prefixes_[id].label)
        reversed.push_back(prefixes_[id].label);
    }
    labels.insert(labels.end(), reversed.rbegin(), reversed.rend());
    return prefixes_[beam_[place]].now.total;
  }

 private:
  static constexpr std::string_view kPurpose = "the beam search";

  /// Of the paths that end in a blank, of those that end in the last label, and of both.
  struct Chances {
    double blank = kImpossible, label = kImpossible, total = kImpossible;
  };
  struct Prefix {
    bool is_active() const { return now.total != kImpossible; }
    /// A label is repeated only across a blank.
    double leading_to(int64_t next) const { return next == label ? before.blank : before.total; }

    size_t parent = 0;
    int64_t label = -1;
    Chances before, now;
    std::map<int64_t, size_t> children;
  };

  bool would_enter(double chance) const {
    return chance > kImpossible && (next_.size() < width_ || chance > next_.top().first);
  }

  void push(size_t id) {
    const double chance = prefixes_[id].now.total;
    next_.emplace(std::isnan(chance) ? kImpossible : chance, id);
  }

  void extend(size_t parent, int64_t label, double log) {
    const auto known = prefixes_[parent].children.find(label);
    size_t id = known == prefixes_[parent].children.end() ? 0 : known->second;
    if (id != 0 && prefixes_[id].is_active()) return;
    const double chance = log + prefixes_[parent].leading_to(label);
    if (!would_enter(chance)) {
      if (id != 0) prefixes_[id].before = prefixes_[id].now = {};
      return;
    }
    if (id == 0) {
      claim_.grow(3 * sizeof(Prefix), kPurpose);
      prefixes_[parent].children[label] = id = prefixes_.size();
      prefixes_.push_back({parent, label});
    }
    if (next_.size() == width_) {
      prefixes_[next_.top().second].now = {};
      next_.pop();
    }
    prefixes_[id].now = {kImpossible, chance, chance};
    push(id);
  }

  size_t width_;
  MemoryClaim claim_;
  /// A tree, whose root is the empty prefix.
  std::vector<Prefix> prefixes_ = std::vector<Prefix>(1);
  /// Best first.
  std::vector<size_t> beam_ = {0};
  /// The beam that is being gathered, with its worst on top.
  std::priority_queue<std::pair<double, size_t>, std::vector<std::pair<double, size_t>>, std::greater<>> next_;
};

void decode_by_beam(int64_t width, bool merges_repeats, const Tensors& in, Tensors& out) {
  const Logits logits(in[0], in[1]);
  std::vector<DecodedPaths> decoded(out.size() / 3);
  std::vector<double> chances;
  for (size_t example = 0; example < logits.lengths.size(); ++example) {
    BeamSearch search(width);
    for (int64_t step = 0; step < logits.lengths[example]; ++step) search.advance(logits.log_softmax(example, step));
    if (search.size() < decoded.size())
      fail("it needs {} paths, and example {} has only {}", decoded.size(), example, search.size());
    for (size_t path = 0; path < decoded.size(); ++path) {
      chances.push_back(search.read(path, merges_repeats, decoded[path].labels));
      decoded[path].end_example();
    }
  }
  for (size_t path = 0; path < decoded.size(); ++path) decoded[path].store(out, path);
  out.back().assign(chances);
}

// The labels of one example, with a blank before, between and after them.
Ints states_of(std::span<const int64_t> labels, int64_t classes, const CtcLossOptions& options) {
  const int64_t blank = classes - 1;
  Ints states = {blank};
  bool has_ended = false;
  for (size_t i = 0; i < labels.size(); ++i) {
    if (options.collapses_labels && i > 0 && labels[i] == labels[i - 1]) continue;
    const bool is_padding = labels[i] >= blank;
    if (!is_padding && has_ended) fail("its labels hold a blank before their end");
    if (!is_padding) states.insert(states.end(), {checked_index(labels[i], classes), blank});
    has_ended = is_padding;
  }
  return states;
}

// For each step and state, the probability of the paths that reach it, without that step's own.
std::vector<double> arrivals(const Ints& states, const std::vector<std::vector<double>>& logs, bool merges_repeats) {
  const size_t count = states.size();
  std::vector<double> all(logs.size() * count, kImpossible);
  std::fill_n(all.begin(), std::min<size_t>(count, 2), 0);
  for (size_t step = 1; step < logs.size(); ++step) {
    const auto from = [&](size_t state) { return all[(step - 1) * count + state] + logs[step - 1][states[state]]; };
    for (size_t state = 0; state < count; ++state) {
      const bool is_label = state % 2 == 1;
      double sum = merges_repeats || !is_label ? from(state) : kImpossible;
      if (state > 0) sum = log_sum(sum, from(state - 1));
      if (state > 1 && is_label && !(merges_repeats && states[state] == states[state - 2]))
        sum = log_sum(sum, from(state - 2));
      all[step * count + state] = sum;
    }
  }
  return all;
}

// The forward-backward algorithm.
void measure_loss(const CtcLossOptions& options, const Tensors& in, Tensors& out) {
  const Logits logits(in[0], in[3]);
  const std::optional<Ints> splits = row_splits(in[1], vector_of(Type::I64, {in[3].size()}));
  if (!splits) fail("the rows of its labels are out of order");
  for (int64_t entry = 0; entry < in[2].size(); ++entry) {
    const std::span<const int64_t> index = entry_index(in[1], entry);
    if (index[1] < 0 || (entry > 0 && !precedes(entry_index(in[1], entry - 1), index)))
      fail("the index {} of its labels is negative, repeated or out of order", to_string(index));
  }
  const Ints labels = in[2].ints();
  Tensor gradient = Tensor::zeros(Type::F64, in[0].shape());
  std::vector<double> losses(logits.lengths.size());
  for (size_t example = 0; example < losses.size(); ++example) {
    const int64_t steps = logits.lengths[example];
    if (steps < 0) fail("a sequence has the length {}", steps);
    const std::span own(labels.begin() + (*splits)[example], labels.begin() + (*splits)[example + 1]);
    const Ints states = states_of(own, logits.classes, options);
    const int64_t count = std::ssize(states);
    if (own.empty()) fail("example {} has no labels", example);
    if (std::ssize(own) > steps) {
      if (options.ignores_long_labels) continue;
      fail("example {} has {} labels and only {} steps", example, own.size(), steps);
    }
    const MemoryClaim claim(checked_mul(steps, (2 * count + 2 * logits.classes) * int64_t(sizeof(double))),
                            "its paths");
    std::vector<std::vector<double>> logs;
    for (int64_t step = 0; step < steps; ++step) logs.push_back(logits.log_softmax(example, step));
    const std::vector<double> forwards = arrivals(states, logs, options.merges_repeats),
                              backwards = arrivals({states.rbegin(), states.rend()}, {logs.rbegin(), logs.rend()},
                                                   options.merges_repeats);
    const auto through = [&](int64_t step, int64_t state) {
      return forwards[step * count + state] + logs[step][states[state]] + backwards.rbegin()[step * count + state];
    };
    double total = kImpossible;
    for (int64_t state = 0; state < count; ++state) total = log_sum(total, through(0, state));
    losses[example] = -total;
    for (int64_t step = 0; step < steps; ++step) {
      double* slopes = &gradient.mutable_values<double>()[logits.offset(example, step)];
      for (int64_t i = 0; i < logits.classes; ++i) slopes[i] = std::exp(logs[step][i]);
      for (int64_t state = 0; state < count && total != kImpossible; ++state)
        slopes[states[state]] -= std::exp(through(step, state) - total);
    }
  }
  out[0].assign(losses);
  out[1].assign(gradient);
}

}  // namespace

OpPtr ctc_greedy_decoder(bool merges_repeats, int64_t blank) {
  return define({.name = "CTCGreedyDecoder",
                 .attributes = {{"merge_repeated", merges_repeats}, {"blank_index", blank}},
                 .outputs = 4,
                 .rules = decoder_rules,
                 .eval = [=](const Tensors& in, Tensors& out) { decode_greedily(merges_repeats, blank, in, out); }});
}

OpPtr ctc_beam_decoder(int64_t beam_width, size_t paths, bool merges_repeats) {
  if (paths < 1 || beam_width < int64_t(paths)) fail("a beam of width {} cannot give {} paths", beam_width, paths);
  return define(
      {.name = "CTCBeamSearchDecoder",
       .attributes = {{"beam_width", beam_width}, {"top_paths", paths}, {"merge_repeated", merges_repeats}},
       .outputs = 3 * paths + 1,
       .rules = decoder_rules,
       .eval = [=](const Tensors& in, Tensors& out) { decode_by_beam(beam_width, merges_repeats, in, out); }});
}

OpPtr ctc_loss(CtcLossOptions options) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.equals(out[0].shape, Dims{logits_rules(s, in[0], in[3])});
    if (in[0]->size() == 0) fail("its logits are empty");
    s.equals(out[0].type, in[0].type);
    s.alike(out[1], in[0]);
    expect(s, in[1], Type::I64, {Dim(), 2});
    expect_integers(s, in[2]);
    share_leading_axes(s, in[2], 0, in[1], 1);
  };
  return define({.name = "CTCLoss",
                 .attributes = {{"preprocess_collapse_repeated", options.collapses_labels},
                                {"ctc_merge_repeated", options.merges_repeats},
                                {"ignore_longer_outputs_than_inputs", options.ignores_long_labels}},
                 .outputs = 2,
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) { measure_loss(options, in, out); }});
}

}  // namespace tract::ops
