#include "app/cli/run/stream_options.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "app/cli/run/pipe.h"
#include "tract/text.h"

namespace tract::app {

void StreamOptions::declare(Flags& flags) {
  const auto add_format = [&](const char* name, std::optional<SampleFormat>& format, const char* help) {
    flags.add_custom(name, "FORMAT", help, [&format](auto words) {
      if (words[0] != "s16" && words[0] != "raw") fail<UsageError>("use raw or s16");
      format = words[0] == "s16" ? SampleFormat::S16 : SampleFormat::Raw;
    });
  };
  flags.watch(output_flag_);
  flags.group("Streaming, with --pulse");
  flags.add("--stream-io", is_piped_, "Read raw frames from stdin, and write each output frame to stdout when ready");
  add_format("--stream-format", input_format_,
             "Of stdin: raw (the tensor's type; default), or s16 PCM, scaled to -1..1");
  add_format("--stream-output-format", output_format_, "The same for stdout");
  flags.add("--save-state", "FILE", save_path_, "Suspend the stream instead of flushing it");
  flags.add("--load-state", "FILE", load_path_, "Resume a suspended stream");
}

void StreamOptions::check(const Options& options) const {
  if ((is_piped_ || has_state()) && !options.pulse)
    fail<UsageError>("--stream-io, --save-state and --load-state need --pulse N");
  if ((input_format_ || output_format_) && !is_piped_) fail<UsageError>("a stream's format needs --stream-io");
  if (is_piped_ && options.json) fail<UsageError>("--stream-io writes frames to stdout, so it does not go with --json");
  if (is_piped_ && !output_flag_.empty()) fail<UsageError>("--stream-io keeps no outputs for {}", output_flag_);
  if (!save_path_) return;
  // A live signal cannot be read again, so this must not wait until it has ended.
  const std::filesystem::path folder = std::filesystem::absolute(*save_path_).parent_path();
  if (access(save_path_->c_str(), W_OK) != 0 && access(folder.c_str(), W_OK) != 0)
    fail("cannot write '{}': {}", *save_path_, std::strerror(errno));
}

Paths StreamOptions::read_paths() const {
  Paths paths;
  if (is_piped_) paths.emplace_back("/dev/stdin");
  if (load_path_ && !(save_path_ && is_same_file(*load_path_, *save_path_))) paths.push_back(load_path_);
  return paths;
}

Tensors StreamOptions::run_part(const FedModel& model, const Options& options) {
  if (model.values.runs.size() > 1) fail<UsageError>("a saved state belongs to one signal, and the inputs have turns");
  const Tensors& inputs = model.values.runs[0];
  const Streamable pulsed = model.pulse(options, sizes_given_by(model.graph, *options.pulse, inputs));
  StreamContext& stream = stream_.emplace(pulsed.start(options.thread_count()));
  if (load_path_) stream.load_state(*load_path_);
  return save_path_ ? stream.push(inputs) : stream.finish(inputs);
}

void StreamOptions::save_state() const {
  if (save_path_) stream_->save_state(*save_path_);
}

void StreamOptions::pipe(Options options, const ValueOptions& values) const {
  options.maps_files = false;  // frames leave as they are made, so a check at the end would come too late
  const OptionScope scope = options.in_force();
  ByteStream stream(open_file(options), options, options,
                    {input_format_.value_or(SampleFormat::Raw), output_format_.value_or(SampleFormat::Raw), values});
  for (const std::string& note : stream.notes) log_note(note);
  if (load_path_) stream.context().load_state(*load_path_);
  pipe_through(stream, save_path_);
}

}  // namespace tract::app
