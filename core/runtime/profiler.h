#pragma once

#include <chrono>
#include <optional>

#include "core/graph/graph.h"
#include "core/graph/kernel.h"

namespace tract {

/// Seconds since it was made.
class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Where the time of a run goes. Figures are per run, and a step's leave out those of the steps nested in it.
struct Profile {
  struct Step {
    /// The user's node that stands for the step, and the op that runs.
    std::string name, op;
    Attributes attributes;
    Origins origins;
    /// Of the first output.
    Fact result;
    /// The step that holds this one's graph.
    std::optional<size_t> holder;
    double calls = 0, multiply_adds = 0;
    /// The median over the runs.
    double seconds = 0;
  };
  /// One call of a step, nested steps included.
  struct Event {
    size_t step;
    double start, seconds;
  };

  double seconds() const;

  size_t runs = 0;
  /// In the order of their first calls.
  std::vector<Step> steps;
  /// Of the first few runs.
  std::vector<Event> events;
};

/// Calls `run`, which must use `session`, for about `seconds`: at least once, and at most `max_runs` times.
Profile take_profile(Session& session, FunctionRef<void()> run, double seconds, size_t max_runs = 1000);

/// The value below which `share` of these lie, by linear interpolation. There must be at least one.
double quantile(std::vector<double> values, double share);

}  // namespace tract
