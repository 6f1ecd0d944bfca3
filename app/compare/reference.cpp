#include "app/compare/reference.h"

#include <algorithm>

#include "app/compare/probes.h"
#include "app/input_file.h"
#include "app/stages.h"
#include "core/base/text.h"

namespace tract::app {
namespace {

class NpzReference : public Reference {
 public:
  NpzReference(const OpenModel& model, std::string path) : model_(model), path_(std::move(path)) {
    for (const tf::UserNode& node : model.nodes) {
      if (!node.outputs.empty()) port_counts_[node.entry] = node.outputs.size();
    }
  }

  std::string name() const override { return "'" + path_ + "'"; }

  Answers answer(const Sample& sample, bool /*with_inner*/) override {
    const Bundle& bundle = *sample.expected;
    Answers answers{std::vector<TurnAnswers>(sample.turns.size())};
    if (bundle.turns() > sample.turns.size()) {
      answers.failures.push_back(
          fmt::format("'{}' has {} turns, and the inputs have {}", bundle.path(), bundle.turns(), sample.turns.size()));
    }
    for (const Bundle::Entry& entry : bundle.entries()) {
      if (const std::string fault = fault_of(entry, bundle); !fault.empty()) {
        answers.failures.push_back(fmt::format("in '{}', {}", bundle.path(), fault));
        continue;
      }
      for (size_t turn = 0; turn < answers.turns.size(); ++turn) {
        if (bundle.find(*entry.id, turn) == &entry) answers.turns[turn][*entry.id] = [&] { return bundle.read(entry); };
      }
    }
    return answers;
  }

 private:
  std::string fault_of(const Bundle::Entry& entry, const Bundle& bundle) const {
    if (!entry.id) return model_.file->describe_unknown_name(entry.name);
    const auto ports = port_counts_.find(&(*model_.file->index)[entry.id->node]);
    if (ports != port_counts_.end() && entry.id->port >= ports->second && !is_fed(model_, *entry.id))
      return fmt::format("there is no '{}': that node has {}", entry.name, counted(int64_t(ports->second), "output"));
    const Bundle::Entry& chosen = *bundle.find(*entry.id, entry.turn.value_or(SIZE_MAX));
    if (&chosen != &entry && bundle.read(chosen) != bundle.read(entry))
      return fmt::format("'{}' and '{}' name one tensor, and differ", chosen.key, entry.key);
    return {};
  }

  const OpenModel& model_;
  std::string path_;
  std::map<const tf::GraphIndex::Entry*, size_t> port_counts_;
};

class OwnReference : public Reference {
 public:
  OwnReference(const OpenModel& model, const Options& options, std::string name)
      : model_(model), name_(std::move(name)), execution_(model.graph, options) {}

  std::string name() const override { return name_; }

  Answers answer(const Sample& sample, bool with_inner) override {
    Answers answers;
    const std::vector<tf::TensorId> ids = output_ids(model_);
    execution_.reset();
    for (size_t turn = 0; turn < sample.turns.size(); ++turn) {
      Recorder recorder;
      execution_.session().observer = with_inner ? &recorder : nullptr;
      const Tensors outputs = execution_.run(sample.turns[turn]);
      execution_.session().observer = nullptr;
      for (const auto& [label, value] : recorder.tensors) {
        if (const std::optional<tf::TensorId> id = model_.file->index->find(label)) answers.add(turn, *id, value);
      }
      for (size_t i = 0; i < ids.size(); ++i) answers.add(turn, ids[i], outputs[i]);
    }
    return answers;
  }

 private:
  const OpenModel& model_;
  std::string name_;
  Execution execution_;
};

// Ends are paired by name where all names are shared, and otherwise by position.
class ModelReference : public Reference {
 public:
  ModelReference(const OpenModel& model, const Options& options, const std::string& path)
      : model_(model), options_(options_for_other_model(without_pulse(options), path)) {
    const auto file = read_model_file(options_);
    tf::LoadOptions request;
    for (const End& input : model.graph.inputs()) request.offered.push_back(input.name);
    for (const End& output : model.graph.outputs()) request.outputs.push_back(output.name);
    if (!std::ranges::all_of(request.outputs, [&](const std::string& name) { return file->find(name).has_value(); }))
      request.outputs.clear();
    other_ = open_model(file, options_, request);
    analyse_model(other_, options_);
    pair_inputs();
    if (other_.graph.outputs().size() != model.graph.outputs().size())
      refuse_pairing("outputs", model.graph.outputs(), other_.graph.outputs());
    execution_.emplace(other_.graph, options_);
  }

