#pragma once

#include <set>

#include "core/check/narrow_types.h"
#include "core/check/reference.h"

namespace tract {

/// Another model, loaded to match ours, and how the inputs and outputs of the two correspond.
class SharedInterface {
 public:
  /// `ours` is analysed, and must outlive this. `options` are those that it was loaded with. If an input or an output
  /// could pair with several, that is a UsageError.
  SharedInterface(const Model& ours, const OtherModel& other, const ModelOptions& options);

  /// Ours, in the other model's order, layout and types.
  Tensors their_inputs(const Tensors& our_inputs) const;
  /// Their graph, with each paired output in our layout, and in real numbers unless ours is quantised alike.
  Graph adapted_graph();

  /// Analysed.
  Model theirs;
  /// For each of their inputs, one of ours.
  std::vector<size_t> feeders;
  /// For each of our outputs, one of theirs.
  std::vector<std::optional<size_t>> partners;
  /// What was paired by anything but a name, and what was transposed.
  std::vector<std::string> notes;
  /// For outputs that only the other model has.
  std::vector<std::string> failures;

 private:
  ModelOptions translate(const ModelOptions& options);
  std::optional<std::string> their_name(const std::string& name, bool is_output) const;
  void add_inner_outputs(ModelOptions options);
  void pair_inputs();
  void pair_outputs();
  /// The axes of a tensor that make it fit another's shape, if only a move of its channels does. Otherwise empty.
  Ints channel_order(const Fact& from, const Fact& to) const;

  const Model& ours_;
  OtherModel other_;
  bool has_chosen_outputs_;
  /// For each of their inputs.
  std::vector<Ints> input_orders_;
  /// Those of `OtherModel::pairs` that have been honoured.
  std::set<size_t> used_pairs_;
};

}  // namespace tract
