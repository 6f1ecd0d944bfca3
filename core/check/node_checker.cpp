#include "core/check/node_checker.h"

#include <algorithm>

#include "core/graph/leaves.h"
#include "core/model/stages.h"
#include "core/pulse/pulse.h"
#include "core/pulse/stream.h"

namespace tract {

NodeChecker::NodeChecker(const Model& model, const RunOptions& options, Tolerance tolerance, Feeding feeding,
                         const UnrewrittenRunner& runner)
    : model_(model),
      options_(feeding == Feeding::Streamed ? options : options.without_pulse()),
      tolerance_(tolerance),
      feeding_(feeding),
      noise_runner_(runner),
      tensors_(inner_tensors(model)) {
  for (const InnerTensor& tensor : tensors_) positions_.emplace(tensor.id, positions_.size());
}

std::vector<Check> NodeChecker::check(const Sample& sample, const Answers& answers) {
  const std::vector<TensorId> outputs = model_.output_ids();
  const auto is_inner = [&](const auto& answer) {
    return positions_.contains(answer.first) && !std::ranges::count(outputs, answer.first);
  };
  if (std::ranges::none_of(answers.runs, [&](const auto& run) { return std::ranges::any_of(run, is_inner); }))
    return {};

  sample_ = &sample;
  answers_ = &answers;
  noise_.emplace(tolerance_);
  suspects_.clear();
  checks_.clear();
  if (feeding_ == Feeding::Streamed) {
    run_streamed(sample);
  } else {
    plan(answers);
    execution_->reset();
    for (run_ = 0; run_ < sample.runs.size(); ++run_) execution_->run(sample.runs[run_]);
  }
  explain_by_noise();
  std::ranges::sort(checks_, {}, [](const Ranked& ranked) { return std::pair(ranked.run, ranked.position); });
  std::vector<Check> checks;
  for (Ranked& ranked : checks_) checks.push_back(std::move(ranked.check));
  return checks;
}

Tensor NodeChecker::probe(const InnerTensor& tensor, const Tensor& value) {
  const auto answer = answers_->runs[run_].find(tensor.id);
  if (answer == answers_->runs[run_].end()) return {};
  const Tensor want = answer->second();
  Check check{Comparison(value, want, tolerance_),
              name_in_run(model_.file->nodes().name_of(tensor.id), run_, answers_->runs.size()), tensor.id,
              Fact::like(value)};
  const bool substitutes = check.closeness.mismatch.empty() && is_fed_reference(tensor);
  if (!tensor.is_drawn) {
    const bool is_computed = !model_.graph.node(tensor.outlet).as<Const>();
    if (is_computed && noise_->add(check, value, want)) suspects_.push_back(checks_.size());
    checks_.push_back({run_, positions_.at(tensor.id), std::move(check)});
  }
  return substitutes ? want : Tensor();
}

// Each node is fed as it was when it was checked, so that only the noise counts that could reach it then.
void NodeChecker::explain_by_noise() {
  if (suspects_.empty()) return;
  std::map<std::pair<size_t, TensorId>, size_t> numbers;
  for (const size_t i : suspects_) numbers.emplace(std::pair(checks_[i].run, checks_[i].check.id), numbers.size());
  std::vector<InnerTensor> answered = tensors_;
  std::erase_if(answered, [&](const InnerTensor& tensor) {
    return model_.graph.node(tensor.outlet).as<Const>() ||
           std::ranges::none_of(answers_->runs, [&](const RunAnswers& run) { return run.contains(tensor.id); });
  });
  Tensors samples;
  Graph graph = model_.graph;
  add_probes(graph, answered, [&](const InnerTensor& tensor, const Tensor& value) {
    if (const auto number = numbers.find({run_, tensor.id}); number != numbers.end())
      samples[number->second] = value.owned();
    const auto answer = answers_->runs[run_].find(tensor.id);
    const Tensor want = is_fed_reference(tensor) && answer != answers_->runs[run_].end() ? answer->second() : Tensor();
    return want && want.shape() == value.shape() && is_plain(want.type()) == is_plain(value.type()) ? want : Tensor();
  });
  noise_->measure(graph, [&](const Graph& variant) {
    samples.assign(suspects_.size(), {});
    noise_runner_.run(variant, sample_->runs, [this](size_t run) { run_ = run; });
    return samples;
  });
  for (size_t i = 0; i < suspects_.size(); ++i) noise_->explain(i, checks_[suspects_[i]].check);
}

// A probe would see a pulse at a time, padding frames included. So each tensor that streams becomes an output.
void NodeChecker::run_streamed(const Sample& sample) {
  std::vector<InnerTensor> fetched;
  std::vector<NamedOutlet> outputs;
  // Decluttered first, since a fetched tensor can keep a rewrite that streaming needs from firing.
  Graph graph = model_.graph;
  advance(graph, Stage::Declutter);
  std::map<std::string, Outlet> labelled;
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (uint32_t port = 0; port < graph.node(id).outputs.size(); ++port) {
      for (const std::string& label : graph.output({id, port}).labels) labelled[label] = {id, port};
    }
  }
  Execution usual(graph, options_);
  for (const std::string& name : usual.pulsed_for(sample.runs[0]).streamed_tensors) {
    const std::optional<TensorId> id = model_.file->nodes().find(name);
    if (!id || !positions_.contains(*id) || !labelled.contains(name) || !answers_->runs[0].contains(*id)) continue;
    fetched.push_back(tensors_[positions_[*id]]);
    outputs.push_back({name, labelled.at(name)});
  }
  graph.set_outputs(std::move(outputs));
  Execution execution(std::move(graph), options_);
  for (run_ = 0; run_ < sample.runs.size(); ++run_) {
    const Tensors values = execution.run(sample.runs[run_]);
    for (size_t i = 0; i < values.size(); ++i) probe(fetched[i], values[i]);
  }
}

// A weight stays a constant, so it is checked here, and replaced if it is off.
void NodeChecker::plan(const Answers& answers) {
  std::vector<InnerTensor> probes;
  std::vector<TensorId> ids;
  std::vector<std::pair<Outlet, Tensor>> replacements;
  for (const InnerTensor& tensor : tensors_) {
    const auto is_answered = [&](const RunAnswers& run) { return run.contains(tensor.id); };
    const auto* constant = model_.graph.node(tensor.outlet).as<Const>();
    if (!constant && std::ranges::any_of(answers.runs, is_answered)) {
      probes.push_back(tensor);
      ids.push_back(tensor.id);
    }
    for (run_ = 0; constant && run_ < answers.runs.size(); ++run_) {
      const Tensor want = probe(tensor, constant->value);
      if (want && !checks_.back().check.holds() && is_float(constant->value.type()))
        replacements.emplace_back(tensor.outlet, want.cast(constant->value.type()));
    }
  }
  if (!ids.empty() && ids == probed_ && replacements.empty()) return;

  Graph graph = model_.graph;
  Facts inputs = graph.input_facts();
  for (const auto& [outlet, value] : replacements) {
    graph.set_op(outlet.node, make_op<Const>(value));
    graph.mutable_fact(outlet) = Fact::constant(value);
  }
  if (!replacements.empty()) reinfer(graph, inputs);
  add_probes(graph, probes, [this](const InnerTensor& tensor, const Tensor& value) { return probe(tensor, value); });
  execution_.emplace(std::move(graph), options_);
  probed_ = replacements.empty() ? ids : std::vector<TensorId>();
}

}  // namespace tract
