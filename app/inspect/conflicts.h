#pragma once

#include "app/open_model.h"
#include "core/graph/analysis.h"

namespace tract::app {

/// An Error for each failure of the log, whose details trace both sides to their sources.
std::vector<std::exception_ptr> traced_conflicts(const OpenModel& model, const AnalysisLog& log);

/// Adds such a trace to an error that was met without a log, by analysing again from these facts of the inputs.
void trace_conflict(Error& error, OpenModel model, const Facts& inputs);

}  // namespace tract::app
