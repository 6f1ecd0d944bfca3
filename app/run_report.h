#pragma once

#include "app/command.h"
#include "core/tensor/closeness.h"

namespace tract::app {

struct RunReport : Report {
  struct Step {
    std::string name, op;
    Fact fact;
    std::string values;
  };
  struct Check {
    std::string name;
    Closeness closeness;
  };

  std::string text(const Style& style) const override;
  void json(Json& document) const override;

  std::vector<std::string> notes;
  std::vector<Step> steps;
  /// Over several runs, the names are turn keys.
  std::vector<NamedTensor> outputs;
  std::vector<Check> checks;
  bool shows_all_values = false;
};

}  // namespace tract::app
