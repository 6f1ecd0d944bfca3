#pragma once

#include <set>

#include "core/check/conversion/layout.h"
#include "core/check/conversion/recording.h"
#include "core/tensor/similarity.h"

namespace tract {

/// A value of the driven model, and the recorded model's value for the same thing.
struct ValuePair {
  /// The relative error, which is 1 at most. It is 1 if the sizes differ.
  double error() const;

  uint32_t partner;
  /// From the partner to the driven value, when that has `shape`. Missing if their sizes differ.
  std::optional<Layout> layout = {};
  std::optional<Shape> shape = {};
  Similarity similarity = {};
  /// Set if only names and structure pair them. The partner then does not take the driven value's place.
  bool is_guess = false;
  /// Whether an earlier cause of its error has been looked for.
  bool is_traced = false;
};

/// The values that lie before one, as far back as those that are paired.
struct Stretch {
  /// In running order, without the last value itself.
  std::vector<uint32_t> inner, starts;
  /// For all of these and the last: the most layers between a start and it.
  std::map<uint32_t, int> depths;
};

/// Finds which values of two models are the same. One model is recorded. The other is driven: wherever a value of its
/// run matches a recorded one, that takes its place, so that each pair shows only the error that arose since the pairs
/// before it.
class Pairing {
 public:
  /// The models must outlive it. `narrowness` is that of the narrower.
  Pairing(TracedModel& recorded, TracedModel& driven, Narrowness narrowness);

  /// For inputs and outputs, which are never paired by their values.
  void fix(uint32_t driven_value, uint32_t recorded_value);

  /// Runs both models on a sample, and pairs what matches. Pairs from earlier samples stay.
  void match(const Tensors& recorded_inputs, Tensors driven_inputs);
  /// After a fault nothing matches, so this goes back from each pair that differs to the values that first do. Two
  /// values are taken to be the same if putting one in the other's place makes later values match again.
  void trace_faults();

  /// Runs the driven model on the latest sample, and shows each paired value, which is valid during the call. What
  /// `visit` gives takes the value's place.
  void visit_pairs(FunctionRef<Tensor(uint32_t value, const Tensor& reals)> visit);

  /// By the driven model's value.
  const std::map<uint32_t, ValuePair>& pairs() const { return pairs_; }
  const Recording& recording() const { return *recording_; }
  /// A tensor of the partner's, in the order and the shape of the driven value. Empty if their sizes differ.
  Tensor arranged(uint32_t value, const Tensor& of_partner) const;
  std::set<uint32_t> partners() const;
  Stretch driven_stretch(uint32_t value, size_t limit = SIZE_MAX) const;

 private:
  struct Hypothesis {
    uint32_t value, partner;
    double promise;
  };

  Tensor measure(uint32_t value, const Tensor& reals, bool may_pair);
  void walk();
  void drop_worse_twins();
  std::map<uint32_t, int> nearby_partners(const Stretch& before) const;
  std::optional<ValuePair> find_partner(uint32_t value, const Tensor& reals) const;

  // In fault_tracing.cpp.
  void trace(uint32_t goal, int& trials_left);
  std::vector<Hypothesis> hypotheses(const Stretch& ours, const Stretch& theirs);
  bool heals(const Hypothesis& hypothesis, const Stretch& ours, uint32_t goal);
  bool is_too_long(const Stretch& ours, const Stretch& theirs) const;
  void guess(const Stretch& ours, const Stretch& theirs, uint32_t goal);

  TracedModel &recorded_, &driven_;
  bool is_quantised_;
  /// Relative errors: the most with which two values match, and the most that needs no explanation.
  double max_error_, usual_error_;
  std::map<uint32_t, ValuePair> pairs_;
  std::set<uint32_t> fixed_;
  std::optional<Recording> recording_;
  Tensors driven_inputs_;
  /// Of the driven values.
  std::vector<int64_t> sizes_;
};

/// The stretch before `last`. It is cut short after `limit` values.
Stretch stretch_before(const TracedModel& model, uint32_t last, FunctionRef<bool(uint32_t)> is_paired,
                       size_t limit = SIZE_MAX);

}  // namespace tract
