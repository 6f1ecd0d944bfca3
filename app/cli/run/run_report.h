#pragma once

#include "app/cli/command.h"
#include "tract/check.h"
#include "tract/execution.h"
#include "tract/outputs.h"

namespace tract::app {

struct RunReport : Report {
  std::string text(const Style& style) const override;
  void json(Json& document) const override;

  std::vector<std::string> notes;
  std::vector<StepRecorder::Step> steps;
  /// Over several runs, the names start with "turn_N/".
  std::vector<NamedTensor> outputs;
  /// By the output's name.
  std::map<std::string, Ranking> rankings;
  std::vector<Check> checks;
  bool shows_all_values = false;
};

}  // namespace tract::app
