#pragma once

#include "app/inspect/listing.h"
#include "app/stages.h"
#include "core/pulse/pulse.h"

namespace tract::app {

/// A model opened to be looked at. Up to the stage `analyse`, unknown ops and conflicts are marked and not thrown.
struct Inspection {
  explicit Inspection(const Options& options);
  Inspection(const Inspection&) = delete;

  /// At the stage asked for.
  const Graph& graph() const { return *listing.graph; }

  const Stage stage;
  /// No pass has run on it.
  OpenModel model;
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

}  // namespace tract::app
