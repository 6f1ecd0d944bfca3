#include "app/cli/run/stream_options.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "app/cli/terminal.h"
#include "tract/execution.h"
#include "tract/text.h"

namespace tract::app {
namespace {

constexpr double kFullScale = 32768;
constexpr int64_t kReadBytes = 1 << 16;

Fingerprint fingerprint_of(const Model& model, const Options& options, const PulsedGraph& pulsed) {
  const ModelFile& file = *model.file;
  Fingerprint fingerprint;
  fingerprint.add(file.bytes.bytes);
  if (const std::vector<std::string> weights = file.weight_files(); !weights.empty())
    fingerprint.add(read_file(weights[0]).bytes);
  for (size_t i = 0; i < model.feeds.size(); ++i) {
    fingerprint.add(file.nodes().name_of(model.feeds[i].id));
    fingerprint.add(pulsed.inputs[i] ? std::to_string(pulsed.inputs[i]->axis) : "");
  }
  for (const NamedOutlet& output : pulsed.graph.outputs())
    fingerprint.add(file.nodes().name_of(*file.find(output.name)));
  for (const auto& [name, value] : options.fixes) fingerprint.add(name + "=" + value);
  return fingerprint;
}

// Standard input. If the stream is to be suspended, an interrupt ends it like the end of a file.
class Input {
 public:
  explicit Input(bool survives_interrupts) {
    sigset_t interrupts;
    sigemptyset(&interrupts);
    for (const int number : {SIGINT, SIGTERM}) {
      if (!survives_interrupts) break;
      sigaddset(&interrupts, number);
      std::signal(number, [](int) { is_interrupted = 1; });
    }
    pthread_sigmask(SIG_BLOCK, &interrupts, &waiting_mask_);
  }

  // What has arrived, as soon as there is any; 0 at the end.
  size_t read_some(std::span<std::byte> room) const {
    while (!is_interrupted) {
      pollfd input{STDIN_FILENO, POLLIN, 0};
      const ssize_t count =
          ppoll(&input, 1, nullptr, &waiting_mask_) < 0 ? -1 : read(STDIN_FILENO, room.data(), room.size());
      if (count >= 0) return count;
      if (errno != EINTR && errno != EAGAIN) fail("cannot read standard input: {}", std::strerror(errno));
    }
    return 0;
  }

  static inline volatile std::sig_atomic_t is_interrupted = 0;

 private:
  sigset_t waiting_mask_{};
};

// Changes the scale of samples and their type, between buffers that it keeps.
class PcmConverter {
 public:
  PcmConverter(Type from, Type to) : from_(from), to_(to) {}

  std::span<const std::byte> convert(std::span<const std::byte> bytes) {
    const auto count = int64_t(bytes.size() / size_of(from_));
    values_.resize(count);
    converted_.resize(count * size_of(to_));
    Tensor::borrow(Type::F64, {count}, values_.data()).assign(Tensor::borrow(from_, {count}, bytes.data()));
    for (double& value : values_) {
      if (is_float(to_)) value /= kFullScale;
      if (is_float(from_))
        value = std::isnan(value) ? 0 : std::clamp(std::round(value * kFullScale), -kFullScale, kFullScale - 1);
    }
    Tensor::borrow(to_, {count}, converted_.data()).assign(values_);
    return converted_;
  }

