#include "core/check/conversion/pairing.h"

#include <algorithm>
#include <cmath>
#include <deque>

namespace tract {
namespace {

// How far the search for a partner looks around what is paired already, in values.
constexpr size_t kNeighbourhood = 96;
// Below this size, two tensors may be alike by chance.
constexpr int64_t kMinTellingSize = 8;
// Errors below this are all rounding, and do not tell two candidates apart.
constexpr double kRounding = 2e-6;

// By narrowness. One layer's rounding is near 1e-6 in f32, 3e-4 in f16, and 0.01 to 0.2 in 8 bits.
constexpr std::array<double, 3> kMaxErrors = {1e-3, 2e-2, 0.35}, kUsualErrors = {3e-5, 5e-3, 0.35};

}  // namespace

double ValuePair::error() const { return layout ? std::min(similarity.relative_error(), 1.0) : 1; }

Stretch stretch_before(const TracedModel& model, uint32_t last, FunctionRef<bool(uint32_t)> is_paired, size_t limit) {
  Stretch stretch{.depths = {{last, 0}}};
  for (std::deque<uint32_t> pending = {last}; !pending.empty() && stretch.inner.size() < limit; pending.pop_front()) {
    for (const uint32_t parent : model[pending.front()].parents) {
      if (!stretch.depths.emplace(parent, 0).second) continue;
      (is_paired(parent) ? stretch.starts : stretch.inner).push_back(parent);
      if (!is_paired(parent)) pending.push_back(parent);
    }
  }
  std::ranges::sort(stretch.inner);
  std::ranges::sort(stretch.starts);
  for (auto& [value, depth] : stretch.depths) {
    if (std::ranges::binary_search(stretch.starts, value)) continue;
    for (const uint32_t parent : model[value].parents) {
      if (const auto above = stretch.depths.find(parent); above != stretch.depths.end())
        depth = std::max(depth, above->second);
    }
    depth += model[value].is_layer;
  }
  return stretch;
}

Pairing::Pairing(TracedModel& recorded, TracedModel& driven, Narrowness narrowness)
    : recorded_(recorded),
      driven_(driven),
      is_quantised_(narrowness == Narrowness::Integer),
      max_error_(kMaxErrors[size_t(narrowness)]),
      usual_error_(kUsualErrors[size_t(narrowness)]) {}

void Pairing::fix(uint32_t driven_value, uint32_t recorded_value) {
  pairs_.emplace(driven_value, ValuePair{recorded_value});
  fixed_.insert(driven_value);
}

void Pairing::match(const Tensors& recorded_inputs, Tensors driven_inputs) {
  recording_.emplace(recorded_.size());
  recorded_.run(recorded_inputs, [&](uint32_t value, const Tensor& reals) {
    recording_->add(value, reals);
    return Tensor();
  });
  driven_inputs_ = std::move(driven_inputs);
  walk();
}

void Pairing::walk() {
  sizes_.resize(driven_.size());
  driven_.run(driven_inputs_, [&](uint32_t value, const Tensor& reals) {
    sizes_[value] = reals.size();
    return measure(value, reals, true);
  });
  if (is_quantised_) drop_worse_twins();
}

void Pairing::visit_pairs(FunctionRef<Tensor(uint32_t, const Tensor&)> visit) {
  driven_.run(driven_inputs_, [&](uint32_t value, const Tensor& reals) {
    const auto pair = pairs_.find(value);
    if (pair == pairs_.end()) return Tensor();
    const Tensor substitute = visit(value, reals);
    return pair->second.is_guess ? Tensor() : substitute;
  });
}

Tensor Pairing::arranged(uint32_t value, const Tensor& of_partner) const {
  const ValuePair& pair = pairs_.at(value);
  return pair.layout && of_partner.size() == volume(*pair.shape) ? pair.layout->apply(of_partner, *pair.shape)
                                                                 : Tensor();
}

std::set<uint32_t> Pairing::partners() const {
  std::set<uint32_t> partners;
  for (const auto& [value, pair] : pairs_) partners.insert(pair.partner);
  return partners;
}

Stretch Pairing::driven_stretch(uint32_t value, size_t limit) const {
  return stretch_before(
      driven_, value, [&](uint32_t parent) { return pairs_.contains(parent); }, limit);
}

// Gives what is to take the value's place.
Tensor Pairing::measure(uint32_t value, const Tensor& reals, bool may_pair) {
  if (!pairs_.contains(value)) {
    const std::optional<ValuePair> found = may_pair ? find_partner(value, reals) : std::nullopt;
    if (!found) return {};
    pairs_.emplace(value, *found);
  }
  ValuePair& pair = pairs_.at(value);
  const Tensor theirs = (*recording_)[pair.partner];
  if (theirs.size() != reals.size()) {
    pair.layout.reset();
    return {};
  }
  if (!pair.layout || pair.shape != reals.shape()) pair.layout = fit_layout(theirs, reals).layout;
  pair.shape = reals.shape();
  const Tensor want = arranged(value, theirs);
  pair.similarity = Similarity::of(reals, want);
  // Among 8-bit errors, a sum before its bias passes for the sum after it. It must not get the bias twice.
  const TracedModel::Value& ours = driven_[value];
  const bool may_be_unfinished = is_quantised_ && !ours.range && ours.is_layer && pair.error() <= max_error_ &&
                                 ours.children.size() == 1 && !driven_[ours.children[0]].is_layer;
  return pair.is_guess || may_be_unfinished ? Tensor() : want;
}

// If a value and its child have one partner, and the child is much nearer to it, the value was only like it.
void Pairing::drop_worse_twins() {
  std::erase_if(pairs_, [&](const auto& entry) {
    const ValuePair& pair = entry.second;
    if (fixed_.contains(entry.first) || driven_[entry.first].range) return false;
    return std::ranges::any_of(driven_[entry.first].children, [&](uint32_t child) {
      const auto twin = pairs_.find(child);
      return twin != pairs_.end() && twin->second.partner == pair.partner && twin->second.error() < pair.error();
    });
  });
}

// The recorded values that follow the partners of the stretch's starts, each with the layers on the way to it.
std::map<uint32_t, int> Pairing::nearby_partners(const Stretch& before) const {
  std::map<uint32_t, int> depths;
  std::deque<uint32_t> pending;
  for (const uint32_t start : before.starts) {
    if (depths.emplace(pairs_.at(start).partner, 0).second) pending.push_back(pairs_.at(start).partner);
  }
  for (; !pending.empty() && depths.size() < kNeighbourhood; pending.pop_front()) {
    for (const uint32_t child : recorded_[pending.front()].children) {
      if (depths.emplace(child, depths[pending.front()] + recorded_[child].is_layer).second) pending.push_back(child);
    }
  }
  return depths;
}

std::optional<ValuePair> Pairing::find_partner(uint32_t value, const Tensor& reals) const {
  const TracedModel::Value& ours = driven_[value];
  const auto summary = Recording::Summary::of(reals);
  if (summary.size == 0 || (summary.is_constant && !ours.range)) return std::nullopt;
  const Stretch before = driven_stretch(value, kNeighbourhood);
  const int depth = before.depths.at(value);
  std::map<uint32_t, int> candidates = nearby_partners(before);
  // A close match needs no help from the structure, which a converter may have changed.
  if (!is_quantised_ && summary.size >= kMinTellingSize) {
    for (const uint32_t candidate : recording_->nearest_to(summary)) candidates.emplace(candidate, depth + 1);
  }

  std::optional<ValuePair> best;
  double least_cost = INFINITY;
  for (const auto& [candidate, its_depth] : candidates) {
    const Recording::Summary& other = recording_->summary(candidate);
    if (other.size != summary.size || (other.is_constant && !ours.range)) continue;
    if (!ours.range && std::abs(summary.norm - other.norm) > max_error_ * other.norm) continue;
    const int detour = std::abs(its_depth - depth);
    const bool is_weak = summary.is_constant || summary.size < kMinTellingSize;
    if (is_quantised_ && detour > (is_weak ? 0 : 1)) continue;

    const Tensor theirs = (*recording_)[candidate];
    auto [layout, correlation] = fit_layout(theirs, reals);
    if (!is_weak && correlation.value_or(1) < 0.5) continue;
    const Tensor want = layout.apply(theirs, reals.shape());
    const Similarity similarity = Similarity::of(reals, want);
    const double error = similarity.relative_error();
    // A tensor with a bad range is far from its partner, but near to what that range would make of it.
    const auto matches_once_stored = [&] {
      return ours.range && Similarity::of(reals, ours.range->rounded(want)).relative_error() <= max_error_;
    };
    if (error > max_error_ && !matches_once_stored()) continue;

    // Of equal candidates, the last that is named alike wins: a fused node has the names of all its parts.
    const bool is_named = ours.is_named_like(recorded_[candidate]);
    const double cost = std::max(error, kRounding) * (1 + detour) * (is_named ? 0.7 : 1);
    if (cost > least_cost || (cost == least_cost && !is_named)) continue;
    least_cost = cost;
    best = ValuePair{candidate, std::move(layout), reals.shape(), similarity};
  }
  return best;
}

}  // namespace tract
