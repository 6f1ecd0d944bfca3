#include "core/check/judge.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/text.h"
#include "core/model/stages.h"
#include "core/ops/array/view.h"
#include "core/runtime/profiler.h"

namespace tract {
namespace {

bool all_hold(const std::vector<Check>& checks) { return std::ranges::all_of(checks, &Check::holds); }

std::string describe_failure(const Divergence& divergence, const std::string& reference) {
  const Check& check = divergence.check;
  std::string text = fmt::format(
      "{} is '{}' ({}{})", divergence.is_by_rank ? "the layer that adds most error" : "the first node that diverges",
      check.name, check.op, divergence.readers.empty() ? "" : ", read by '" + divergence.readers[0] + "'");
  if (!check.iterations.empty()) text += " in " + check.describe_iterations();
  if (divergence.other && divergence.other->name != check.name)
    text += fmt::format(", which is '{}' ({}) in {}", divergence.other->name, divergence.other->op, reference);
  text += ": " + divergence.describe();
  return divergence.cause ? text + "; likely cause: " + divergence.cause->text : text;
}

// Nodes that are expected to be off are only measured, so no noise has to explain them.
const Tolerance kAnyError{INFINITY, 0};

}  // namespace

Judge::Judge(const Model& model, const RunOptions& options, Reference& reference, Tolerance tolerance, Feeding feeding,
             Findings& findings)
    : model_(model),
      options_(options),
      reference_(reference),
      tolerance_(tolerance),
      findings_(findings),
      expects_loss_(tolerance.gates.any() || (options.precision != Precision::F32 && feeding != Feeding::Streamed)),
      output_ids_(model.output_ids()),
      execution_(model.graph, options),
      noise_runner_(options.thread_count()),
      output_checker_(model, reference, options, tolerance, noise_runner_),
      node_checker_(model, options, expects_loss_ ? kAnyError : tolerance, feeding, noise_runner_) {}

Verdict Judge::judge(const Sample& sample, bool wants_inner, const std::optional<std::string>& save_path) {
  const Stopwatch clock;
  std::vector<Tensors> outputs;
  execution_.reset();
  for (const Tensors& inputs : sample.runs) outputs.push_back(execution_.run(inputs));

  const bool has_inner =
      sample.expected || (!reference_.is_other_model() && (wants_inner || save_path || expects_loss_));
  const auto ask = [&](bool with_inner) {
    Answers answers = reference_.answer(sample, with_inner);
    node_checker_.split_stacks(answers);
    return answers;
  };
  Answers answers = ask(has_inner);
  if (save_path) save(sample, answers, *save_path);
  Verdict verdict;
  verdict.failures = answers.failures;
  const std::vector<OutputPair> compared = output_checker_.check(sample, outputs, answers, verdict);
  if (!has_inner && !expects_loss_ && !all_hold(verdict.outputs)) answers = ask(true);
  check_nodes(sample, answers, verdict);
  if (reference_.is_other_model()) examine(sample, compared, verdict);
  if (verdict.divergence) {
    describe(*verdict.divergence);
    if (!verdict.divergence->cause || verdict.divergence->cause->kind != Cause::Kind::Rounding)
      verdict.failures.insert(verdict.failures.begin(), describe_failure(*verdict.divergence, reference_.name()));
  } else if (!all_hold(verdict.outputs) && !expects_loss_ && !std::exchange(has_searched_passes_, true)) {
    search_passes(sample, answers, verdict);
  }
  if (findings_.wants_pieces && !verdict.holds() && !std::exchange(has_cut_pieces_, true))
    cut_pieces(sample, answers, verdict, compared);
  if (verdict.outputs.empty())
    verdict.failures.push_back(
        fmt::format("{} was compared with {}", verdict.nodes.empty() ? "nothing" : "no output", reference_.name()));
  verdict.seconds = clock.seconds();
  return verdict;
}

void Judge::check_nodes(const Sample& sample, const Answers& answers, Verdict& verdict) {
  try {
    verdict.nodes = node_checker_.check(sample, answers, reference_.is_other_model() ? nullptr : &findings_.layers);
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

  if (expects_loss_) std::erase_if(verdict.nodes, [](const Check& check) { return check.closeness.mismatch.empty(); });
  const auto first = std::ranges::find_if_not(verdict.nodes, &Check::holds);
  if (first != verdict.nodes.end()) verdict.divergence = Divergence{*first};
}

// Names may have found the place already, and more exactly: in a weight, or inside a loop.
void Judge::examine(const Sample& sample, const std::vector<OutputPair>& outputs, Verdict& verdict) {
  Verdict paired{.outputs = verdict.outputs};
  try {
    reference_.examine(sample, outputs, tolerance_, paired, findings_);
  } catch (const Error& error) {
    verdict.advice = "The inner tensors cannot be paired: " + error.message();
  }
  if (verdict.nodes.empty()) verdict.nodes = std::move(paired.nodes);
  if (!verdict.divergence || (paired.divergence && (paired.divergence->check.id == verdict.divergence->check.id ||
                                                    paired.divergence->swaps_outputs()))) {
    verdict.divergence = std::move(paired.divergence);
    return;
  }
  Divergence& named = *verdict.divergence;
  named.other = Counterpart{named.check.name, named.check.op, named.check.fact, {}};
  if (paired.divergence) named.cause = paired.divergence->cause;
}

// The piece before the diverging node, and in case that passes by itself, all that a failing output needs.
void Judge::cut_pieces(const Sample& sample, const Answers& answers, const Verdict& verdict,
                       const std::vector<OutputPair>& outputs) {
  const RunAnswers& answered = answers.runs[0];
  const FileGraph& nodes = model_.file->nodes();
  std::vector<Piece::Start> starts;
  std::optional<InnerTensor> end;
  for (const InnerTensor& tensor : node_checker_.tensors()) {
    if (!verdict.divergence || tensor.body || !tensor.is_replaceable || !answered.contains(tensor.id)) continue;
    const std::vector<std::string>& readers = verdict.divergence->readers;
    const std::string name = nodes.name_of(tensor.id);
    if (tensor.id == verdict.divergence->check.id || (!readers.empty() && name == readers[0])) end = tensor;
    starts.push_back({name, tensor.outlet, [&] { return answered.at(tensor.id)().cast(*tensor.fact.type); }});
  }
  if (end && findings_.pieces.empty()) {
    findings_.pieces.emplace_back(model_, sample.runs[0], starts, NamedOutlet{nodes.name_of(end->id), end->outlet},
                                  answered.at(end->id)());
  }
  const auto failed = size_t(std::ranges::find_if_not(verdict.outputs, &Check::holds) - verdict.outputs.begin());
  if (failed == outputs.size()) return;
  const OutputPair& pair = outputs[failed];
  const NamedOutlet& output = model_.graph.outputs()[pair.output];
  Piece& whole =
      findings_.pieces.emplace_back(model_, sample.runs[pair.run], std::vector<Piece::Start>(), output, pair.want);
  const auto range = QuantisedRange::of(model_, output_ids_[pair.output], output.outlet);
  if (range && is_float(pair.got.type())) whole.dequantise_output(*range);
}

void Judge::describe(Divergence& divergence) const {
  const Check& check = divergence.check;
  constexpr size_t kShownReaders = 4;
  const FileGraph& index = model_.file->nodes();
  const auto outlet_of = [&](TensorId id) -> std::optional<Outlet> {
    const auto node = std::ranges::find(model_.nodes, &index[id.node], &ImportedNode::entry);
    return node != model_.nodes.end() && id.port < node->outputs.size() ? std::optional(node->outputs[id.port])
                                                                        : std::nullopt;
  };
  const FileNode& entry = index[check.id.node];
  for (const TensorId input : entry.is_inlined_call ? entry.arguments : entry.inputs) {
    const std::optional<Outlet> outlet = outlet_of(input);
    const auto inner = std::ranges::find(node_checker_.tensors(), input, &InnerTensor::id);
    const Fact fact = outlet                                   ? model_.graph.fact(*outlet)
                      : inner == node_checker_.tensors().end() ? Fact()
                                                               : inner->fact;
    divergence.inputs.emplace_back(index.name_of(input), Fact(fact.type, fact.shape));
  }
  divergence.attributes = counterpart_of(*model_.file, check.name, check.id, check.fact).attributes;
  // A weight is often read through an Identity.
  std::set<TensorId> copies = {check.id};
  const std::vector<ImportedNode> no_nodes;
  for (const ImportedNode& node : entry.inputs.empty() && !entry.is_input() ? model_.nodes : no_nodes) {
    if (std::ranges::none_of(node.entry->inputs, [&](TensorId input) { return copies.contains(input); })) continue;
    if (node.outputs.size() == 1 && model_.graph.node(node.outputs[0]).as<ops::Identity>()) {
      copies.insert(*index.find(node.entry->name));
    } else if (divergence.readers.size() < kShownReaders) {
      divergence.readers.emplace_back(node.entry->name);
    }
  }
}

void Judge::search_passes(const Sample& sample, const Answers& answers, Verdict& verdict) const {
  const auto has_known_cause = [](const Check& check) { return !check.closeness.mismatch.empty() || check.is_drowned; };
  const Stage stage = options_.stage.value_or(Stage::Optimize);
  if (stage < Stage::Declutter || std::ranges::any_of(verdict.outputs, has_known_cause)) return;
  const Pipeline pipeline = pipeline_to(stage, options_.arithmetic());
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
