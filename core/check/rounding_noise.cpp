#include "core/check/rounding_noise.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>

#include "core/base/error.h"
#include "core/check/jitter.h"

namespace tract {
namespace {

using Complex = std::complex<double>;

// Of the largest move that was seen. Both sides round, and a few runs see less than the worst case.
constexpr double kMultiple = 4;
// Of the tolerance. An error of 0.5% is about twice that.
constexpr double kFarOff = 4;
// Of the tolerance too: an error of over 1%. Rounding that does this to more than one element in twelve has as good as
// lost a row or a channel.
constexpr double kLost = 25;
constexpr int64_t kOneLostIn = 12;
// Each takes about 50 bytes. Rounding hardly explains more.
constexpr int64_t kMaxSuspects = 1 << 24;

// A few runs show the size of the noise. A tie that it decides may take many to fall the other way, so a few elements
// are given more.
constexpr int kRunsInRound = 4, kMaxRounds = 16, kMaxIdleRounds = 4;
constexpr int64_t kFewElements = 64;

// Floats as they are. For other types, numbers that are equal only if the elements are.
std::vector<Complex> read(const Tensor& tensor, std::span<const int64_t> positions, bool as_floats) {
  Tensor picked(tensor.type(), {std::ssize(positions)});
  for (int64_t i = 0; i < picked.size(); ++i) copy_elements(picked, i, tensor, positions[i], 1);
  std::vector<Complex> numbers;
  const auto add_bits = [&](uint64_t bits) { numbers.emplace_back(double(bits >> 32), double(uint32_t(bits))); };
  if (tensor.type() == Type::String) {
    for (const std::string& text : picked.values<std::string>()) add_bits(std::hash<std::string>()(text));
  } else if (as_floats) {
    const Tensor wide = picked.cast(Type::C128);
    numbers.assign(wide.values<Complex>().begin(), wide.values<Complex>().end());
  } else {
    for (const int64_t value : picked.ints()) add_bits(value);
  }
  return numbers;
}

double magnitude(Complex value) { return value.imag() == 0 ? std::abs(value.real()) : std::abs(value); }

bool is_whole(Complex value) { return value.imag() == 0 && std::floor(value.real()) == value.real(); }

}  // namespace

// The elements of one tensor that are past the tolerance.
class RoundingNoise::Suspects {
 public:
  Suspects(const Closeness& closeness, Tensor got, Tensor want)
      : got_(std::move(got)), want_(std::move(want)), are_floats_(is_inexact(got_.type())) {
    constexpr int64_t kChunk = 1 << 14;
    std::vector<int64_t> chunk;
    int64_t far_off = 0, lost = 0, non_zero = 0;
    bool are_whole = true;
    for (int64_t begin = 0; begin < want_.size(); begin += kChunk) {
      chunk.resize(std::min(kChunk, want_.size() - begin));
      std::iota(chunk.begin(), chunk.end(), begin);
      const std::vector<Complex> a = read(got_, chunk, are_floats_), b = read(want_, chunk, are_floats_);
      for (size_t i = 0; i < chunk.size(); ++i) {
        const double error = magnitude(a[i] - b[i]), bound = closeness.atol + closeness.rtol * magnitude(b[i]);
        non_zero += b[i] != 0.0;
        if (!std::isfinite(error)) continue;
        are_whole &= is_whole(a[i]) && is_whole(b[i]);
        if (error <= bound) continue;
        far_off += error > kFarOff * bound;
        lost += error > kLost * bound;
        positions_.push_back(chunk[i]);
        elements_.push_back({.excess = are_floats_ ? error - bound : 1});
      }
    }
    are_steps_ = !are_floats_ || are_whole;
    is_widely_far_off = !are_steps_ && (2 * far_off > non_zero || kOneLostIn * lost > non_zero);
    unexplained_ = std::ssize(elements_);
  }

  bool is_open() const { return unexplained_ > 0 && !is_given_up_; }

  void see(const Tensor& sample, bool is_jittered) {
    if (!sample || sample.shape() != want_.shape() || is_plain(sample.type()) != is_plain(want_.type())) return;
    if (!is_open() || (is_jittered && centres_.empty())) return;
    const std::vector<Complex> values = read(sample, positions_, are_floats_);
    if (!is_jittered) centres_ = values;
    are_steps_ ? see_steps(values) : see_floats(values);
  }

