#pragma once

#include "app/cli/run/run_report.h"
#include "tract/tract.h"

namespace tract::app {

/// Does for each step of a run what `--steps`, `--save-steps` and `--assert-sane-floats` ask.
class StepWatcher : public Observer {
 public:
  void declare(Flags& flags);
  bool is_wanted() const { return shows_ || path_ || checks_floats_; }

  const std::optional<std::string>& save_path() const { return path_; }
  /// What goes before the names of the steps to come.
  void set_prefix(std::string prefix) { prefix_ = std::move(prefix); }
  void before(const Node& node) override;
  void after(const Node& node, const Tensors& in, const Tensors& out) override;
  /// Writes the file, and hands over what was seen.
  void finish(RunReport& report);

 private:
  bool shows_ = false;
  bool checks_floats_ = false;
  std::optional<std::string> path_;

  std::string prefix_;
  int depth_ = 0;
  std::vector<RunReport::Step> steps_;
  std::vector<NamedTensor> saved_;
  std::string first_insane_;
};

}  // namespace tract::app
