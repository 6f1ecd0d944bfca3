// The part of `Pairing` that pairs values which differ.
#include <algorithm>

#include "core/check/conversion/pairing.h"

namespace tract {
namespace {

// Each trial is a run of the driven model.
constexpr int kMaxTrials = 64, kMaxTrialsForOneGoal = 16;
// A fault lies right after what still matches: within so many layers, and so many values of each model.
constexpr int kMaxDepth = 2;
constexpr size_t kMaxSuspects = 24, kMaxCounterparts = 64;
// How many of the values after a suspect may show that it was the cause.
constexpr size_t kMaxWitnesses = 32;

std::vector<uint32_t> first_values(const Stretch& stretch, size_t limit) {
  std::vector<uint32_t> values;
  for (const uint32_t value : stretch.inner) {
    if (values.size() < limit && stretch.depths.at(value) <= kMaxDepth) values.push_back(value);
  }
  // If one model lacks a step, the value before that step is paired, but with the wrong partner.
  values.insert(values.end(), stretch.starts.begin(),
                stretch.starts.begin() + ptrdiff_t(std::min(stretch.starts.size(), limit)));
  return values;
}

std::optional<uint32_t> first_layer(const TracedModel& model, const Stretch& stretch) {
  const auto layer = std::ranges::find_if(stretch.inner, [&](uint32_t value) { return model[value].is_layer; });
  return layer == stretch.inner.end() ? std::nullopt : std::optional(*layer);
}

}  // namespace

void Pairing::trace_faults() {
  for (int trials_left = kMaxTrials; trials_left > 0;) {
    auto goal = pairs_.end();
    for (auto pair = pairs_.begin(); pair != pairs_.end(); ++pair) {
      if (pair->second.is_traced || pair->second.error() <= usual_error_) continue;
      if (goal == pairs_.end() || pair->second.error() > goal->second.error()) goal = pair;
    }
    if (goal == pairs_.end()) return;
    --trials_left;
    trace(goal->first, trials_left);
  }
}

void Pairing::trace(uint32_t goal, int& trials_left) {
  const std::set<uint32_t> paired = partners();
  const Stretch ours = driven_stretch(goal);
  const Stretch theirs =
      stretch_before(recorded_, pairs_.at(goal).partner, [&](uint32_t value) { return paired.contains(value); });
  if (!ours.inner.empty() || !theirs.inner.empty()) {
    for (const Hypothesis& hypothesis : hypotheses(ours, theirs)) {
      if (trials_left-- <= 0) break;
      if (heals(hypothesis, ours, goal)) return walk();  // the goal may have a second cause
    }
  }
  pairs_.at(goal).is_traced = true;
  if (!pairs_.at(goal).layout || is_too_long(ours, theirs)) guess(ours, theirs, goal);
}

// Whether the fault is likelier near the start of the stretches than at their end.
bool Pairing::is_too_long(const Stretch& ours, const Stretch& theirs) const {
  if (ours.depths.rbegin()->second > kMaxDepth || theirs.depths.rbegin()->second > kMaxDepth) return true;
  const std::optional<uint32_t> our_layer = first_layer(driven_, ours), their_layer = first_layer(recorded_, theirs);
  return our_layer && their_layer && sizes_[*our_layer] != recording_->summary(*their_layer).size;
}

std::vector<Pairing::Hypothesis> Pairing::hypotheses(const Stretch& ours, const Stretch& theirs) {
  const std::vector<uint32_t> suspects = first_values(ours, kMaxSuspects);
  const std::vector<uint32_t> counterparts = first_values(theirs, kMaxCounterparts);
  std::vector<Hypothesis> all;
  driven_.run(driven_inputs_, [&](uint32_t value, const Tensor& reals) {
    const auto pair = pairs_.find(value);
    const bool is_start = pair != pairs_.end();
    const bool is_suspect = std::ranges::count(suspects, value) && driven_[value].is_replaceable() &&
                            (!is_start || pair->second.error() <= usual_error_);
    for (const uint32_t partner : is_suspect ? counterparts : std::vector<uint32_t>()) {
      const int depth = ours.depths.at(value), detour = std::abs(depth - theirs.depths.at(partner));
      if (recording_->summary(partner).size != reals.size()) continue;
      if (is_start && (detour > 0 || std::ranges::binary_search(theirs.starts, partner))) continue;
      const double likeness = std::abs(fit_layout((*recording_)[partner], reals).correlation.value_or(0));
      const bool is_named = driven_[value].is_named_like(recorded_[partner]);
      all.push_back({value, partner, likeness + 0.5 * is_named - 0.4 * depth - detour - 0.75 * is_start});
    }
    return is_start && ours.depths.contains(value) ? measure(value, reals, false) : Tensor();
  });
  // Of two that promise as much, the later partner comes first: it has had all the steps that were fused.
  std::ranges::sort(all, std::greater(), [](const Hypothesis& h) { return std::tuple(h.promise, h.partner, h.value); });
  all.resize(std::min<size_t>(all.size(), kMaxTrialsForOneGoal));
  return all;
}

// Keeps the pair if it does.
bool Pairing::heals(const Hypothesis& hypothesis, const Stretch& ours, uint32_t goal) {
  std::set<uint32_t> witnesses = {hypothesis.value};
  for (const uint32_t value : ours.inner) {
    const auto is_witness = [&](uint32_t parent) { return witnesses.contains(parent); };
    if (witnesses.size() <= kMaxWitnesses && std::ranges::any_of(driven_[value].parents, is_witness))
      witnesses.insert(value);
  }
  witnesses.erase(hypothesis.value);

  const std::map<uint32_t, ValuePair> before = pairs_;
  pairs_.insert_or_assign(hypothesis.value, ValuePair{hypothesis.partner});
  bool has_healed = false;
  try {
    driven_.run(driven_inputs_, [&](uint32_t value, const Tensor& reals) {
      if (has_healed || !ours.depths.contains(value)) return Tensor();
      const Tensor substitute = measure(value, reals, witnesses.contains(value));
      const auto pair = pairs_.find(value);
      // A step that changes nothing, such as a second Relu, only shows the substitute again.
      has_healed = (value == goal || witnesses.contains(value)) && pair != pairs_.end() &&
                   pair->second.partner != hypothesis.partner && pair->second.error() <= usual_error_;
      return substitute;
    });
  } catch (const Error&) {
    has_healed = false;  // a wrong substitute may trip one of the model's own guards
  }
  const ValuePair tried = pairs_.at(hypothesis.value);
  pairs_ = before;
  if (has_healed) pairs_.insert_or_assign(hypothesis.value, tried);
  return has_healed;
}

// Nothing can take the place of a value of another size. All before it matched, so the fault is in the first value
// that is named alike in both models, or else in their first layers.
void Pairing::guess(const Stretch& ours, const Stretch& theirs, uint32_t goal) {
  for (const uint32_t value : ours.inner) {
    const int depth = ours.depths.at(value);
    std::optional<uint32_t> partner;
    for (const uint32_t candidate : theirs.inner) {
      if (theirs.depths.at(candidate) == depth && driven_[value].is_named_like(recorded_[candidate]))
        partner = candidate;
    }
    if (!partner && depth == 0) continue;
    if (!partner) partner = first_layer(recorded_, theirs).value_or(pairs_.at(goal).partner);
    pairs_.emplace(value, ValuePair{.partner = *partner, .is_guess = true, .is_traced = true});
    return walk();
  }
}

}  // namespace tract
