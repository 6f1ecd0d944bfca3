#pragma once

#include "core/check/conversion/interface.h"
#include "core/check/conversion/pairing.h"
#include "core/check/findings.h"

namespace tract {

/// Compares the inner tensors of two models that need share no name, op or layout.
class Conversion {
 public:
  /// The model and the interface must outlive it.
  /// If `is_cumulative`, the checks and the layers' errors are of a run in which no tensor is replaced.
  Conversion(const Model& ours, const RunOptions& our_run, const SharedInterface& shared, const RunOptions& their_run,
             bool is_cumulative);

  /// Pairs the tensors on one sample, and adds each layer's own error to the findings. If `locates`, it also gives the
  /// verdict its divergence, and unless a model is lossy, a check for each pair.
  void examine(const Tensors& our_inputs, bool locates, const Tolerance& tolerance, Verdict& verdict,
               Findings& findings);

 private:
  /// A pair's tensors as real numbers, both in the layout of one of the models if their sizes let them.
  struct BothSides {
    Tensor own, other;
  };
  using PairWatcher = FunctionRef<void(uint32_t value, const BothSides& driven)>;

  TracedModel& driven() { return drives_ours_ ? ours_ : theirs_; }
  TracedModel& recorded() { return drives_ours_ ? theirs_ : ours_; }
  /// Of a pair, by its driven value.
  uint32_t value_in(const TracedModel& model, uint32_t value) const;
  BothSides seen_from(const TracedModel& model, uint32_t value, const BothSides& driven) const;

  std::optional<Recording> record_on_rounded_inputs();
  void watch_pairs(bool replaces, PairWatcher watch);
  size_t layer_of(uint32_t value, LayerErrors& layers);
  void add_errors(uint32_t value, const BothSides& driven, LayerErrors& layers);
  Check check_of(uint32_t value, const BothSides& driven, const Tolerance& tolerance) const;
  std::optional<uint32_t> first_to_part(const std::map<uint32_t, Check>& checks) const;
  std::optional<uint32_t> worst_layer(LayerErrors& layers);
  Divergence describe(uint32_t value, const Tolerance& tolerance, Findings& findings);
  void point_at_identities(uint32_t value, Divergence& divergence) const;
  Piece piece_of(const TracedModel& model, uint32_t value, const BothSides& driven) const;
  PairedShare::Side share_of(const TracedModel& model) const;

  const SharedInterface& shared_;
  TracedModel ours_, theirs_;
  Narrowness narrowness_;
  bool is_cumulative_, drives_ours_;
  Pairing pairing_;
  /// Of the latest sample.
  Tensors our_inputs_, their_inputs_;
};

}  // namespace tract
