#pragma once

#include "core/graph/analysis.h"
#include "core/model/model.h"

namespace tract {

/// An Error for each failure of the log, whose details trace both sides to their sources.
std::vector<std::exception_ptr> traced_conflicts(const Model& model, const AnalysisLog& log);

/// Gives the inputs these facts, and forgets all others but those of constants.
void restart_from(Graph& graph, const Facts& inputs);

/// For a failure that was met without a log: analyses again from these facts, and throws the first conflict, traced.
/// Returns if there is none.
void throw_traced_conflict(Model model, const Facts& inputs);

}  // namespace tract
