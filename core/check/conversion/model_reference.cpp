// Another model as the reference.
#include <algorithm>

#include "core/check/conversion/cause.h"
#include "core/check/conversion/conversion.h"

namespace tract {
namespace {

std::vector<std::string> names_of(const std::vector<NamedOutlet>& tensors) {
  std::vector<std::string> names;
  for (const NamedOutlet& named : tensors) names.push_back(named.name);
  return names;
}

// Whether nearly all nodes of each have the same name and op in the other. Names then pair their tensors, also weights
// and those inside loops.
bool are_versions_of_one_graph(const Model& a, const Model& b) {
  const auto is_mostly_in = [](const Model& model, const FileGraph& other) {
    const auto shared = std::ranges::count_if(model.nodes, [&](const ImportedNode& node) {
      const std::optional<TensorId> id = other.find(node.entry->name);
      return id && other[id->node].op == node.entry->op;
    });
    return 20 * shared >= 19 * std::ssize(model.nodes);
  };
  return a.file->format == b.file->format && is_mostly_in(a, b.file->nodes()) && is_mostly_in(b, a.file->nodes());
}

// Narrower arithmetic is asked of the model under test alone.
RunOptions options_for_reference(const RunOptions& run) {
  RunOptions options = run.without_pulse();
  options.precision = Precision::F32;
  options.keep_f32.clear();
  return options;
}

class ModelReference : public Reference {
 public:
  ModelReference(const Model& model, const RunOptions& run, const OtherModel& other, const ModelOptions& options,
                 bool is_cumulative)
      : model_(model),
        path_(other.path),
        their_run_(options_for_reference(run)),
        shared_(model, other, options),
        adapted_(shared_.adapted_graph()),
        narrowness_(narrowness_of(shared_.theirs, their_run_)),
        is_lossy_(std::max(narrowness_, narrowness_of(model, run)) != Narrowness::None),
        execution_(adapted_, their_run_),
        conversion_(model, run.without_pulse(), shared_, their_run_, is_cumulative) {}

  std::string name() const override { return "'" + path_ + "'"; }
  bool is_other_model() const override { return true; }
  std::optional<Narrowness> narrowness() const override { return narrowness_; }
  std::vector<std::string> notes() const override { return shared_.notes; }

  Answers answer(const Sample& sample, bool with_inner) override {
    Answers answers{std::vector<RunAnswers>(sample.runs.size()), shared_.failures};
    if (with_inner && !is_lossy_ && are_versions_of_one_graph(model_, shared_.theirs)) add_namesakes(sample, answers);
    const std::vector<TensorId> ids = model_.output_ids();
    execution_.reset();
    for (size_t run = 0; run < sample.runs.size(); ++run) {
      const Tensors outputs = execution_.run(shared_.their_inputs(sample.runs[run]));
      for (size_t i = 0; i < ids.size(); ++i) {
        answers.runs[run].erase(ids[i]);
        if (const std::optional<size_t> partner = shared_.partners[i]) answers.add(run, ids[i], outputs[*partner]);
      }
    }
    return answers;
  }

  std::vector<Comparison> compare(const std::vector<OutputPair>& pairs, const Tolerance& tolerance,
                                  const Graph& /*graph*/, const Sample& sample,
                                  const UnrewrittenRunner& runner) const override {
    std::vector<OutputPair> theirs = pairs;
    for (OutputPair& pair : theirs) pair.output = *shared_.partners[pair.output];
    return compare_outputs(theirs, tolerance, adapted_, their_runs(sample), runner);
  }

