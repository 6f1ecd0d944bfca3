#pragma once

#include "core/model/inputs/drawing.h"
#include "core/model/model.h"

namespace tract {

/// The options that give values to inputs.
struct ValueOptions {
  struct Range {
    /// Empty for every input.
    std::string name;
    double low, high;
  };

  std::optional<std::string> bundle;
  bool allow_random = false;
  /// Of the drawn inputs. It is an error if neither inputs nor ops draw.
  std::optional<int64_t> seed;
  /// Says that the ops were given a seed apart from that one, which is an error if none draws.
  bool has_separate_op_seed = false;
  std::vector<Range> ranges;
};

struct InputValues {
  /// For each successive run, a tensor per input.
  std::vector<Tensors> runs;
  /// Notes on inputs that were drawn or defaulted, and on symbols that were bound, a line each. Every report lists
  /// them.
  std::vector<std::string> notes;

  bool has_draws = false;
  /// Whether the `Variation` that was asked for changed any draw.
  bool is_varied = false;

  bool have_one_shape() const;
};

/// Inputs cannot be drawn while their symbols have no sizes.
class OpenSizesError : public Error {
 public:
  using Error::Error;
  /// `--set` options that settle them all. Empty if no sizes were found that suit the model.
  std::string options;
};

/// When inputs that have no value are drawn without -R.
enum class Draw { OnRequest, IfNoneGiven };

/// For an analysed model. An input that is left without a value is an Error.
InputValues gather_inputs(const Model& model, const ValueOptions& options, const Bundle* bundle, Draw draw,
                          Variation variation = {});

}  // namespace tract