 private:
  Type from_, to_;
  std::vector<double> values_;
  std::vector<std::byte> converted_;
};

void require_pcm_type(const NamedOutlet& end, const Fact& fact) {
  if (!is_float(*fact.type) && fact.type != Type::I16)
    fail<UsageError>("s16 samples are scaled to floats, and '{}' is {}", end.name, name_of(*fact.type));
}

std::string names_of(const std::vector<NamedOutlet>& ends) {
  std::vector<std::string> names;
  for (const NamedOutlet& end : ends) names.push_back("'" + end.name + "'");
  return join(names, ", ");
}

// Gives the one input that streams an empty signal, so that only the others need values.
size_t stub_piped_input(Model& model, const Bindings& sizes, const PulseOption& pulse, const Bundle* bundle) {
  std::vector<NamedOutlet> streaming;
  size_t position = 0;
  for (size_t i = 0; i < model.feeds.size(); ++i) {
    const NamedOutlet& input = model.graph.inputs()[i];
    Fact& fact = model.graph.mutable_fact(input.outlet);
    if (!std::ranges::count(fact.size().symbols(), pulse.symbol)) continue;
    if (model.given[i] || (bundle && bundle->find(model.feeds[i].id)))
      fail<UsageError>("--stream-io reads '{}' from standard input, so it takes no other value", input.name);
    streaming.push_back(input);
    position = i;
    for (Dim& dim : *fact.shape) dim = dim.bind(sizes).integer().value_or(0);
    model.given[i] = Tensor(*fact.type, *fact.fixed_shape());
  }
  if (streaming.size() != 1)
    fail<UsageError>("--stream-io carries one input, and these stream: {}", names_of(streaming));
  return position;
}

}  // namespace

void StreamOptions::declare(Flags& flags) {
  const auto add_format = [&](const char* name, std::optional<Samples>& format, const char* help) {
    flags.add_custom(name, "FORMAT", help, [&format](auto words) {
      if (words[0] != "s16" && words[0] != "raw") fail<UsageError>("use raw or s16");
      format = words[0] == "s16" ? Samples::S16 : Samples::Native;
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

void StreamOptions::resume(Stream& stream, const Model& model, const Options& options) {
  if (has_state()) fingerprint_ = fingerprint_of(model, options, stream.pulsed());
  if (!load_path_) return;
  const FrozenState state = read_state(*load_path_, fingerprint_);
  try {
    stream.thaw(state);
  } catch (const Error& error) {
    fail_with_hint(fmt::format("cannot resume from '{}': {}", *load_path_, error.what()),
                   "describe the inputs as they were when it was saved");
  }
}

Tensors StreamOptions::run_part(const FedModel& model, const Options& options) {
  if (model.values.turns.size() > 1) fail<UsageError>("a saved state belongs to one signal, and the inputs have turns");
  Execution execution(model.graph, options);
  Stream& stream = execution.stream_for(model.values.turns[0]);
  resume(stream, model, options);
  Tensors outputs = stream_through(stream, model.values.turns[0], !save_path_);
  if (save_path_) suspended_ = stream.freeze();
  return outputs;
}

void StreamOptions::save_state() const {
  if (suspended_) write_state(*save_path_, *suspended_, fingerprint_);
}

void StreamOptions::pipe(const Options& options, const ValueOptions& values) {
  set_file_mapping(false);  // frames leave as they are made, so a check at the end would come too late
  const auto file = open_file(options);
  const auto bundle = open_bundle(values.bundle, *file);
  Model model(file, options, bundle.get());
  refuse_set_length(model, *options.pulse);
  model.analyse(options.pulse);
  if (model.graph.outputs().size() != 1) {
    fail_with_hint<UsageError>("--stream-io carries one output, and the model has " + names_of(model.graph.outputs()),
                               "choose one with --output-node");
  }
  const Bindings sizes = default_sizes(model.graph, *options.pulse);
  Session session(options.thread_count());
  Stream stream(plan_stream(model.graph, *options.pulse, options.stage.value_or(Stage::Optimize), sizes), session);
  const size_t input = stub_piped_input(model, sizes, *options.pulse, bundle.get());
  const InputValues others = gather_inputs(model, values, bundle.get(), Draw::OnRequest);
  if (others.turns.size() > 1) fail<UsageError>("--stream-io carries one signal, and the inputs have turns");
  for (const std::string& note : others.notes) log_note(note);
  resume(stream, model, options);
  const bool is_delivered = pump(stream, others.turns[0], input);
  // A live signal cannot be read again, so its state is kept even if the last frames were not.
  if (save_path_) suspended_ = stream.freeze();
  save_state();
  if (save_path_ && !is_delivered) {
    fail_with_hint("standard output was closed before the stream ended, so its last frames are lost",
                   fmt::format("'{}' holds the state after the {} that this run read", *save_path_,
                               counted(frames_read_, "frame")));
  }
}

bool StreamOptions::pump(Stream& stream, Tensors chunks, size_t input) {
  const PulsedGraph& pulsed = stream.pulsed();
  const NamedOutlet &source = pulsed.graph.inputs()[input], &sink = pulsed.graph.outputs()[0];
  const Fact &in = pulsed.graph.fact(source.outlet), &out = pulsed.graph.fact(sink.outlet);
  const bool decodes = input_format_ == Samples::S16, encodes = output_format_ == Samples::S16;
  if (decodes) require_pcm_type(source, in);
  if (encodes) require_pcm_type(sink, out);
  PcmConverter decoder(Type::I16, *in.type), encoder(*out.type, Type::I16);
  FrameQueue arrived(in, pulsed.inputs[input]->axis), leaving(out, pulsed.outputs[0].axis);
  const auto write = [&](const Tensors& ready) {
    leaving.clear();
    leaving.push(ready[0]);
    const std::span<const std::byte> bytes = encodes ? encoder.convert(leaving.bytes()) : leaving.bytes();
    return bytes.empty() || write_stdout({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  };

  const size_t frame_bytes = arrived.frame_bytes() / size_of(*in.type) * size_of(decodes ? Type::I16 : *in.type);
  Tensor buffer(Type::U8, {std::max<int64_t>(kReadBytes, int64_t(frame_bytes))});
  const std::span<std::byte> room(buffer.mutable_data(), buffer.byte_size());
  const Input reader(save_path_.has_value());
  size_t held = 0;
  if (!write(stream.push(chunks))) return false;
  while (const size_t count = reader.read_some(room.subspan(held))) {
    held += count;
    const std::span<const std::byte> whole = room.first(held - held % frame_bytes);
    arrived.push_bytes(decodes ? decoder.convert(whole) : whole);
    chunks[input] = arrived.pop_all();
    frames_read_ += int64_t(whole.size() / frame_bytes);
    if (!write(stream.push(chunks))) return false;
    held -= whole.size();
    std::memmove(room.data(), room.data() + whole.size(), held);
  }
  if (!save_path_) write(stream.flush());
  if (held > 0 && !Input::is_interrupted) {
    fail_with_hint(fmt::format("standard input ends with a partial frame, {} of {} bytes", held, frame_bytes),
                   fmt::format("check the source's channels and sample format against '{}'{}", source.name,
                               save_path_ ? "; the state is not saved" : ""));
  }
  return true;
}

}  // namespace tract::app
