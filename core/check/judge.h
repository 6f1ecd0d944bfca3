#pragma once

#include "core/check/node_checker.h"
#include "core/check/output_checker.h"

namespace tract {

/// Compares one model with one reference, sample by sample.
class Judge {
 public:
  /// The model is analysed. It and the reference must outlive the judge.
  Judge(const Model& model, const RunOptions& options, Reference& reference, Tolerance tolerance, Feeding feeding);

  /// Inner tensors that cost a run of the reference are asked for if `wants_inner`, or to find a fault.
  /// With a path, the inputs and the answers are written there.
  Verdict judge(const Sample& sample, bool wants_inner, const std::optional<std::string>& save_path);

  /// Of all the samples so far.
  const Evidence& evidence() const { return output_checker_.evidence(); }

 private:
  void check_nodes(const Sample& sample, const Answers& answers, Verdict& verdict);
  void search_passes(const Sample& sample, const Answers& answers, Verdict& verdict) const;
  Divergence describe(const Check& check) const;
  void save(const Sample& sample, const Answers& answers, const std::string& path) const;

  const Model& model_;
  RunOptions options_;
  Reference& reference_;
  Tolerance tolerance_;
  std::vector<TensorId> output_ids_;
  Execution execution_;
  UnrewrittenRunner noise_runner_;
  OutputChecker output_checker_;
  NodeChecker node_checker_;
  /// The search is slow, so it is made for the first failing sample only.
  bool has_searched_passes_ = false;
};

}  // namespace tract
