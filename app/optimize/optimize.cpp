#include <filesystem>

#include "app/optimize/report.h"
#include "app/overwriting.h"
#include "app/stages.h"
#include "app/tolerance_options.h"
#include "core/passes/expose_state.h"
#include "tf/export/size_limit.h"

namespace tract::app {
namespace {

namespace fs = std::filesystem;

// Of the graph's own file, and those of its checkpoint.
int64_t stored_bytes(const tf::ModelFile& file) {
  auto bytes = int64_t(file.bytes.bytes.size());
  if (file.checkpoint.empty()) return bytes;
  const std::string prefix = fs::absolute(file.checkpoint);
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(fs::path(prefix).parent_path(), missing)) {
    const std::string name = entry.path();
    const bool is_own = name == prefix + ".index" || name.starts_with(prefix + ".data-");
    if (is_own && entry.is_regular_file()) bytes += int64_t(entry.file_size());
  }
  return bytes;
}

std::vector<std::pair<std::string, Fact>> ends_as_written(const Graph& graph, const std::vector<End>& ends,
                                                          const std::vector<std::string>& names) {
  std::vector<std::pair<std::string, Fact>> written;
  for (size_t i = 0; i < ends.size(); ++i) {
    written.emplace_back(names[i], graph.fact(ends[i].outlet));
    if (names[i] == ends[i].name || names[i] + ":0" == ends[i].name) continue;
    log_warning(fmt::format("'{}' is called '{}' in the new graph, where its own name is taken or not valid",
                            ends[i].name, names[i]));
  }
  return written;
}

class Optimize : public Command {
 public:
  About about() const override {
    return {"optimize", "optimise", "Simplify the model, and write it as a frozen graph that TensorFlow loads",
            "tract model.pb optimize -v\n"
            "tract saved_model optimize -o frozen.pb\n"
            "tract model.pb --fix keep_prob=1 optimize -o small.pbtxt --input-from-npz sample.npz"};
  }

  void declare(Flags& flags) override {
    flags.add("-o,--output", "FILE", path_, "Write the new graph, if it computes the same");
    flags.add_custom("--format", "binary|text", "Of that file; default: text if it ends in .pbtxt", [this](auto words) {
      if (words[0] != "binary" && words[0] != "text") fail<UsageError>("'{}' is neither binary nor text", words[0]);
      encoding_ = words[0] == "text" ? tf::Encoding::Text : tf::Encoding::Binary;
    });
    flags.add("--require-verified", requires_verification_, "Fail if the two graphs cannot be compared");
    values_.declare(flags);
    tolerance_.declare(flags);
  }

  std::unique_ptr<Report> run(const Options& options) override {
    refuse_idle_options(options);
    refuse_overwriting({path_}, options, {values_.bundle});
    const auto file = read_model_file(options);
    OpenModel model = open_model(file, options, {.keep_optional_inputs = true});
    analyse_model(model, options);
    tf::require_writable(model.graph, encoding());

    auto report = std::make_unique<OptimizeReport>();
    report->before = {tf::count_nodes(*file), total_cost(list_core_nodes(model.graph)), stored_bytes(*file)};
    Graph graph = model.graph;
    PassLog log;
    advance(graph, Stage::Declutter, &log);
    // Only now, when the branches that are never taken have gone.
    if (expose_state(graph)) advance(graph, Stage::Declutter, &log);
    report->set_steps(log);
    report->shows_steps = options.verbosity > 0;

    const auto exported = std::make_shared<const tf::ExportedModel>(tf::export_model(model, graph, encoding()));
    const auto reread = tf::parse_model({exported->bytes, exported}, path_.value_or("the new graph"));
    report->after = {tf::count_nodes(*reread), total_cost(list_core_nodes(graph)), std::ssize(exported->bytes)};
    report->inputs = ends_as_written(graph, graph.inputs(), exported->inputs);
    report->outputs = ends_as_written(graph, graph.outputs(), exported->outputs);

    report->verification = verify({file, reread, options, values_, tolerance_.tolerance(), graph, *exported});
    judge(*report);
    if (path_ && report->failures.empty()) {
      write_file(*path_, exported->bytes);
      report->written = *path_;
    }
    return report;
  }

 private:
  tf::Encoding encoding() const {
    return encoding_.value_or(path_ && path_->ends_with(".pbtxt") ? tf::Encoding::Text : tf::Encoding::Binary);
  }

  void refuse_idle_options(const Options& options) const {
    if (encoding_ && !path_) fail<UsageError>("--format needs -o");
    if (options.stage.value_or(Stage::Declutter) == Stage::Declutter) return;
    fail_with_hint<UsageError>("optimize always writes the stage declutter, the last that TensorFlow can run",
                               "to see another stage, use dump --pass " + std::string(name_of(*options.stage)));
  }

  void judge(OptimizeReport& report) const {
    const Verification& verification = report.verification;
    report.failures = verification.failures;
    if (verification.obstacle.empty()) return;
    const std::string advice = verification.hint.empty() ? "" : "; " + verification.hint;
    const std::string message = "the new graph is not verified: " + verification.obstacle + advice;
    if (requires_verification_) {
      report.failures.push_back(message);
    } else {
      log_warning(message);
    }
  }

  std::optional<std::string> path_;
  std::optional<tf::Encoding> encoding_;
  bool requires_verification_ = false;
  ValueOptions values_;
  ToleranceOptions tolerance_;
};

}  // namespace

std::unique_ptr<Command> make_optimize() { return std::make_unique<Optimize>(); }

}  // namespace tract::app
