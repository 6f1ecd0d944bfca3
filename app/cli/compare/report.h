#pragma once

#include "app/cli/command.h"
#include "tract/check.h"

namespace tract::app {

struct CompareReport : Report {
  std::string text(const Style& style) const override;
  void json(Json& document) const override;
  /// `error` is what kept the comparison from finishing, if anything did.
  std::string junit(const std::string& error = {}) const;
  /// Null if there was none.
  const Verdict* worst_sample() const;

  std::string model;
  ModelVerdict comparison;
  bool shows_all_nodes = false, is_cumulative = false;
  /// Whether `--precision` is the cause of the loss.
  bool narrows_products = false;
  /// What checks the piece that `--reduce` wrote.
  std::string reduced_command;
};

/// "The first node that diverges".
std::string divergence_heading(const Divergence& divergence);

}  // namespace tract::app
