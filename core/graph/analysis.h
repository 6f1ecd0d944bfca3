#pragma once

#include "core/graph/graph.h"

namespace tract {

/// A part of the fact of an outlet.
struct OutletPart {
  Outlet outlet;
  Part part = Part::Type;
  /// Of an axis or an element; never negative.
  int64_t index = 0;
};

/// What an analysis met on its way.
struct AnalysisLog {
  struct Lesson {
    OutletPart learnt;
    /// The node whose rules taught it.
    NodeId teacher;
    std::optional<OutletPart> source;
  };
  struct Failure {
    NodeId node;
    Error error;
    /// Whether the error was a Conflict, and then the parts that disagree.
    bool is_conflict;
    std::vector<OutletPart> sides;
  };
  std::vector<Lesson> lessons;
  std::vector<Failure> failures;
};

/// Solves facts forwards and backwards to a fixed point. With a log, a node whose rules fail is recorded and left
/// out from then on. Without one, the first failure is thrown.
void analyse(Graph& graph, AnalysisLog* log = nullptr);

/// `analyse`, after which each input dim that is still unknown becomes a symbol `<input>_<axis>`.
void analyse_with_symbols(Graph& graph, AnalysisLog* log = nullptr);

/// Replaces symbols by sizes in all facts and ops, bodies included.
void bind_symbols(Graph& graph, const Bindings& bindings);
/// The same for one op and its bodies. Null if it holds neither symbols nor bodies.
OpPtr bind_symbols(const Op& op, const Bindings& bindings);

/// Replaces each symbol that `names` has as a key by another, for runs in which the two have one size.
void merge_symbols(Graph& graph, const std::map<std::string, std::string>& names);

/// The sizes that the symbols of the graph's inputs take for these facts. Facts that do not fit are an Error.
Bindings match_inputs(const Graph& graph, const Facts& inputs);

/// Gives the inputs these facts and infers all others anew, forwards only.
void reinfer(Graph& graph, const Facts& inputs);

}  // namespace tract
