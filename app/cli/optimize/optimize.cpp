#include "app/cli/optimize/report.h"
#include "app/cli/overwriting.h"
#include "app/cli/tolerance_options.h"
#include "app/cli/value_flags.h"

namespace tract::app {
namespace {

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
      encoding_ = words[0] == "text" ? Encoding::Text : Encoding::Binary;
    });
    flags.add("--require-verified", requires_verification_, "Fail if the two graphs cannot be compared");
    declare_flags(flags, values_);
    tolerance_.declare(flags);
  }

  std::optional<int64_t> op_seed() const override { return values_.op_seed; }

  std::unique_ptr<Report> run(const Options& options) override {
    refuse_idle_options(options);
    refuse_overwriting({path_}, options, {values_.bundle});
    auto report = std::make_unique<OptimizeReport>();
    report->result =
        export_verified(open_file(options), options,
                        {&export_format(), encoding(), values_, tolerance_.tolerance(), options.thread_count()});
    report->set_steps(report->result.log);
    report->shows_steps = options.verbosity > 0;
    judge(*report);
    if (path_ && report->failures.empty()) {
      report->result.write(*path_);
      report->written = *path_;
    }
    return report;
  }

 private:
  Encoding encoding() const {
    return encoding_.value_or(path_ && path_->ends_with(".pbtxt") ? Encoding::Text : Encoding::Binary);
  }

  void refuse_idle_options(const Options& options) const {
    if (encoding_ && !path_) fail<UsageError>("--format needs -o");
    if (options.stage.value_or(Stage::Declutter) == Stage::Declutter) return;
    fail_with_hint<UsageError>("optimize always writes the stage declutter, the last that TensorFlow can run",
                               "to see another stage, use dump --pass " + std::string(name_of(*options.stage)));
  }

  void judge(OptimizeReport& report) const {
    const Verification& verification = report.result.verification;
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
  std::optional<Encoding> encoding_;
  bool requires_verification_ = false;
  ValueFlags values_;
  ToleranceOptions tolerance_;
};

}  // namespace

std::unique_ptr<Command> make_optimize() { return std::make_unique<Optimize>(); }

}  // namespace tract::app