  void end_round() {
    const int64_t before = unexplained_;
    unexplained_ = std::ranges::count(elements_, false, &Element::is_explained);
    const bool is_idle = 10 * (before - unexplained_) < before;
    idle_rounds_ = is_idle ? idle_rounds_ + 1 : 0;
    is_given_up_ |= idle_rounds_ >= (unexplained_ > kFewElements ? 1 : kMaxIdleRounds);
  }

  void explain(Comparison& comparison) const {
    if (std::ranges::none_of(elements_, &Element::is_explained)) return;
    double worst = 0;
    for (size_t i = 0; i < elements_.size(); ++i) {
      const Element& element = elements_[i];
      if (element.is_explained) {
        ++comparison.elements_within_noise;
        comparison.noise = std::max(comparison.noise, element.noise);
      } else if (element.excess > worst && std::isfinite(comparison.closeness.max_absolute_error)) {
        worst = element.excess;
        comparison.point_at(positions_[i], got_, want_);
      }
    }
  }

  bool is_widely_far_off = false;

 private:
  struct Element {
    double excess = 0, noise = 0;
    bool reaches_got = false, reaches_want = false, is_explained = false;
  };

  void see_floats(const std::vector<Complex>& values) {
    for (size_t i = 0; i < elements_.size(); ++i) {
      Element& element = elements_[i];
      const double move = magnitude(values[i] - centres_[i]);
      if (std::isfinite(move)) element.noise = std::max(element.noise, move);
      element.is_explained = element.excess <= kMultiple * element.noise;
    }
  }

  // A value must match one that was seen; lying between two is not enough.
  void see_steps(const std::vector<Complex>& values) {
    const std::vector<Complex> got = read(got_, positions_, are_floats_), want = read(want_, positions_, are_floats_);
    for (size_t i = 0; i < elements_.size(); ++i) {
      Element& element = elements_[i];
      element.reaches_got |= values[i] == got[i];
      element.reaches_want |= values[i] == want[i];
      element.is_explained = element.reaches_got && element.reaches_want;
    }
  }

  Tensor got_, want_;
  bool are_floats_;
  /// Integers, booleans, strings, and floats that are all whole, as after a Floor.
  bool are_steps_ = false;
  std::vector<int64_t> positions_;
  std::vector<Element> elements_;
  /// From the run without jitter. Moves count from there, so that a fault of either side is not taken for noise.
  std::vector<Complex> centres_;
  int64_t unexplained_ = 0;
  int idle_rounds_ = 0;
  bool is_given_up_ = false;
};

RoundingNoise::RoundingNoise(const Tolerance& tolerance)
    : is_allowed_(!tolerance.atol && !tolerance.rtol && !tolerance.gates.any()) {}
RoundingNoise::~RoundingNoise() = default;

bool RoundingNoise::add(const Comparison& comparison, const Tensor& got, const Tensor& want) {
  const Closeness& closeness = comparison.closeness;
  if (!is_allowed_ || closeness.elements_off == 0 || elements_ + closeness.elements_off > kMaxSuspects) return false;
  if (!is_inexact(got.type()) && is_inexact(want.type())) return false;
  elements_ += closeness.elements_off;
  tensors_.emplace_back(closeness, got.owned(), want.owned());
  return true;
}

void RoundingNoise::measure(const Graph& graph, Run run) {
  const auto is_open = [&] { return std::ranges::any_of(tensors_, &Suspects::is_open); };
  // Rounding may trip one of the model's own guards. Such a run shows nothing.
  const auto observe = [&](const Graph& variant, bool is_jittered) {
    try {
      const Tensors samples = run(variant);
      for (size_t i = 0; i < tensors_.size(); ++i) tensors_[i].see(samples.at(i), is_jittered);
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  if (!is_open() || !observe(graph, false)) return;
  for (int round = 0; round < kMaxRounds && is_open(); ++round) {
    bool has_run = false;
    for (int i = 0; i < kRunsInRound; ++i) has_run |= observe(with_jitter(graph, round * kRunsInRound + i), true);
    if (!has_run) return;
    for (Suspects& suspects : tensors_) suspects.end_round();
  }
}

void RoundingNoise::explain(size_t index, Comparison& comparison) const { tensors_.at(index).explain(comparison); }

bool RoundingNoise::is_widely_far_off(size_t index) const { return tensors_.at(index).is_widely_far_off; }

}  // namespace tract
