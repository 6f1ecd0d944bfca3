#include "core/check/judge.h"

#include <algorithm>
#include <set>
#include <utility>
#include "core/model/stages.h"

#include "core/base/text.h"
#include "core/ops/array/view.h"
#include "core/runtime/profiler.h"

namespace tract {
namespace {

bool all_hold(const std::vector<Check>& checks) { return std::ranges::all_of(checks, &Check::holds); }

}  // namespace

Judge::Judge(const Model& model, const RunOptions& options, Reference& reference, Tolerance tolerance, Feeding feeding)
    : model_(model),
      options_(options),
      reference_(reference),
      tolerance_(tolerance),
      output_ids_(model.output_ids()),
      execution_(model.graph, options),
      noise_runner_(options.thread_count()),
      output_checker_(model, reference, tolerance, noise_runner_),
      node_checker_(model, options, tolerance, feeding, noise_runner_) {}

Verdict Judge::judge(const Sample& sample, bool wants_inner, const std::optional<std::string>& save_path) {
  const Stopwatch clock;
  std::vector<Tensors> outputs;
  execution_.reset();
  for (const Tensors& inputs : sample.runs) outputs.push_back(execution_.run(inputs));

  const bool has_inner = sample.expected || (reference_.judges_inner_tensors() && (wants_inner || save_path));
  const auto ask = [&](bool with_inner) {
    Answers answers = reference_.answer(sample, with_inner);
    node_checker_.split_stacks(answers);
    return answers;
  };
  Answers answers = ask(has_inner);
  if (save_path) save(sample, answers, *save_path);
  Verdict verdict;
  verdict.failures = answers.failures;
  output_checker_.check(sample, outputs, answers, verdict);
  if (!has_inner && !all_hold(verdict.outputs)) answers = ask(true);
  check_nodes(sample, answers, verdict);
  if (!all_hold(verdict.outputs) && !verdict.divergence && !std::exchange(has_searched_passes_, true))
    search_passes(sample, answers, verdict);
  if (verdict.outputs.empty())
    verdict.failures.push_back(
        fmt::format("{} was compared with {}", verdict.nodes.empty() ? "nothing" : "no output", reference_.name()));
  verdict.seconds = clock.seconds();
  return verdict;
}

void Judge::check_nodes(const Sample& sample, const Answers& answers, Verdict& verdict) {
  try {
    verdict.nodes = node_checker_.check(sample, answers);
    verdict.idle_bodies = node_checker_.idle_bodies();
  } catch (const Error& error) {
    if (verdict.holds()) throw;
    verdict.failures.push_back("the nodes cannot be checked one by one: " + error.message());
    return;
  }
  const auto is_inner = [&](TensorId id) { return !model_.is_fed(id) && !std::ranges::count(output_ids_, id); };
  for (Check& check : verdict.nodes) {
    check.op = model_.file->nodes()[check.id.node].op;
    verdict.inner_tensors += is_inner(check.id);
    verdict.elements += is_inner(check.id) ? check.closeness.elements : 0;
    verdict.within_noise += is_inner(check.id) ? check.elements_within_noise : 0;
  }
  for (const RunAnswers& run : answers.runs)
    verdict.skipped += std::ranges::count_if(run, is_inner, &RunAnswers::value_type::first);
  verdict.skipped -= verdict.inner_tensors;

  const auto first = std::ranges::find_if_not(verdict.nodes, &Check::holds);
  if (first == verdict.nodes.end()) return;
  verdict.divergence = describe(*first);
  const std::vector<std::string>& readers = verdict.divergence->readers;
  verdict.failures.insert(
      verdict.failures.begin(),
      fmt::format("the first node that diverges is '{}' ({}{}){}: {}", first->name, first->op,
                  readers.empty() ? "" : ", read by '" + readers[0] + "'",
                  first->iterations.empty() ? "" : " in " + first->describe_iterations(), first->describe()));
}

Divergence Judge::describe(const Check& check) const {
  constexpr size_t kShownReaders = 4;
  const FileGraph& index = model_.file->nodes();
  const auto outlet_of = [&](TensorId id) -> std::optional<Outlet> {
    const auto node = std::ranges::find(model_.nodes, &index[id.node], &ImportedNode::entry);
    return node != model_.nodes.end() && id.port < node->outputs.size() ? std::optional(node->outputs[id.port])
                                                                        : std::nullopt;
  };
  Divergence divergence{check};
  const FileNode& entry = index[check.id.node];
  for (const TensorId input : entry.is_inlined_call ? entry.arguments : entry.inputs) {
    const std::optional<Outlet> outlet = outlet_of(input);
    const auto inner = std::ranges::find(node_checker_.tensors(), input, &InnerTensor::id);
    const Fact fact = outlet                                   ? model_.graph.fact(*outlet)
                      : inner == node_checker_.tensors().end() ? Fact()
                                                               : inner->fact;
    divergence.inputs.emplace_back(index.name_of(input), Fact(fact.type, fact.shape));
  }
  for (const ShownAttribute& attribute : model_.file->attributes(entry)) {
    if (!attribute.is_routine) divergence.attributes.emplace_back(attribute.name, attribute.value);
  }
  // A weight is often read through an Identity.
  std::set<TensorId> copies = {check.id};
  const std::vector<ImportedNode> no_nodes;
  for (const ImportedNode& node : entry.inputs.empty() ? model_.nodes : no_nodes) {
    if (std::ranges::none_of(node.entry->inputs, [&](TensorId input) { return copies.contains(input); })) continue;
    if (node.outputs.size() == 1 && model_.graph.node(node.outputs[0]).as<ops::Identity>()) {
      copies.insert(*index.find(node.entry->name));
    } else if (divergence.readers.size() < kShownReaders) {
      divergence.readers.emplace_back(node.entry->name);
    }
  }
  return divergence;
}

void Judge::search_passes(const Sample& sample, const Answers& answers, Verdict& verdict) const {
  const auto has_known_cause = [](const Check& check) { return !check.closeness.mismatch.empty() || check.is_drowned; };
  const Stage stage = options_.stage.value_or(Stage::Optimize);
  if (stage < Stage::Declutter || std::ranges::any_of(verdict.outputs, has_known_cause)) return;
  const Pipeline pipeline = pipeline_to(stage);
  const auto agrees = [&](const std::vector<Tensors>& outputs) {
    return output_checker_.agree(sample, outputs, answers);
  };
  verdict.faulty_pass = find_faulty_pass(model_.graph, pipeline, sample.runs, agrees, tolerance_);
  if (!verdict.faulty_pass) {
    verdict.advice = verdict.nodes.empty()
                         ? "The unoptimised graph is off too. To find the node, take a reference with inner tensors, "
                           "such as --tf."
                         : "Each node agrees by itself, and the unoptimised graph is off too. --cumulative shows where "
                           "small errors add up.";
    return;
  }
  if (options_.pulse && verdict.faulty_pass->pass == "plan") verdict.faulty_pass->pass = "pulse";
  const auto& [pass, tensor] = *verdict.faulty_pass;
  verdict.advice = fmt::format("The unoptimised graph agrees; the outputs go wrong in the pass '{}'{}", pass,
                               tensor.empty() ? "" : ", first at '" + tensor + "'");
  if (!verdict.nodes.empty()) verdict.advice += ". Each node agrees by itself, so it may be rounding that adds up";
  verdict.failures.push_back(verdict.advice);
}

void Judge::save(const Sample& sample, const Answers& answers, const std::string& path) const {
  std::vector<NamedTensor> tensors;
  for (size_t run = 0; run < sample.runs.size(); ++run) {
    std::set<TensorId> saved;
    const auto add = [&](const std::string& name, TensorId id, const Tensor& given = {}) {
      const auto answer = answers.runs[run].find(id);
      if ((given || answer != answers.runs[run].end()) && saved.insert(id).second)
        tensors.push_back(
            {name_in_run(key_for(*model_.file, name, id), run, sample.runs.size()), given ? given : answer->second()});
    };
    for (size_t i = 0; i < model_.feeds.size(); ++i)
      add(model_.graph.inputs()[i].name, model_.feeds[i].id, sample.runs[run][i]);
    for (size_t i = 0; i < output_ids_.size(); ++i) add(model_.graph.outputs()[i].name, output_ids_[i]);
    for (const InnerTensor& tensor : node_checker_.tensors()) {
      // Read back, the key of an optional input would feed it.
      if (!tensor.varies || model_.file->nodes()[tensor.id.node].role == NodeRole::OptionalInput) continue;
      const RunAnswers& answered = answers.runs[run];
      for (auto value = answered.lower_bound(tensor.id); value != answered.end() && value->first.whole() == tensor.id;
           ++value)
        add(model_.file->nodes().name_of(value->first), value->first);
    }
  }
  write_npz(path, tensors);
}

}  // namespace tract
