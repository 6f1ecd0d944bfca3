#pragma once

#include "app/cli/command.h"
#include "tract/check.h"

namespace tract::app {

struct RunReport : Report {
  struct Step {
    std::string name, op;
    Fact fact;
    std::string values;
  };
  struct Class {
    int64_t index;
    std::optional<double> score;
    std::optional<std::string> label;
  };
  /// The best classes of each row of an output.
  using Ranking = std::vector<std::vector<Class>>;

  std::string text(const Style& style) const override;
  void json(Json& document) const override;

  std::vector<std::string> notes;
  std::vector<Step> steps;
  /// Over several runs, the names are turn keys.
  std::vector<NamedTensor> outputs;
  /// By the output's name.
  std::map<std::string, Ranking> rankings;
  std::vector<Check> checks;
  bool shows_all_values = false;
};

}  // namespace tract::app
