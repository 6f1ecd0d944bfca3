#include "core/model/streamable.h"

#include "core/model/model.h"
#include "core/model/pulsing.h"

namespace tract {

struct StreamContext::Parts {
  Parts(std::shared_ptr<const StreamPlan> plan, int threads) : session(threads), stream(std::move(plan), session) {}
  Session session;
  Stream stream;
};

Streamable Model::pulse(int64_t frames, const std::string& symbol) const {
  if (frames < 1 || frames > kMaxPulse) fail<UsageError>("a pulse has from 1 to {} frames", kMaxPulse);
  Streamable streamable;
  streamable.plan_ = plan_stream(analysed_graph(), {symbol, frames}, Stage::Optimize, {});
  return streamable;
}

StreamContext Streamable::start(int threads) const { return {plan_, threads}; }

int64_t Streamable::latency() const { return plan_->pulsed.latency(); }

StreamContext::StreamContext(std::shared_ptr<const StreamPlan> plan, int threads)
    : parts_(std::make_unique<Parts>(std::move(plan), threads)) {}
StreamContext::StreamContext(StreamContext&&) noexcept = default;
StreamContext& StreamContext::operator=(StreamContext&&) noexcept = default;
StreamContext::~StreamContext() = default;

const Tensors& StreamContext::push(const Tensors& chunks) { return parts_->stream.push(chunks); }

const Tensors& StreamContext::flush() { return parts_->stream.flush(); }

FrozenState StreamContext::freeze() const { return parts_->stream.freeze(); }

void StreamContext::thaw(const FrozenState& frozen) { parts_->stream.thaw(frozen); }

}  // namespace tract
