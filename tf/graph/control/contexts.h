#pragma once

#include <set>

#include "tf/graph/graph_index.h"

// In TensorFlow 1, a Switch sends its input to one of two ports and leaves the other dead, whatever reads a dead tensor
// is dead, and a Merge passes on whichever input lives. A loop is a frame in which Merge nodes have back edges.
namespace tract::tf {

/// One condition under which a tensor lives.
struct Guard {
  enum class Kind : uint8_t { False, True, InFrame };
  /// A predicate, or for a frame its number as the node.
  TensorId subject;
  Kind kind;
  auto operator<=>(const Guard&) const = default;
};

/// All the conditions, sorted.
using Context = std::vector<Guard>;

Context with_guard(Context context, Guard guard);

enum class FlowOp : uint8_t { None, Switch, Merge, LoopMerge, Enter, Exit, NextIteration };

/// Under which conditions each needed node of a graph runs.
class Contexts {
 public:
  /// A fed tensor always lives.
  Contexts(const GraphIndex& index, const std::vector<bool>& needed, const std::set<TensorId>& fed);

  /// Whether the graph has no control flow of this kind.
  bool is_straight() const;
  FlowOp flow_op(uint32_t node) const { return flow_ops_[node]; }
  const Context& of_node(uint32_t node) const { return *contexts_[node]; }
  Context of_tensor(TensorId tensor) const;
  /// The guard of a port of a Switch.
  Guard guard(TensorId port) const;
  /// Whether it is an Identity between a predicate and a Switch.
  bool passes_predicate(uint32_t node) const { return passes_predicate_[node]; }

  struct Loop {
    uint32_t frame;
    /// The node that gives the predicate.
    TensorId condition;
    /// For an Exit: the Merge of the loop variable whose last value it gives.
    uint32_t variable;
  };
  /// Nothing if the Exit is not wired as that of a while loop.
  std::optional<Loop> loop_of(uint32_t exit) const;
  /// The needed Merge nodes that have back edges.
  const std::vector<uint32_t>& variables(uint32_t frame) const { return variables_[frame]; }

 private:
  TensorId skip_identities(TensorId tensor) const;
  Context derive(uint32_t node);
  uint32_t frame_of_merge(uint32_t node);

  const GraphIndex& index_;
  const std::set<TensorId>& fed_;
  std::vector<FlowOp> flow_ops_;
  std::vector<bool> passes_predicate_;
  std::set<Context> distinct_;
  std::vector<const Context*> contexts_;
  std::unordered_map<std::string, uint32_t> frames_by_name_;
  std::unordered_map<uint32_t, uint32_t> frames_by_merge_;
  std::vector<std::vector<uint32_t>> variables_;
};

/// A loop's Merge counts as a Merge too.
FlowOp flow_op_named(std::string_view op);

}  // namespace tract::tf
