#include <algorithm>
#include <set>

#include "app/cli/assertion_flags.h"
#include "app/cli/dump/diff_report.h"
#include "app/cli/dump/dot.h"
#include "app/cli/dump/dump_report.h"
#include "app/cli/dump/page/page.h"
#include "app/cli/dump/pulse_summary.h"
#include "app/cli/dump/statistics_report.h"
#include "app/cli/overwriting.h"
#include "app/cli/value_flags.h"
#include "tract/check.h"
#include "tract/execution.h"
#include "tract/inspect.h"
#include "tract/text.h"

namespace tract::app {
namespace {

constexpr double kProfileSeconds = 0.5;

bool matches_any(const std::vector<std::string>& patterns, const std::string& text) {
  return patterns.empty() || std::ranges::any_of(patterns, [&](auto& pattern) { return matches_glob(pattern, text); });
}

// The one of a listing's names that the user means. After a pass, they are not all the file's.
std::string listed_name(const std::string& name, const std::vector<std::string>& all, const ModelFile& file) {
  if (std::ranges::count(all, name)) return name;
  std::set<std::string> found;
  const std::optional<TensorId> id = file.find(name);
  for (const std::string& other : all) {
    const std::string shown = file.short_name(other);
    if (shown == name || (id && (other == file.nodes()[id->node].name || other == file.nodes()[id->node].listed_name)))
      return other;
    if (!id && (ends_with_parts(other, name) || ends_with_parts(shown, name))) found.insert(other);
  }
  if (found.size() == 1) return *found.begin();
  if (found.size() > 1) throw UsageError("--node-name: " + describe_ambiguity(name, {found.begin(), found.end()}));
  fail_with_hint<UsageError>(fmt::format("--node-name: the graph at this stage has no node '{}'", name),
                             suggest(name, all));
}

class Dump : public Command {
 public:
  About about() const override {
    return {"dump",
            {},
            "Show the graph with its types and shapes, and what it takes to run it",
            "tract model.pb\n"
            "tract model.pb dump --summary --cost\n"
            "tract model.pb dump --depth 3\n"
            "tract model.pb dump --node-name 'block_1/*' --const\n"
            "tract model.pb dump --profile --html model.html\n"
            "tract model.pb dump --stats -i image:@photo.jpg\n"
            "tract old.pb dump --diff new.pb\n"
            "tract model.pb dump -q --assert-op-only 'Conv2D,Relu*' --assert-output-fact N,10,f32",
            true,
            true};
  }

  void declare(Flags& flags) override {
    flags.add("-s,--summary", is_summary_, "Leave out the nodes");
    flags.add("--depth", "N", depth_, "Fold the nodes to N levels of scope, each with its result, parameters and cost",
              1);
    flags.add("--cost", shows_cost_, "Show multiply-adds, parameters and peak activation memory");
    flags.add("--profile", profiles_, "Run the model, and show time and GFLOP/s by node, scope and op");
    flags.add("--stats", shows_statistics_,
              "Show how the weights are spread, with inputs the activations too, and what would not fit f16");
    flags.add("--const", shows_constants_, "Give constants lines of their own, with their values");
    flags.add("--node-name", "GLOB", names_, "Show only the nodes with such a name; repeatable");
    flags.add("--op-name", "OP", ops_, "Show only the nodes of this op; repeatable, and * is a wildcard");
    flags.add("--dot", "FILE", dot_path_, "Write the graph for Graphviz");
    flags.add("--html", "FILE", page_path_,
              "Write a page for exploring the graph, which works offline; needs Graphviz");
    declare_flags(flags, assertions_);
    declare_flags(flags, values_);
    flags.watch(used_flag_);
    flags.group("Two models");
    flags.add("--diff", "OTHER", other_path_,
              "Show what differs in nodes, attributes, shapes and weights; exit 1 if any does");
  }

  std::optional<int64_t> op_seed() const override { return values_.op_seed; }

  std::unique_ptr<Report> run(const Options& options) override {
    if (other_path_ && !used_flag_.empty())
      fail<UsageError>("--diff shows only differences, so {} has no effect", used_flag_);
    if (other_path_) return diff_report(options, *other_path_);
    refuse_idle_flags();
    refuse_overwriting({dot_path_, page_path_}, options, {values_.bundle});
    auto report = std::make_unique<DumpReport>(options);
    const Inspection& inspection = report->inspection;
    report->view = view_of(inspection, options);
    if (inspection.stage == Stage::Pulse) report->view.columns.push_back(delay_column(*inspection.pulsed));
    report->shows_nodes = !is_summary_;
    report->shows_cost = shows_cost_;
    report->depth = depth_;
    report->profile_view = ProfileView(options);
    report->profile_view.shows_only_ops = depth_.has_value();
    if (shows_cost_ || depth_ || page_path_) {
      report->sizes = assumed_sizes(inspection);
      report->has_formulas = has_short_formulas(inspection.listing);
    }
    assertions_.check_ops(inspection.listing, *inspection.model.file->format, report->failures);
    assertions_.check_outputs(*inspection.model.file, inspection.graph(), report->failures);
    if (profiles_) profile(options, *report);
    if (shows_statistics_) measure(options, *report);
    const std::string page =
        page_path_ ? page_text(*report, report->statistics ? statistics_notes(*report->statistics) : PageNotes()) : "";
    if (dot_path_) write_file(*dot_path_, dot_text(inspection.listing, report->view));
    if (page_path_) write_file(*page_path_, page);
    return report;
  }

