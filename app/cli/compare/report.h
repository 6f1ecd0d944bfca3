#pragma once

#include "app/cli/command.h"
#include "tract/check.h"

namespace tract::app {

struct CompareReport : Report {
  std::string text(const Style& style) const override;
  void json(Json& document) const override;
  /// `error` is what kept the comparison from finishing, if anything did.
  std::string junit(const std::string& error = {}) const;

  std::string model;
  ModelVerdict comparison;
  bool shows_all_nodes = false;
};

}  // namespace tract::app
