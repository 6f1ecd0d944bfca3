#include <algorithm>

#include "app/execution.h"
#include "app/inspect/assertions.h"
#include "app/media/outputs.h"
#include "app/overwriting.h"
#include "app/step_watcher.h"
#include "app/stream/stream_options.h"
#include "app/tolerance_options.h"
#include "core/check/evidence.h"
#include "core/check/outputs.h"

namespace tract::app {
namespace {

// The keys of a reference that are not inputs.
std::vector<std::string> outputs_named_by(const Bundle& reference, const tf::ModelFile& file, const Options& options,
                                          const Bundle* values) {
  std::vector<std::optional<tf::TensorId>> taken;
  for (const std::string& name : options.input_nodes) taken.push_back(file.find(name));
  for (const InputSpec& spec : options.input_specs) taken.push_back(file.find(spec.name));
  for (const auto& [name, id] : file.signature_inputs) taken.emplace_back(id);
  std::vector<std::string> names;
  for (const Bundle::Entry& entry : reference.entries()) {
    // The output of a key that feeds an input is asked for all the same, so that it cannot go unchecked.
    const std::optional<tf::TensorId> id = find_output(file, entry.name);
    if (!id || std::ranges::count(taken, id)) continue;
    const std::string_view op = (*file.index)[id->node].op;
    if (op == "Placeholder" || (op == "PlaceholderWithDefault" && values && values->find(*id))) continue;
    names.push_back(entry.name);
    taken.push_back(id);
  }
  return names;
}

class Run : public Command {
 public:
  About about() const override {
    return {"run",
            {},
            "Run the model and show, save or check its outputs",
            "tract model.pb run -R\n"
            "tract model.pb run -i image:@photo.jpg --pixel-range -1..1 --top 5 --labels labels.txt\n"
            "tract model.pb run -i x:@x.npy --save-outputs-npz out.npz\n"
            "tract model.pb run --input-from-npz io.npz --assert-output-bundle io.npz\n"
            "tract model.pb run -i S,f32 --pulse 160 --stream-io --stream-format s16 < sound.raw",
            true,
            true};
  }

  void declare(Flags& flags) override {
    flags.add("--dump", shows_all_values_, "Show all values");
    flags.add("--save-outputs-npz,--save-outputs", "FILE", save_path_, "Write the outputs to an .npz");
    flags.add("--assert-output-bundle", "FILE", reference_path_,
              "Hold the outputs against an .npz; without --output-node, its keys choose them");
    watcher_.declare(flags);
    assertions_.declare(flags);
    streaming_.declare(flags);
    media_.declare(flags);
    values_.declare(flags);
    tolerance_.declare(flags);
  }

  std::unique_ptr<Report> run(const Options& options) override {
    if (tolerance_.is_given() && !reference_path_) fail<UsageError>("a tolerance needs --assert-output-bundle");
    if (options.pulse && watcher_.is_wanted()) fail<UsageError>("the steps of a run cannot be watched with --pulse");
    streaming_.check(options);
    media_.check(streaming_.is_piped());
    Paths written = media_.picture_paths();
    written.insert(written.end(), {save_path_, watcher_.save_path(), streaming_.save_path()});
    Paths read = streaming_.read_paths();
    read.insert(read.end(), {values_.bundle, reference_path_, media_.labels_path()});
    refuse_overwriting(written, options, read);
    if (streaming_.is_piped()) {
      streaming_.pipe(options, values_);
      return std::make_unique<RunReport>();
    }
    auto file = read_model_file(options);
    const auto bundle = open_bundle(values_.bundle, *file);
    const auto reference = open_reference(reference_path_, *file, options, values_.bundle);
    tf::LoadOptions request;
    if (reference) request.outputs = outputs_named_by(*reference, *file, options, bundle.get());

    FedModel& model =
        model_.emplace(feed_model(std::move(file), options, values_, bundle.get(), Draw::OnRequest, request));
    auto report = std::make_unique<RunReport>();
    report->notes = model.values.notes;
    report->shows_all_values = shows_all_values_;

    assertions_.check_ops(model, options, report->failures);
    const std::vector<End> ends = model.graph.outputs();
    // A copy, since the run uses up the graph and lets go of the file.
    const std::optional<OpenModel> checked = reference ? std::optional<OpenModel>(model) : std::nullopt;
    // The packed weights then take the memory of the parsed file.
    if (!assertions_.describes_outputs() && !streaming_.has_state()) model.file.reset();
    const std::vector<Tensors> turns = run_turns(model, options);
    for (size_t turn = 0; turn < turns.size(); ++turn) {
      for (size_t i = 0; i < ends.size(); ++i) {
        report->outputs.push_back({name_in_turn(ends[i].name, turn, turns.size()), turns[turn][i]});
      }
      if (model.file) assertions_.check_outputs(*model.file, ends, turns[turn], report->failures);
    }
    media_.finish(*report);
    watcher_.finish(*report);
    if (save_path_) write_npz(*save_path_, report->outputs);
    streaming_.save_state();
    if (reference) check(*checked, model.values, turns, *reference, options, *report);
    return report;
  }

