#pragma once

#include "core/check/body_tracker.h"
#include "core/check/layer_errors.h"
#include "core/check/reference.h"
#include "core/check/rounding_noise.h"
#include "core/check/verdict.h"

namespace tract {

/// What a node is fed when it is checked.
enum class Feeding {
  /// The reference's tensors, so that one fault shows as one failing node.
  Expected,
  Cumulative,
  /// Cumulative, and in pulses.
  Streamed,
};

/// Compares each node of a model with a reference, in a run of its own.
class NodeChecker {
 public:
  /// The runner measures rounding noise, and must outlive the checker.
  NodeChecker(const Model& model, const RunOptions& options, Tolerance tolerance, Feeding feeding,
              const UnrewrittenRunner& runner);

  /// A reference may give all the values of a tensor in a loop at once, stacked. This adds an answer for each.
  void split_stacks(Answers& answers) const;

  /// In running order. The outputs are among them, but nothing is run for their sake alone. The errors of float
  /// tensors are added to `layers`, unless that is null.
  std::vector<Check> check(const Sample& sample, const Answers& answers, LayerErrors* layers);

  /// Those that the latest check found not to run.
  std::vector<IdleBody> idle_bodies() const;

  /// The tensors that can be checked, in running order.
  const std::vector<InnerTensor>& tensors() const { return tensors_; }

 private:
  struct Ranked {
    size_t run;
    /// For each loop around the tensor its place and its iteration, and then the tensor's place.
    std::vector<size_t> position;
    Check check;
  };

  Tensor probe(const InnerTensor& tensor, const Tensor& value);
  void add_check(const InnerTensor& tensor, Check check);
  void check_all_reached();
  bool is_constant(const InnerTensor& tensor) const;
  bool is_fed_reference(const InnerTensor& tensor) const { return tensor.is_drawn || feeding_ == Feeding::Expected; }
  void explain_by_noise();
  Graph cut_to_suspects(std::vector<InnerTensor>& probes) const;
  void plan(const Answers& answers);
  void run_streamed(const Sample& sample);

  const Model& model_;
  RunOptions options_;
  Tolerance tolerance_;
  Feeding feeding_;
  const UnrewrittenRunner& noise_runner_;
  std::vector<InnerTensor> tensors_;
  std::map<TensorId, size_t> positions_;

  std::optional<Execution> execution_;
  /// What `execution_` probes; empty if it cannot serve another sample.
  std::vector<TensorId> probed_;
  BodyWatch watch_;

  // For the current sample.
  const Sample* sample_ = nullptr;
  const Answers* answers_ = nullptr;
  LayerErrors* layers_ = nullptr;
  size_t run_ = 0;
  BodyTracker tracker_;
  std::vector<Ranked> checks_;
  std::optional<RoundingNoise> noise_;
  /// For each tensor that `noise_` holds, its place in `checks_`.
  std::vector<size_t> suspects_;
};

}  // namespace tract
