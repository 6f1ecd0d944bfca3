#pragma once

#include "app/bundle.h"
#include "app/input_file.h"
#include "app/options.h"
#include "tf/load.h"

namespace tract::app {

/// A model at the stage `load`, cut and described as the options say.
struct OpenModel : tf::Model {
  /// For each input, its value from `-i`, or an empty tensor.
  Tensors given;
  /// For each `-i`, the input that it describes.
  std::vector<size_t> spec_targets;
  /// The files that `-i` names.
  std::vector<InputFile> files;
  /// For each input, the option that described it, or "" if the model did.
  std::vector<std::string> described_by;
  /// With `--pulse`: its symbol, which stays unbound in the graph, and the size that `--set` gives it.
  std::string stream_symbol;
  std::optional<int64_t> stream_length;
};

std::shared_ptr<const tf::ModelFile> read_model_file(const Options& options, bool takes_any_signature = false);

/// The options' inputs come before those of `request`, and their outputs replace its.
/// `values` holds values for the inputs, if there are any.
OpenModel open_model(std::shared_ptr<const tf::ModelFile> file, const Options& options, tf::LoadOptions request = {},
                     const Bundle* values = nullptr);

/// One per output of the graph.
std::vector<tf::TensorId> output_ids(const OpenModel& model);
bool is_fed(const OpenModel& model, tf::TensorId id);

}  // namespace tract::app
