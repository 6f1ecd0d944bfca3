#pragma once

#include "core/check/evidence.h"
#include "core/check/reference.h"
#include "core/check/verdict.h"

namespace tract {

/// Compares a model's outputs with a reference's answers.
class OutputChecker {
 public:
  /// The model is analysed. It, the reference and the runner, which measures rounding noise, must outlive the checker.
  OutputChecker(const Model& model, const Reference& reference, const RunOptions& run, Tolerance tolerance,
                const UnrewrittenRunner& runner);

  /// Adds a check for each output of each run, and a failure for each that is off or has no answer. Gives what
  /// each check compared.
  std::vector<OutputPair> check(const Sample& sample, const std::vector<Tensors>& outputs, const Answers& answers,
                                Verdict& verdict);
  /// Whether those that have an answer hold.
  bool agree(const Sample& sample, const std::vector<Tensors>& outputs, const Answers& answers) const;

  /// Of all the samples that were checked.
  const Evidence& evidence() const { return evidence_; }

 private:
  std::vector<OutputPair> pair_outputs(const std::vector<Tensors>& outputs, const Answers& answers,
                                       std::vector<std::string>& failures) const;
  void dequantise(OutputPair& pair) const;
  std::vector<Comparison> compare(const std::vector<OutputPair>& pairs, const Sample& sample) const;
  std::string lossy_hint(const Check& check) const;

  const Model& model_;
  const Reference& reference_;
  RunOptions run_;
  Tolerance tolerance_;
  const UnrewrittenRunner& noise_runner_;
  std::vector<TensorId> output_ids_;
  Evidence evidence_;
};

/// The keys of a reference that are not inputs. `values` holds values for the inputs, if there are any.
std::vector<std::string> outputs_named_by(const Bundle& reference, const ModelFile& file, const ModelOptions& options,
                                          const Bundle* values);

/// The verdict on the outputs that an analysed model gave for `inputs`.
Verdict check_outputs(const Model& model, const InputValues& inputs, const std::vector<Tensors>& outputs,
                      const Bundle& expected, const Tolerance& tolerance, const RunOptions& run = {});

}  // namespace tract
