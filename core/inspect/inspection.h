#pragma once

#include "core/inspect/listing.h"
#include "core/model/stages.h"
#include "core/pulse/pulse.h"

namespace tract {

/// A model opened to be looked at. Up to the stage `analyse`, unknown ops and conflicts are marked and not thrown.
struct Inspection {
  /// At the stage `analyse`, unless `run` names another or has a pulse.
  explicit Inspection(Model loaded, const RunOptions& run = {});
  Inspection(const Inspection&) = delete;

  /// At the stage asked for.
  const Graph& graph() const { return *listing.graph; }

  const RunOptions run;
  const Stage stage;
  /// No pass has run on it.
  Model model;
  AnalysisLog log;
  /// One for each of the log's failures, with its trace.
  std::vector<std::exception_ptr> conflicts;
  Listing listing;
  /// With `--pulse`.
  std::optional<PulsedGraph> pulsed;

 private:
  Graph advanced_;
};

/// The error that one of `Inspection::conflicts` holds.
const Error& error_of(const std::exception_ptr& conflict);

}  // namespace tract
