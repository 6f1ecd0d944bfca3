#pragma once

#include "core/check/findings.h"
#include "core/check/node_checker.h"
#include "core/check/output_checker.h"

namespace tract {

/// Compares one model with one reference, sample by sample.
class Judge {
 public:
  /// The model is analysed. It, the reference and the findings must outlive the judge.
  Judge(const Model& model, const RunOptions& options, Reference& reference, Tolerance tolerance, Feeding feeding,
        Findings& findings);

  /// Inner tensors that cost a run of the reference are asked for if `wants_inner`, or to find a fault.
  /// With a path, the inputs and the answers are written there.
  Verdict judge(const Sample& sample, bool wants_inner, const std::optional<std::string>& save_path);

  /// Whether inner tensors are expected to be off, so that they are ranked and not judged.
  bool expects_loss() const { return expects_loss_; }

  /// Of all the samples so far.
  const Evidence& evidence() const { return output_checker_.evidence(); }

 private:
  void check_nodes(const Sample& sample, const Answers& answers, Verdict& verdict);
  void search_passes(const Sample& sample, const Answers& answers, Verdict& verdict) const;
  void examine(const Sample& sample, const std::vector<OutputPair>& outputs, Verdict& verdict);
  void describe(Divergence& divergence) const;
  void cut_pieces(const Sample& sample, const Answers& answers, const Verdict& verdict,
                  const std::vector<OutputPair>& outputs);
  void save(const Sample& sample, const Answers& answers, const std::string& path) const;

  const Model& model_;
  RunOptions options_;
  Reference& reference_;
  Tolerance tolerance_;
  Findings& findings_;
  bool expects_loss_;
  std::vector<TensorId> output_ids_;
  Execution execution_;
  UnrewrittenRunner noise_runner_;
  OutputChecker output_checker_;
  NodeChecker node_checker_;
  /// The search is slow, so it is made for the first failing sample only.
  bool has_searched_passes_ = false;
  bool has_cut_pieces_ = false;
};

}  // namespace tract