  std::string name() const override { return "'" + options_.model + "'"; }
  bool judges_inner_tensors() const override { return false; }

  Answers answer(const Sample& sample, bool with_inner) override {
    Answers answers;
    if (with_inner) add_namesakes(sample, answers);
    const std::vector<tf::TensorId> ids = output_ids(model_);
    execution_->reset();
    for (size_t turn = 0; turn < sample.turns.size(); ++turn) {
      const Tensors outputs = execution_->run(inputs_for(sample.turns[turn]));
      for (size_t i = 0; i < ids.size(); ++i) answers.add(turn, ids[i], outputs[i]);
    }
    return answers;
  }

 private:
  [[noreturn]] void refuse_pairing(const char* what, const std::vector<End>& ours,
                                   const std::vector<End>& theirs) const {
    Error error(fmt::format("the {} of the two models pair up neither by name nor by position", what));
    for (const auto& [path, ends] : {std::pair(&model_.file->path, &ours), std::pair(&options_.model, &theirs)}) {
      std::vector<std::string> names;
      for (const End& end : *ends) names.push_back(end.name);
      error.details.push_back(fmt::format("'{}' has: {}", *path, join(names, ", ")));
    }
    error.hint = "name tensors that both have, with --input-node and --output-node";
    throw error;
  }

  void pair_inputs() {
    const std::vector<End>& ours = model_.graph.inputs();
    for (const tf::Model::Input& input : other_.inputs) {
      const auto is_namesake = [&](const End& end) { return other_.file->find(end.name) == input.id; };
      feeders_.push_back(std::ranges::find_if(ours, is_namesake) - ours.begin());
    }
    if (!std::ranges::count(feeders_, ours.size())) return;
    if (feeders_.size() != ours.size()) refuse_pairing("inputs", ours, other_.graph.inputs());
    for (size_t i = 0; i < feeders_.size(); ++i) feeders_[i] = i;
  }

  Tensors inputs_for(const Tensors& ours) const {
    Tensors inputs;
    for (size_t i = 0; i < feeders_.size(); ++i) {
      const End& input = other_.graph.inputs()[i];
      inputs.push_back(convert_input(ours[feeders_[i]], input.name, other_.graph.fact(input.outlet).type));
    }
    return inputs;
  }

  // The tensors of nodes that have the same name and op in both models.
  void add_namesakes(const Sample& sample, Answers& answers) const {
    const tf::GraphIndex &ours = *model_.file->index, &theirs = *other_.file->index;
    size_t turn = 0;
    Graph graph = other_.graph;
    add_probes(graph, inner_tensors(other_), [&](const InnerTensor& tensor, const Tensor& value) {
      const std::optional<tf::TensorId> id = ours.find(theirs.name_of(tensor.id));
      if (id && ours[id->node].op == theirs[tensor.id.node].op) answers.add(turn, *id, value.owned());
      return Tensor();
    });
    Execution execution(std::move(graph), options_);
    for (; turn < sample.turns.size(); ++turn) execution.run(inputs_for(sample.turns[turn]));
  }

  const OpenModel& model_;
  Options options_;
  OpenModel other_;
  /// For each input of the other model, one of ours.
  std::vector<size_t> feeders_;
  std::optional<Execution> execution_;
};

}  // namespace

void Answers::add(size_t turn, tf::TensorId id, Tensor value) {
  turns.resize(std::max(turns.size(), turn + 1));
  turns[turn][id] = [value = std::move(value)] { return value; };
}

std::unique_ptr<Reference> npz_reference(const OpenModel& model, const std::string& path) {
  return std::make_unique<NpzReference>(model, path);
}

std::unique_ptr<Reference> own_reference(const OpenModel& model, const Options& options, std::string name) {
  return std::make_unique<OwnReference>(model, options, std::move(name));
}

std::unique_ptr<Reference> model_reference(const OpenModel& model, const Options& options, const std::string& path) {
  return std::make_unique<ModelReference>(model, options, path);
}

}  // namespace tract::app