 private:
  std::vector<Tensors> run_turns(FedModel& model, const Options& options) {
    if (streaming_.has_state()) return {streaming_.run_part(model, options)};
    Execution& execution = execution_.emplace(std::move(model.graph), options);
    if (watcher_.is_wanted()) execution.session().observer = &watcher_;
    std::vector<Tensors> turns;
    for (const Tensors& turn : model.values.turns) {
      watcher_.set_prefix(name_in_turn({}, turns.size(), model.values.turns.size()));
      turns.push_back(execution.run(turn));
    }
    return turns;
  }

  void check(const OpenModel& model, const InputValues& values, const std::vector<Tensors>& turns,
             const Bundle& reference, const Options& options, RunReport& report) const {
    const std::string path = "'" + reference.path() + "'";
    for (const Bundle::Entry& entry : reference.entries()) {
      if (!entry.id)
        report.failures.push_back(fmt::format("in {}, {}", path, model.file->describe_unknown_name(entry.name)));
    }
    if (reference.turns() > turns.size())
      report.failures.push_back(
          fmt::format("{} has {} turns, and the inputs have {}", path, reference.turns(), turns.size()));

    const std::vector<End>& ends = model.graph.outputs();
    const std::vector<tf::TensorId> ids = output_ids(model);
    const auto shown = [&](size_t turn, size_t output) { return name_in_turn(ends[output].name, turn, turns.size()); };
    std::vector<OutputPair> pairs;
    Evidence evidence;
    for (size_t turn = 0; turn < turns.size(); ++turn) {
      for (size_t i = 0; i < ids.size(); ++i) {
        if (is_fed(model, ids[i])) continue;  // a fed tensor proves nothing
        const std::string& name = ends[i].name;
        if (const Bundle::Entry* entry = reference.find(ids[i], turn)) {
          pairs.push_back({turn, i, turns[turn][i], reference.read(*entry)});
          evidence.add(name, model.graph.fact(ends[i].outlet), pairs.back().want);
        } else {
          report.failures.push_back(
              describe_missing_reference(path, shown(turn, i), name, key_for(*model.file, name, ids[i])));
        }
      }
    }
    const std::vector<Comparison> comparisons = compare_outputs(
        pairs, tolerance_.tolerance(), model.graph, values.turns, UnrewrittenRunner(options.thread_count()));
    for (size_t i = 0; i < pairs.size(); ++i) {
      const std::string name = shown(pairs[i].turn, pairs[i].output);
      report.checks.push_back({name, comparisons[i]});
      if (!comparisons[i].holds()) report.failures.push_back(fmt::format("'{}': {}", name, comparisons[i].describe()));
    }
    for (const std::string& gap : evidence.gaps(values.has_draws)) report.failures.push_back(gap);
    if (pairs.empty()) report.failures.push_back("nothing was compared with " + path);
  }

  bool shows_all_values_ = false;
  std::optional<std::string> save_path_, reference_path_;
  StepWatcher watcher_;
  Assertions assertions_;
  StreamOptions streaming_;
  MediaOutputs media_;
  ValueOptions values_;
  ToleranceOptions tolerance_;
  // These last until the program ends, which spares the time to free them.
  std::optional<FedModel> model_;
  std::optional<Execution> execution_;
};

}  // namespace

std::unique_ptr<Command> make_run() { return std::make_unique<Run>(); }

}  // namespace tract::app
