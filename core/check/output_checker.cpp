#include "core/check/output_checker.h"

#include <algorithm>

namespace tract {

OutputChecker::OutputChecker(const Model& model, const Reference& reference, const RunOptions& run, Tolerance tolerance,
                             const UnrewrittenRunner& runner)
    : model_(model),
      reference_(reference),
      run_(run),
      tolerance_(tolerance),
      noise_runner_(runner),
      output_ids_(model.output_ids()) {}

std::vector<OutputPair> OutputChecker::pair_outputs(const std::vector<Tensors>& outputs, const Answers& answers,
                                                    std::vector<std::string>& failures) const {
  std::vector<OutputPair> pairs;
  for (size_t run = 0; run < outputs.size(); ++run) {
    for (size_t i = 0; i < output_ids_.size(); ++i) {
      const TensorId id = output_ids_[i];
      if (model_.is_fed(id)) continue;  // a fed tensor proves nothing
      if (const auto answer = answers.runs[run].find(id); answer != answers.runs[run].end()) {
        pairs.push_back({run, i, outputs[run][i], answer->second()});
        dequantise(pairs.back());
        continue;
      }
      const std::string& name = model_.graph.outputs()[i].name;
      failures.push_back(describe_missing_reference(reference_.name(), name_in_run(name, run, outputs.size()), name,
                                                    key_for(*model_.file, name, id)));
    }
  }
  return pairs;
}

// The zero point would flatter a cosine, and another model may have the output as floats.
void OutputChecker::dequantise(OutputPair& pair) const {
  if (!tolerance_.gates.any() && !(reference_.is_other_model() && is_float(pair.want.type()))) return;
  const auto range = QuantisedRange::of(model_, output_ids_[pair.output], model_.graph.outputs()[pair.output].outlet);
  if (!range) return;
  pair.got = range->to_real(pair.got);
  if (is_integer(pair.want.type())) pair.want = range->to_real(pair.want);
}

std::vector<Comparison> OutputChecker::compare(const std::vector<OutputPair>& pairs, const Sample& sample) const {
  // Jitter flips the steps of a quantised model, and that would pass its whole loss off as rounding noise.
  const std::optional<Narrowness> theirs = reference_.narrowness();
  const bool is_one_quantised =
      theirs ? (narrowness_of(model_, run_) == Narrowness::Integer) != (theirs == Narrowness::Integer)
             : run_.precision == Precision::Int8;
  if (!is_one_quantised) return reference_.compare(pairs, tolerance_, model_.graph, sample, noise_runner_);
  std::vector<Comparison> comparisons;
  for (const OutputPair& pair : pairs) comparisons.emplace_back(pair.got, pair.want, tolerance_);
  return comparisons;
}

std::string OutputChecker::lossy_hint(const Check& check) const {
  if (tolerance_.gates.any() || check.similarity.elements == 0) return {};
  const Narrowness narrowness =
      std::max(narrowness_of(model_, run_), reference_.narrowness().value_or(Narrowness::None));
  if (narrowness == Narrowness::None) return {};
  return fmt::format(
      ". With {} numbers in the model, some loss is expected: the cosine is {:.7g}, the SQNR {:.1f} dB, and {:.3g}% "
      "are "
      "outliers. To allow it, give --min-cosine, --min-sqnr or --max-outliers",
      narrowness == Narrowness::Half ? "16-bit" : "quantised", check.similarity.cosine(), check.similarity.sqnr(),
      check.outliers_percent());
}

std::vector<OutputPair> OutputChecker::check(const Sample& sample, const std::vector<Tensors>& outputs,
                                             const Answers& answers, Verdict& verdict) {
  std::vector<OutputPair> pairs = pair_outputs(outputs, answers, verdict.failures);
  const std::vector<Comparison> comparisons = compare(pairs, sample);
  for (size_t i = 0; i < pairs.size(); ++i) {
    const auto& [run, output, got, want] = pairs[i];
    const NamedOutlet& named = model_.graph.outputs()[output];
    const TensorId id = output_ids_[output];
    verdict.outputs.push_back({comparisons[i], name_in_run(named.name, run, outputs.size()), id, Fact::like(got),
                               std::string(model_.file->nodes()[id.node].op)});
    Check& check = verdict.outputs.back();
    check.agreement = Agreement::of(got, want, tolerance_.gates.top_k);
    verdict.elements += check.closeness.elements;
    verdict.within_noise += check.elements_within_noise;
    evidence_.add(named.name, model_.graph.fact(named.outlet), want);
    if (!check.holds())
      verdict.failures.push_back(fmt::format("the output '{}': {}{}", check.name, check.describe(), lossy_hint(check)));
  }
  return pairs;
}

bool OutputChecker::agree(const Sample& sample, const std::vector<Tensors>& outputs, const Answers& answers) const {
  std::vector<std::string> unanswered;
  const std::vector<OutputPair> pairs = pair_outputs(outputs, answers, unanswered);
  return std::ranges::all_of(compare(pairs, sample), &Comparison::holds);
}

std::vector<std::string> outputs_named_by(const Bundle& reference, const ModelFile& file, const ModelOptions& options,
                                          const Bundle* values) {
  std::vector<std::optional<TensorId>> taken;
  for (const std::string& name : options.inputs) taken.push_back(file.find(name));
  for (const InputSpec& spec : options.input_specs) taken.push_back(file.find(spec.name));
  for (const auto& [name, id] : file.signature_inputs) taken.emplace_back(id);
  std::vector<std::string> names;
  for (const Bundle::Entry& entry : reference.entries()) {
    // The output of a key that feeds an input is asked for all the same, so that it cannot go unchecked.
    const std::optional<TensorId> id = find_output(file, entry.name);
    if (!id || std::ranges::count(taken, id)) continue;
    const NodeRole role = file.nodes()[id->node].role;
    if (role == NodeRole::Input || (role == NodeRole::OptionalInput && values && values->find(*id))) continue;
    names.push_back(entry.name);
    taken.push_back(id);
  }
  return names;
}

Verdict check_outputs(const Model& model, const InputValues& inputs, const std::vector<Tensors>& outputs,
                      const Bundle& expected, const Tolerance& tolerance, const RunOptions& run) {
  const OptionScope of_model = model.options.in_force(), of_run = run.in_force();
  const kernels::IsaScope isa(run.isa);
  const std::unique_ptr<Reference> reference = npz_reference(model, expected.path());
  const Sample sample{inputs.runs, &expected};
  const Answers answers = reference->answer(sample, false);
  const UnrewrittenRunner runner(run.thread_count());
  OutputChecker checker(model, *reference, run, tolerance, runner);
  Verdict verdict;
  verdict.failures = answers.failures;
  checker.check(sample, outputs, answers, verdict);
  for (const std::string& gap : checker.evidence().gaps(inputs.has_draws)) verdict.failures.push_back(gap);
  for (const std::string& failure : check_agreement(output_totals({&verdict, 1}), tolerance.gates))
    verdict.failures.push_back(failure);
  if (verdict.outputs.empty()) verdict.failures.push_back("nothing was compared with " + reference->name());
  return verdict;
}

}  // namespace tract