 private:
  bool has_value_flags() const {
    return values_.bundle || values_.allow_random || values_.seed || values_.op_seed || !values_.ranges.empty();
  }

  void refuse_idle_flags() const {
    if (depth_ && shows_statistics_)
      fail<UsageError>("--stats lists tensors one by one, so it does not go with --depth");
    if (!profiles_ && !shows_statistics_ && has_value_flags()) {
      fail_with_hint<UsageError>("dump needs values for the inputs only with --profile or --stats",
                                 "--input-facts-from-bundle takes types and shapes from an .npz");
    }
    if (depth_ && is_summary_) fail<UsageError>("--summary shows no nodes, so --depth has no effect");
    if (depth_ && shows_constants_ && !dot_path_ && !page_path_)
      fail_with_hint<UsageError>("--depth folds the constants into their scopes, so --const has no effect",
                                 "choose a scope with --node-name 'SCOPE/*' in its place");
    if (is_summary_ && !dot_path_ && !page_path_ && (shows_constants_ || !names_.empty() || !ops_.empty()))
      fail<UsageError>("--summary shows no nodes, so --const, --node-name and --op-name have no effect");
  }

  View view_of(const Inspection& inspection, const Options& options) const {
    View view{.shows_constants = shows_constants_, .is_verbose = options.verbosity > 0};
    view.short_names = inspection.model.file->short_names();
    if (names_.empty() && ops_.empty()) return view;
    std::vector<std::string> names = names_, all;
    for (std::string& name : names) {
      if (name.ends_with(":0")) name.resize(name.size() - 2);
    }
    const ModelFile& file = *inspection.model.file;
    for_each_row(inspection.listing, [&](const Listing&, const Listing::Row& row) { all.push_back(row.name); });
    for (std::string& name : names) {
      if (name.find_first_of("*?[") == std::string::npos) name = listed_name(name, all, file);
    }
    view.filter = [names, ops = ops_, short_names = file.short_names()](const Listing::Row& row) {
      return (matches_any(names, row.name) || matches_any(names, short_names->of(row.name))) &&
             matches_any(ops, row.op);
    };
    bool shows_any = false;
    for_each_row(inspection.listing, [&](const Listing&, const Listing::Row& row) { shows_any |= view.filter(row); });
    if (!shows_any) log_warning("no node matches; --summary lists the ops");
    return view;
  }

  void profile(const Options& options, DumpReport& report) const {
    Benchmark subject([&] { return report.inspection.model.file; }, options, options, values_);
    report.notes = subject.notes;
    // Costs that stand beside times are for the same sizes.
    if (!report.sizes.empty() && !options.pulse)
      report.sizes = sizes_of_run(report.inspection.listing, subject.timed.inputs, report.sizes);
    report.profile = subject.profile(kProfileSeconds);
    report.seconds = seconds_by_row(report.inspection.listing, *report.profile);
  }

  void measure(const Options& options, DumpReport& report) const {
    const Inspection& inspection = report.inspection;
    if (inspection.stage > Stage::Analyse)
      fail<UsageError>("--stats describes the file's own tensors, so it does not go with a later stage");
    ModelStatistics& statistics = report.statistics.emplace(inspection.listing);
    const auto has_value = [](const InputSpec& spec) { return spec.values || spec.file; };
    if (!has_value_flags() && std::ranges::none_of(options.input_specs, has_value)) return;
    const auto bundle = open_bundle(values_.bundle, *inspection.model.file);
    RunOptions run = options;
    run.stage.reset();
    ModelOptions with_bodies = options;
    with_bodies.labels_bodies = true;
    const FedModel model = feed_model(inspection.model.file, with_bodies, run, values_, bundle.get(), Draw::OnRequest);
    report.notes = model.values.notes;
    measure_activations(model, model.values.runs, run, statistics);
  }

  std::string used_flag_;
  std::optional<std::string> other_path_;
  bool shows_statistics_ = false;
  bool is_summary_ = false, shows_cost_ = false, profiles_ = false, shows_constants_ = false;
  std::optional<int64_t> depth_;
  std::vector<std::string> names_, ops_;
  std::optional<std::string> dot_path_, page_path_;
  Assertions assertions_;
  ValueFlags values_;
};

}  // namespace

std::unique_ptr<Command> make_dump() { return std::make_unique<Dump>(); }

}  // namespace tract::app
