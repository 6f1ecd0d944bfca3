#include "core/model/streamable.h"

#include "core/model/context_session.h"
#include "core/model/pulsing.h"
#include "core/model/stream_identity.h"

namespace tract {

struct Streamable::Shared {
  std::shared_ptr<const StreamPlan> plan;
  RunOptions options;
  StreamIdentity identity;
};

struct StreamContext::Parts {
  Parts(std::shared_ptr<const Streamable::Shared> streamable, std::shared_ptr<ContextSession> own_session)
      : model(std::move(streamable)), session(std::move(own_session)), stream(model->plan, *session) {}

  OptionScope in_force() const { return session->options.in_force(); }
  Fingerprint fingerprint() {
    if (!known_fingerprint) known_fingerprint = model->identity.fingerprint();
    return *known_fingerprint;
  }

  std::shared_ptr<const Streamable::Shared> model;
  std::shared_ptr<ContextSession> session;
  Stream stream;
  std::optional<Fingerprint> known_fingerprint;
};

Streamable Model::pulse(int64_t frames, const std::string& symbol, RunOptions run) const {
  if (frames < 1 || frames > kMaxPulse) fail<UsageError>("a pulse has from 1 to {} frames", kMaxPulse);
  run.pulse = {symbol, frames};
  return pulse(run);
}

Streamable Model::pulse(const RunOptions& run, const Bindings& sizes) const {
  if (!run.pulse || run.pulse->frames < 1) fail<UsageError>("pulse() needs a pulse of at least one frame");
  return Streamable::of(analysed_graph(), run.with_defaults(options.limits, options.op_seed), sizes, this);
}

Streamable Streamable::of(Graph graph, const RunOptions& options, const Bindings& sizes, const Model* model) {
  const OptionScope scope = options.in_force();
  const kernels::IsaScope isa(options.isa);
  if (model) options.arithmetic().check(graph);
  Shared shared{plan_stream(std::move(graph), *options.pulse, options.stage.value_or(Stage::Optimize), sizes,
                            options.arithmetic()),
                options};
  if (model) shared.identity = StreamIdentity(*model, shared.plan->pulsed);
  Streamable streamable;
  streamable.shared_ = std::make_shared<const Shared>(std::move(shared));
  return streamable;
}

StreamContext Streamable::start(const RunOptions& options) const {
  return {*this, ContextSession::start(options, shared_->options)};
}

StreamContext Streamable::start(int threads) const { return start(RunOptions{.threads = threads}); }

int64_t Streamable::latency() const { return pulsed().latency(); }

const PulsedGraph& Streamable::pulsed() const { return shared_->plan->pulsed; }

StreamContext::StreamContext(const Streamable& streamable, std::shared_ptr<ContextSession> session) {
  const OptionScope scope = session->options.in_force();
  parts_ = std::make_unique<Parts>(streamable.shared_, std::move(session));
}

StreamContext::StreamContext(StreamContext&&) noexcept = default;
StreamContext& StreamContext::operator=(StreamContext&&) noexcept = default;
StreamContext::~StreamContext() = default;

Stream& StreamContext::stream() { return parts_->stream; }

const Tensors& StreamContext::push(const Tensors& chunks) {
  const OptionScope scope = parts_->in_force();
  return parts_->stream.push(chunks);
}

const Tensors& StreamContext::flush() {
  const OptionScope scope = parts_->in_force();
  return parts_->stream.flush();
}

Tensors StreamContext::finish(const Tensors& chunks) {
  const OptionScope scope = parts_->in_force();
  return stream_through(parts_->stream, chunks);
}

FrozenState StreamContext::freeze() const { return parts_->stream.freeze(); }

void StreamContext::thaw(const FrozenState& frozen) {
  const OptionScope scope = parts_->in_force();
  parts_->stream.thaw(frozen);
}

void StreamContext::save_state(const std::string& path) const { write_state(path, freeze(), parts_->fingerprint()); }

void StreamContext::load_state(const std::string& path) {
  const OptionScope scope = parts_->in_force();
  const FrozenState state = read_state(path, parts_->fingerprint());
  try {
    thaw(state);
  } catch (const Error& error) {
    fail_with_hint(fmt::format("cannot resume from '{}': {}", path, error.what()),
                   "describe the inputs as they were when it was saved");
  }
}

}  // namespace tract
