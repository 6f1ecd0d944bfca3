#include <algorithm>

#include <utility>
#include "core/base/text.h"
#include "core/check/probes.h"
#include "core/check/reference.h"
#include "core/model/inputs/input_file.h"
#include "core/model/stages.h"

namespace tract {
namespace {

std::vector<std::string> names_of(const std::vector<NamedOutlet>& tensors) {
  std::vector<std::string> names;
  for (const NamedOutlet& named : tensors) names.push_back(named.name);
  return names;
}

// Inputs and outputs are paired by name, and otherwise by position.
class ModelReference : public Reference {
 public:
  ModelReference(const Model& model, const RunOptions& run, const OtherModel& other, ModelOptions options)
      : model_(model), path_(other.path), options_(run.without_pulse()) {
    options.offered = names_of(model.graph.inputs());
    other_ = Model(other.file, options);
    const std::vector<std::string> paired = pair_outputs();
    if (options.outputs.empty() && paired != names_of(other_.graph.outputs())) {
      options.outputs = paired;
      other_ = Model(other.file, options);
    }
    other_.analyse();
    pair_inputs();
    execution_.emplace(other_.graph, options_);
  }

  std::string name() const override { return "'" + path_ + "'"; }
  bool judges_inner_tensors() const override { return false; }

  Answers answer(const Sample& sample, bool with_inner) override {
    Answers answers{std::vector<RunAnswers>(sample.runs.size()), failures_};
    if (with_inner) add_namesakes(sample, answers);
    const std::vector<TensorId> ids = model_.output_ids();
    execution_->reset();
    for (size_t run = 0; run < sample.runs.size(); ++run) {
      const Tensors outputs = execution_->run(inputs_for(sample.runs[run]));
      for (size_t i = 0; i < ids.size(); ++i) {
        answers.runs[run].erase(ids[i]);
        if (partners_[i]) answers.add(run, ids[i], outputs[*partners_[i]]);
      }
    }
    return answers;
  }

  std::vector<Comparison> compare(const std::vector<OutputPair>& pairs, const Tolerance& tolerance,
                                  const Graph& /*graph*/, const Sample& sample,
                                  const UnrewrittenRunner& runner) const override {
    std::vector<OutputPair> theirs = pairs;
    for (OutputPair& pair : theirs) pair.output = *partners_[pair.output];
    std::vector<Tensors> runs;
    for (const Tensors& inputs : sample.runs) runs.push_back(inputs_for(inputs));
    return compare_outputs(theirs, tolerance, other_.graph, runs, runner);
  }

 private:
  [[noreturn]] void refuse_pairing(const char* what, const std::vector<NamedOutlet>& ours,
                                   const std::vector<NamedOutlet>& theirs) const {
    Error error(fmt::format("the {} of the two models pair up neither by name nor by position", what));
    for (const auto& [path, tensors] :
         {std::pair(&model_.file->path, &ours), std::pair(&std::as_const(path_), &theirs)})
      error.details.push_back(fmt::format("'{}' has: {}", *path, join(names_of(*tensors), ", ")));
    error.hint = "name tensors that both have, with --input-node and --output-node";
    throw error;
  }

  // Gives the other model's names for those of our outputs that it has.
  std::vector<std::string> pair_outputs() {
    const std::vector<NamedOutlet>& ours = model_.graph.outputs();
    const std::vector<TensorId> our_ids = model_.output_ids();
    std::vector<std::optional<std::string>> names(ours.size());
    std::vector<NamedOutlet> unpaired = other_.graph.outputs();
    for (size_t i = 0; i < ours.size(); ++i) {
      std::optional<TensorId> id = find_output(*other_.file, ours[i].name);
      // Only a name that the user wrote may be short for another.
      if (other_.options.outputs.empty() && !other_.file->find_exactly(ours[i].name)) id.reset();
      // An export leaves a key that names an input and an output to the input.
      if (!id || (other_.is_fed(*id) && !model_.is_fed(our_ids[i]) && other_.options.outputs.empty())) continue;
      names[i] = ours[i].name;
      std::erase_if(unpaired, [&](const NamedOutlet& named) { return find_output(*other_.file, named.name) == id; });
    }
    const auto missing = size_t(std::ranges::count(names, std::optional<std::string>()));
    if (missing == unpaired.size()) {
      for (const NamedOutlet& named : unpaired) *std::ranges::find(names, std::optional<std::string>()) = named.name;
    } else if (missing == ours.size()) {
      refuse_pairing("outputs", ours, other_.graph.outputs());
    } else {
      for (const NamedOutlet& named : unpaired) {
        failures_.push_back(
            fmt::format("the model lacks the output '{}' of {}; to leave it out, choose the outputs "
                        "with --output-node",
                        named.name, "'" + path_ + "'"));
      }
    }
    std::vector<std::string> paired;
    for (const std::optional<std::string>& name : names) {
      partners_.push_back(name ? std::optional(paired.size()) : std::nullopt);
      if (name) paired.push_back(*name);
    }
    return paired;
  }

  void pair_inputs() {
    const std::vector<NamedOutlet>& ours = model_.graph.inputs();
    for (const Model::Input& input : other_.feeds) {
      const auto is_namesake = [&](const NamedOutlet& named) { return other_.file->find(named.name) == input.id; };
      feeders_.push_back(std::ranges::find_if(ours, is_namesake) - ours.begin());
    }
    if (!std::ranges::count(feeders_, ours.size())) return;
    if (feeders_.size() != ours.size()) refuse_pairing("inputs", ours, other_.graph.inputs());
    for (size_t i = 0; i < feeders_.size(); ++i) feeders_[i] = i;
  }

  Tensors inputs_for(const Tensors& ours) const {
    Tensors inputs;
    for (size_t i = 0; i < feeders_.size(); ++i) {
      const NamedOutlet& input = other_.graph.inputs()[i];
      inputs.push_back(convert_input(ours[feeders_[i]], input.name, other_.graph.fact(input.outlet).type));
    }
    return inputs;
  }

  // The tensors of nodes that have the same name and op in both models.
  void add_namesakes(const Sample& sample, Answers& answers) const {
    const FileGraph &ours = model_.file->nodes(), &theirs = other_.file->nodes();
    std::vector<InnerTensor> tensors = inner_tensors(other_);
    std::erase_if(tensors, [](const InnerTensor& tensor) { return tensor.body && !tensor.varies; });
    std::vector<Tensors> runs;
    for (const Tensors& inputs : sample.runs) runs.push_back(inputs_for(inputs));
    record_tensors(other_.graph, tensors, options_, runs, [&](size_t run, TensorId tensor, const Tensor& value) {
      const std::optional<TensorId> id = ours.find_anywhere(theirs.name_of(tensor));
      if (id && ours[id->node].op == theirs[tensor.node].op) answers.add(run, *id, value);
    });
  }

  const Model& model_;
  std::string path_;
  RunOptions options_;
  Model other_;
  /// For each input of the other model, one of ours.
  std::vector<size_t> feeders_;
  /// For each of our outputs, one of the other model's.
  std::vector<std::optional<size_t>> partners_;
  std::vector<std::string> failures_;
  std::optional<Execution> execution_;
};

}  // namespace

std::unique_ptr<Reference> model_reference(const Model& model, const RunOptions& run, const OtherModel& other,
                                           const ModelOptions& options) {
  return std::make_unique<ModelReference>(model, run, other, options);
}

std::vector<std::string> outputs_to_compare(const Model& model, const ModelFile& other) {
  if (!model.options.outputs.empty() || !model.file->signature.empty()) return {};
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
