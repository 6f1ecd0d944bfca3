#pragma once

#include "app/cli/overwriting.h"
#include "tract/execution.h"
#include "tract/stream.h"

namespace tract::app {

/// The flags of `run` for pipes, suspending and resuming.
class StreamOptions {
 public:
  /// The flags that `flags` has already are taken to be about the outputs, which a pipe does not keep.
  void declare(Flags& flags);
  /// Refuses flags that do not go together.
  void check(const Options& options) const;

  bool is_piped() const { return is_piped_; }
  bool has_state() const { return load_path_ || save_path_; }

  const std::optional<std::string>& save_path() const { return save_path_; }
  /// The files that it reads and that no result may replace. The state that is loaded may be saved over.
  Paths read_paths() const;
  /// Streams stdin through the model to stdout.
  void pipe(Options options, const ValueOptions& values) const;

  /// Runs one part of a signal, from the state that is to be loaded, and up to the one that is to be saved.
  Tensors run_part(const FedModel& model, const Options& options);
  /// Apart, so that the state moves on only once the outputs are safe.
  void save_state() const;

 private:
  bool is_piped_ = false;
  std::string output_flag_;
  std::optional<SampleFormat> input_format_, output_format_;
  std::optional<std::string> load_path_, save_path_;

  std::optional<StreamContext> stream_;
};

}  // namespace tract::app
