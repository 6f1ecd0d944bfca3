#pragma once

#include <map>

#include "core/facts/fact.h"

namespace tract {

/// What a check has seen of each output, over all its runs. Two models that give nothing but NaN, or no elements,
/// agree whatever they compute.
class Evidence {
 public:
  /// `fact` is what is known of the output before any run.
  void add(const std::string& output, const Fact& fact, const Tensor& reference);

  /// Why the check proves nothing, a line for each output. If the user chose the inputs, an output may be empty or
  /// infinite beside one that is not, as a detector's boxes are beside their count.
  std::vector<std::string> gaps(bool are_inputs_drawn) const;

 private:
  /// From the weakest evidence to the strongest.
  enum class Seen { AlwaysEmpty, Empty, Infinities, NaN, Values };
  std::map<std::string, Seen> outputs_;
};

}  // namespace tract
