#include "core/model/byte_stream.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/model/execution.h"
#include "core/model/pulsing.h"

namespace tract {
namespace {

void require_pcm_type(const NamedOutlet& outlet, const Fact& fact) {
  if (!is_float(*fact.type) && fact.type != Type::I16)
    fail<UsageError>("s16 samples are scaled to floats, and '{}' is {}", outlet.name, name_of(*fact.type));
}

std::string quoted_names(const std::vector<NamedOutlet>& outlets) {
  std::vector<std::string> names;
  for (const NamedOutlet& outlet : outlets) names.push_back("'" + outlet.name + "'");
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
    fail<UsageError>("--stream-io carries one input, and these stream: {}", quoted_names(streaming));
  return position;
}

}  // namespace

ByteStream::ByteStream(const std::shared_ptr<const ModelFile>& file, const ModelOptions& options, const RunOptions& run,
                       const ByteStreamOptions& formats) {
  if (!run.pulse) fail<UsageError>("a stream of bytes needs a pulse");
  const OptionScope scope = options.in_force();
  const auto bundle = open_bundle(formats.values.bundle, *file);
  Model model(file, options, bundle.get());
  refuse_set_length(model, *run.pulse);
  model.analyse(run.pulse);
  if (model.graph.outputs().size() != 1) {
    fail_with_hint<UsageError>(
        "--stream-io carries one output, and the model has " + quoted_names(model.graph.outputs()),
        "choose one with --output-node");
  }
  const Bindings sizes = default_sizes(model.graph, *run.pulse);
  const Streamable streamable = model.pulse(run, sizes);
  context_ = streamable.start(run.thread_count());
  input_ = stub_piped_input(model, sizes, *run.pulse, bundle.get());
  InputValues others = gather_inputs(model, formats.values, bundle.get(), Draw::OnRequest);
  if (others.runs.size() > 1) fail<UsageError>("--stream-io carries one signal, and the inputs have turns");
  chunks_ = std::move(others.runs[0]);
  notes = std::move(others.notes);

  const PulsedGraph& pulsed = streamable.pulsed();
  const NamedOutlet &source = pulsed.graph.inputs()[input_], &sink = pulsed.graph.outputs()[0];
  const Fact &in = pulsed.graph.fact(source.outlet), &out = pulsed.graph.fact(sink.outlet);
  if (formats.input_format == SampleFormat::S16) {
    require_pcm_type(source, in);
    decoder_.emplace(Type::I16, *in.type);
  }
  if (formats.output_format == SampleFormat::S16) {
    require_pcm_type(sink, out);
    encoder_.emplace(*out.type, Type::I16);
  }
  input_name_ = source.name;
  arrived_.emplace(in, pulsed.inputs[input_]->axis);
  leaving_.emplace(out, pulsed.outputs[0].axis);
  frame_bytes_ = arrived_->frame_bytes() / size_of(*in.type) * size_of(decoder_ ? Type::I16 : *in.type);
  if (frame_bytes_ == 0) fail<UsageError>("the frames of '{}' are empty, so no bytes can carry them", input_name_);
}

std::span<const std::byte> ByteStream::push(std::span<const std::byte> bytes) {
  pending_.insert(pending_.end(), bytes.begin(), bytes.end());
  const size_t frames = pending_.size() / frame_bytes_;
  if (const std::span<const std::byte> whole(pending_.data(), frames * frame_bytes_); !whole.empty()) {
    arrived_->push_bytes(decoder_ ? decoder_->convert(whole) : whole);
    pending_.erase(pending_.begin(), pending_.begin() + ptrdiff_t(whole.size()));
  }
  frames_read_ += int64_t(frames);
  chunks_[input_] = arrived_->pop_all();
  return encode(context_->push(chunks_));
}

std::span<const std::byte> ByteStream::flush() {
  pending_.clear();
  return encode(context_->flush());
}

std::span<const std::byte> ByteStream::encode(const Tensors& ready) {
  leaving_->clear();
  leaving_->push(ready[0]);
  return encoder_ ? encoder_->convert(leaving_->bytes()) : leaving_->bytes();
}

}  // namespace tract
