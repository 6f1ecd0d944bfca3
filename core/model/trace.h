#pragma once

#include "core/graph/analysis.h"
#include "core/model/model.h"

namespace tract {

/// Follows parts of facts back through an analysis to where they came from.
class Tracer {
 public:
  /// A part, as it was known after so many lessons.
  struct Point {
    OutletPart part;
    size_t time = SIZE_MAX;
  };

  struct Cause {
    enum class Kind {
      Input,
      Constant,
      /// A node's rules say that it equals its one source.
      Copied,
      /// A node's rules work it out from the sources, or from nothing but the node's attributes.
      Computed,
      Unknown,
    };
    Kind kind = Kind::Unknown;
    /// Of what was copied or computed.
    NodeId teacher = 0;
    std::vector<Point> sources;
  };

  /// Both must outlive the tracer.
  Tracer(const Model& model, const AnalysisLog& log);

  Cause cause_of(Point point) const;

  /// The user's name for a tensor, or for the node that it lies inside of.
  std::string name_of(Outlet outlet) const;
  /// Missing if the outlet is no input.
  std::optional<size_t> input_position(Outlet outlet) const;
  /// "given by -i", "declared by the model".
  std::string input_source(size_t position) const;
  /// Whether the tensor is a constant of the file, or an Identity of one.
  bool is_constant(Outlet outlet) const;

 private:
  std::optional<size_t> last_lesson(Point point) const;
  std::vector<Point> needed_parts(size_t lesson, OutletPart part) const;

  const Model& model_;
  const Graph& graph_;
  const AnalysisLog& log_;
  /// For each node, the lessons about its outputs.
  std::vector<std::vector<size_t>> lessons_;
};

/// "f32", "28", "[1,2,3]"; "?" if it is unknown.
std::string part_text(const Fact& fact, const OutletPart& part);

}  // namespace tract