  void examine(const Sample& sample, const std::vector<OutputPair>& outputs, const Tolerance& tolerance,
               Verdict& verdict, Findings& findings) override {
    const auto failed = std::ranges::find_if_not(verdict.outputs, &Check::holds);
    const bool differs = failed != verdict.outputs.end();
    // One sample that passes shows how much pairs up. The errors of a lossy model are summed over them all.
    if (!differs && !is_lossy_ && findings.paired) return;
    const auto first = size_t(failed - verdict.outputs.begin());
    const std::optional<Cause> swap = differs ? find_swap(outputs, verdict.outputs, first) : std::nullopt;
    conversion_.examine(sample.runs[0], differs && !swap, tolerance, verdict, findings);
    if (!differs || verdict.divergence) return;
    // Pairing sees through any order of the elements, but an output has to keep its own.
    const std::optional<Cause> cause = swap ? swap : cause_in_order(outputs[first].got, outputs[first].want);
    if (!cause) return;
    const size_t partner = *shared_.partners[outputs[first].output];
    verdict.divergence = Divergence{*failed};
    verdict.divergence->cause = cause;
    verdict.divergence->other = counterpart_of(*shared_.theirs.file, adapted_.outputs()[partner].name,
                                               shared_.theirs.output_ids()[partner], Fact::like(outputs[first].want));
  }

 private:
  std::vector<Tensors> their_runs(const Sample& sample) const {
    std::vector<Tensors> runs;
    for (const Tensors& inputs : sample.runs) runs.push_back(shared_.their_inputs(inputs));
    return runs;
  }

  // Whether a failing output is far more like the partner of another that fails.
  std::optional<Cause> find_swap(const std::vector<OutputPair>& outputs, const std::vector<Check>& checks,
                                 size_t failed) const {
    const Tensor& got = outputs[failed].got;
    const double error = checks[failed].closeness.mismatch.empty() ? checks[failed].similarity.relative_error() : 1;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor& want = outputs[i].want;
      if (checks[i].holds() || want.shape() != got.shape() || !is_real(got.type()) || !is_real(want.type())) continue;
      if (Similarity::of(got, want).relative_error() >= std::min(error, 1.0) / 10) continue;
      return Cause{Cause::Kind::Outputs,
                   fmt::format("outputs are swapped: '{}' holds what {} gives as '{}'", checks[failed].name, name(),
                               adapted_.outputs()[*shared_.partners[outputs[i].output]].name)};
    }
    return std::nullopt;
  }

  // The tensors of nodes that have the same name and op in both models.
  void add_namesakes(const Sample& sample, Answers& answers) const {
    const FileGraph &ours = model_.file->nodes(), &theirs = shared_.theirs.file->nodes();
    std::vector<InnerTensor> tensors = inner_tensors(shared_.theirs);
    std::erase_if(tensors, [](const InnerTensor& tensor) { return tensor.body && !tensor.varies; });
    record_tensors(shared_.theirs.graph, tensors, their_run_, their_runs(sample),
                   [&](size_t run, TensorId tensor, const Tensor& value) {
                     const std::optional<TensorId> id = ours.find_anywhere(theirs.name_of(tensor));
                     if (id && ours[id->node].op == theirs[tensor.node].op) answers.add(run, *id, value);
                   });
  }

  const Model& model_;
  std::string path_;
  RunOptions their_run_;
  SharedInterface shared_;
  Graph adapted_;
  Narrowness narrowness_;
  /// Whether either model is.
  bool is_lossy_;
  Execution execution_;
  Conversion conversion_;
};

}  // namespace

std::unique_ptr<Reference> model_reference(const Model& model, const RunOptions& run, const OtherModel& other,
                                           const ModelOptions& options, bool is_cumulative) {
  return std::make_unique<ModelReference>(model, run, other, options, is_cumulative);
}

std::vector<std::string> outputs_to_compare(const Model& model, const ModelFile& other) {
  if (!model.options.outputs.empty() || !model.file->signature.empty() || model.file->format != other.format) return {};
  std::vector<std::string> theirs, ours = names_of(model.graph.outputs());
  for (const NamedId& output : other.signature_outputs) theirs.push_back(output.name);
  if (theirs.empty()) {
    for (const uint32_t node : other.default_output_nodes()) theirs.push_back(other.nodes().name_of({node}));
  }
  const std::vector<TensorId> ids = model.output_ids();
  for (const std::string& name : theirs) {
    const std::optional<TensorId> id = model.file->find_exactly(name);
    if (id && ours.size() < theirs.size() && !std::ranges::count(ids, *id) && !model.is_fed(*id)) ours.push_back(name);
  }
  return ours.size() > ids.size() ? ours : std::vector<std::string>();
}

}  // namespace tract
