#include "core/check/node_checker.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/control/frames.h"
#include "core/graph/leaves.h"
#include "core/model/stages.h"
#include "core/pulse/pulse.h"
#include "core/pulse/stream.h"

namespace tract {
namespace {

// Whether it has any value of the tensor.
bool answers_tensor(const Answers& answers, TensorId id) {
  return std::ranges::any_of(answers.runs, [&](const RunAnswers& run) {
    const auto first = run.lower_bound(id);
    return first != run.end() && first->first.whole() == id;
  });
}

}  // namespace

NodeChecker::NodeChecker(const Model& model, const RunOptions& options, Tolerance tolerance, Feeding feeding,
                         const UnrewrittenRunner& runner)
    : model_(model),
      options_(feeding == Feeding::Streamed ? options : options.without_pulse()),
      tolerance_(tolerance),
      feeding_(feeding),
      noise_runner_(runner),
      tensors_(inner_tensors(model)) {
  for (size_t i = 0; i < tensors_.size(); ++i) positions_.emplace(tensors_[i].id, i);
}

void NodeChecker::split_stacks(Answers& answers) const {
  const std::vector<TensorId> outputs = model_.output_ids();
  for (size_t run = 0; run < answers.runs.size(); ++run) {
    RunAnswers& answered = answers.runs[run];
    for (const auto& [id, position] : positions_) {
      const auto first = answered.lower_bound(id), numbered = answered.upper_bound(id);
      const auto refuse = [&, id = id](const char* fault) {
        answers.failures.push_back(fmt::format("'{}' {}", model_.file->nodes().name_of(id), fault));
      };
      if (!tensors_[position].is_in_loop()) {
        if (numbered != answered.end() && numbered->first.whole() == id)
          refuse("is in no loop, so it has no iterations");
      } else if (first != numbered) {
        const Tensor stack = first->second();
        if (!std::ranges::count(outputs, id)) answered.erase(first);
        if (stack.rank() == 0) refuse("is in a loop, so its reference needs a first axis for the iterations");
        for (int32_t i = 0; stack.rank() > 0 && stack.size() > 0 && i < stack.dim(0); ++i) {
          if (!answered.contains({id.node, id.port, i}))
            answers.add(run, {id.node, id.port, i}, ops::copy_frame(stack, i));
        }
      }
    }
  }
}

std::vector<IdleBody> NodeChecker::idle_bodies() const {
  std::vector<IdleBody> idle;
  std::set<const InnerBody*> seen;
  for (size_t i = 0; sample_ && i < watch_.bodies.size(); ++i) {
    const InnerBody* outermost = nullptr;
    for (const InnerBody* body = watch_.bodies[i].get(); body && !tracker_.has_run(*body); body = body->outer.get())
      outermost = body;
    if (outermost && seen.insert(outermost).second)
      idle.push_back({outermost->holder, outermost->label, outermost->is_loop});
  }
  return idle;
}

bool NodeChecker::is_constant(const InnerTensor& tensor) const {
  return !tensor.body && model_.graph.node(tensor.outlet).as<Const>();
}

std::vector<Check> NodeChecker::check(const Sample& sample, const Answers& answers, LayerErrors* layers) {
  const std::vector<TensorId> outputs = model_.output_ids();
  const auto is_inner = [&](const auto& answer) {
    return positions_.contains(answer.first.whole()) && !std::ranges::count(outputs, answer.first);
  };
  sample_ = nullptr;
  if (std::ranges::none_of(answers.runs, [&](const auto& run) { return std::ranges::any_of(run, is_inner); }))
    return {};

  sample_ = &sample;
  answers_ = &answers;
  layers_ = layers;
  noise_.emplace(tolerance_);
  suspects_.clear();
  checks_.clear();
  tracker_ = {};
  if (feeding_ == Feeding::Streamed) {
    run_streamed(sample);
  } else {
    plan(answers);
    execution_->reset();
    for (run_ = 0; run_ < sample.runs.size(); ++run_) {
      tracker_.start_run();
      execution_->run(sample.runs[run_]);
      check_all_reached();
    }
  }
  explain_by_noise();
  std::ranges::sort(checks_, {}, [](const Ranked& ranked) { return std::tie(ranked.run, ranked.position); });
  std::vector<Check> checks;
  for (Ranked& ranked : checks_) checks.push_back(std::move(ranked.check));
  return checks;
}

Tensor NodeChecker::probe(const InnerTensor& tensor, const Tensor& value) {
  const TensorId id = tracker_.count(tensor);
  const auto answer = answers_->runs[run_].find(id);
  if (answer == answers_->runs[run_].end()) return {};
  const Tensor want = answer->second();
  Check check{Comparison(value, want, tolerance_), {}, id, Fact::like(value)};
  const bool substitutes = check.closeness.mismatch.empty() && is_fed_reference(tensor);
  if (!tensor.is_drawn) {
    if (!is_constant(tensor) && noise_->add(check, value, want)) suspects_.push_back(checks_.size());
    if (layers_ && tensor.varies && is_float(value.type()) && check.similarity.elements > 0) {
      const FileGraph& nodes = model_.file->nodes();
      const size_t layer = layers_->find({nodes.name_of(tensor.id), std::string(nodes[id.node].op), tensor.id});
      layers_->add(layer, check.similarity, value, want);
    }
    check.iterations = tracker_.iterations(tensor.body.get());
    add_check(tensor, std::move(check));
  }
  return substitutes ? want : Tensor();
}

void NodeChecker::add_check(const InnerTensor& tensor, Check check) {
  check.name = name_in_run(model_.file->nodes().name_of(check.id), run_, answers_->runs.size());
  std::vector<size_t> position = {positions_.at(tensor.id)};
  auto loop = check.iterations.rbegin();
  for (const InnerBody* body = tensor.body.get(); body; body = body->outer.get()) {
    if (!body->is_loop) continue;
    const size_t iteration = loop == check.iterations.rend() ? SIZE_MAX : size_t((loop++)->iteration);
    position.insert(position.begin(), {body->first_tensor, iteration});
  }
  checks_.push_back({run_, std::move(position), std::move(check)});
}

// The reference may have taken another branch, or gone round a loop more often.
void NodeChecker::check_all_reached() {
  for (const auto& [id, position] : positions_) {
    const InnerTensor& tensor = tensors_[position];
    const int32_t count = tracker_.values_of(id);
    if (!tensor.body || (!tensor.is_in_loop() && count > 0)) continue;
    const RunAnswers& answered = answers_->runs[run_];
    const auto missed = answered.lower_bound({id.node, id.port, tensor.is_in_loop() ? count : TensorId::kWhole});
    if (missed == answered.end() || missed->first.whole() != id) continue;
    const Tensor want = missed->second();
    Check check{Comparison(want, want, tolerance_), {}, missed->first, Fact::like(want)};
    check.closeness.mismatch =
        tensor.is_in_loop()
            ? fmt::format("the reference has this value, but the node ran only {}", counted(count, "time"))
            : "the reference has this tensor, but its branch was not taken";
    add_check(tensor, std::move(check));
  }
}

// Noise takes many runs to measure, so they compute only what the suspects need. `probes` gets the suspects, and the
// tensors that are to be replaced but have to be computed first.
Graph NodeChecker::cut_to_suspects(std::vector<InnerTensor>& probes) const {
  std::set<TensorId> suspects, misshapen;
  for (const size_t i : suspects_) suspects.insert(checks_[i].check.id.whole());
  for (const Ranked& ranked : checks_) {
    if (!ranked.check.closeness.mismatch.empty()) misshapen.insert(ranked.check.id);
  }
  std::vector<InnerTensor> used;
  std::map<Outlet, int> names;
  for (const InnerTensor& tensor : tensors_) {
    const bool is_replaced = tensor.is_replaceable && is_fed_reference(tensor) && answers_tensor(*answers_, tensor.id);
    if (!is_replaced && !suspects.contains(tensor.id)) continue;
    used.push_back(tensor);
    if (!tensor.body) ++names[tensor.outlet];
  }
  std::vector<InnerTensor> recalled;
  for (InnerTensor& tensor : used) {
    const auto is_answered = [&](const RunAnswers& run) { return run.contains(tensor.id); };
    const bool is_known = !tensor.body && !tensor.is_drawn && tensor.fact.is_fixed() && names[tensor.outlet] == 1 &&
                          !suspects.contains(tensor.id) && !misshapen.contains(tensor.id) &&
                          std::ranges::all_of(answers_->runs, is_answered);
    (is_known ? recalled : probes).push_back(std::move(tensor));
  }
  Graph graph = model_.graph;
  graph.set_outputs({});
  add_stand_ins(graph, recalled, [this](TensorId id) { return answers_->runs[run_].at(id)(); });
  return graph;
}

// Each node is fed as it was when it was checked, so that only the noise counts that could reach it then.
void NodeChecker::explain_by_noise() {
  if (suspects_.empty()) return;
  std::map<std::pair<size_t, TensorId>, size_t> numbers;
  for (const size_t i : suspects_) numbers.emplace(std::pair(checks_[i].run, checks_[i].check.id), numbers.size());
  std::vector<InnerTensor> probes;
  Graph graph = cut_to_suspects(probes);
  BodyTracker tracker;
  Tensors samples;
  add_probes(graph, probes, [&](const InnerTensor& tensor, const Tensor& value) {
    const TensorId id = tracker.count(tensor);
    if (const auto number = numbers.find({run_, id}); number != numbers.end()) samples[number->second] = value.owned();
    const auto answer = answers_->runs[run_].find(id);
    const Tensor want = is_fed_reference(tensor) && answer != answers_->runs[run_].end() ? answer->second() : Tensor();
    return want && want.shape() == value.shape() && is_plain(want.type()) == is_plain(value.type()) ? want : Tensor();
  });
  noise_->measure(graph, [&](const Graph& variant) {
    samples.assign(suspects_.size(), {});
    noise_runner_.run(variant, sample_->runs, [&](size_t run) {
      run_ = run;
      tracker.start_run();
    });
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
    const auto* constant = is_constant(tensor) ? model_.graph.node(tensor.outlet).as<Const>() : nullptr;
    if (!constant && answers_tensor(answers, tensor.id)) {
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
  // A loop that is watched stays as the file has it, so loops are left alone unless the reference looks into one.
  const bool probes_loops = std::ranges::any_of(probes, &InnerTensor::is_in_loop);
  watch_ = {.on_finish = [this](const InnerBody& body) { tracker_.finish(body); }};
  for (const InnerTensor& tensor : tensors_) {
    const bool is_watched = tensor.body && (probes_loops || !tensor.is_in_loop());
    if (is_watched && (watch_.bodies.empty() || watch_.bodies.back() != tensor.body))
      watch_.bodies.push_back(tensor.body);
  }
  add_probes(
      graph, probes, [this](const InnerTensor& tensor, const Tensor& value) { return probe(tensor, value); }, watch_);
  execution_.emplace(std::move(graph), options_);
  probed_ = replacements.empty() ? ids : std::vector<TensorId>();
}

}  // namespace tract
