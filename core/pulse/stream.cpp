#include "core/pulse/stream.h"

#include "core/pulse/clock.h"

#include <algorithm>

namespace tract {
namespace {

constexpr const char* kPositionKey = "stream/frames";
constexpr const char* kNodesPrefix = "nodes/";
// Nine years of a million frames a second; so far below the end of i64 that no position overflows.
constexpr int64_t kMaxFrames = int64_t{1} << 48;

std::shared_ptr<const Plan> plan_for(const Graph& graph, PlanOptions options) {
  return std::make_shared<const Plan>(graph, graph.input_facts(), std::move(options));
}

// An expression for a signal that is too short for a window is negative.
int64_t frames_in(const Dim& length, const Bindings& total) {
  return std::max<int64_t>(*length.bind(total).integer(), 0);
}

// A file holds neither bf16 nor quantised types as such.
Tensor in_type(const Tensor& saved, Type type) {
  const bool was_converted = saved.type() == storage_of(type) || (type == Type::BF16 && saved.type() == Type::F32);
  return was_converted ? saved.cast(type) : saved;
}

// A state of another pulse keeps the same histories, but some perhaps under other keys, or more or fewer times.
// Gives it under the keys of `own`, or as it is if no pulse would have saved it.
FrozenState with_own_keys(const FrozenState& saved, const FrozenState& own, const PulsedGraph& pulsed) {
  const auto layouts = history_layouts(pulsed.histories, pulsed.beats);
  for (const auto& layout : layouts) {
    FrozenState state = saved;
    std::map<size_t, Tensor> contents;
    size_t found = 0;
    for (const auto& [key, content] : layout) {
      const auto entry = state.extract(kNodesPrefix + key);
      if (!entry) break;
      contents[content] = entry.mapped();
      ++found;
    }
    if (found < layout.size()) continue;
    const auto take = [&](const auto& use) {
      return state.emplace(kNodesPrefix + use.first, contents.at(use.second)).second;
    };
    if (std::ranges::all_of(layouts[0], take) && state.size() == own.size()) return state;
  }
  return saved;
}

}  // namespace

StreamPlan::StreamPlan(PulsedGraph pulsed_graph, PlanOptions options)
    : pulsed(std::move(pulsed_graph)), plan(plan_for(pulsed.graph, std::move(options))) {}

Stream::Stream(std::shared_ptr<const StreamPlan> plan, Session& session) : plan_(std::move(plan)), session_(session) {
  const Graph& graph = pulsed().graph;
  for (size_t i = 0; i < pulsed().inputs.size(); ++i) {
    if (const std::optional<Signal>& signal = pulsed().inputs[i])
      inlets_.push_back({i, *signal, FrameQueue(graph.fact(graph.inputs()[i].outlet), signal->axis)});
  }
  for (size_t i = 0; i < pulsed().outputs.size(); ++i)
    ready_.emplace_back(graph.fact(graph.outputs()[i].outlet), pulsed().outputs[i].axis);
  results_.resize(ready_.size());
  reset();
}

void Stream::reset() {
  state_.emplace(plan_->plan, session_);
  beat_ = 0;
  has_values_ = inlets_.size() == pulsed().inputs.size();
  for (Inlet& inlet : inlets_) inlet.waiting.clear();
  for (FrameQueue& queue : ready_) queue.clear();
  std::ranges::fill(clock(), ops::kEndless);
  lengths_.assign(ready_.size(), ops::kEndless);
}

std::span<int64_t> Stream::clock() { return state_->input(pulsed().inputs.size()).mutable_values<int64_t>(); }

void Stream::check(const Tensors& chunks) const {
  const std::vector<std::optional<Signal>>& inputs = pulsed().inputs;
  if (chunks.size() != inputs.size()) fail("the stream takes {} inputs and gets {}", inputs.size(), chunks.size());
  auto inlet = inlets_.begin();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const NamedOutlet& input = pulsed().graph.inputs()[i];
    const Fact& fact = pulsed().graph.fact(input.outlet);
    const auto is_size = [](const Dim& dim, int64_t size) { return dim.integer() == size; };
    if (inputs[i]
            ? inlet++->waiting.fits(chunks[i])
            : chunks[i] && fact.type == chunks[i].type() && std::ranges::equal(*fact.shape, chunks[i].shape(), is_size))
      continue;
    Fact wanted(fact.type, fact.shape);
    if (inputs[i]) (*wanted.shape)[inputs[i]->axis] = Dim();
    fail("input '{}' is {}, and the stream takes {}", input.name,
         chunks[i] ? Fact::like(chunks[i]).to_string() : "missing", wanted.to_string());
  }
}

const Tensors& Stream::push(const Tensors& chunks) {
  check(chunks);
  for (Inlet& inlet : inlets_) inlet.waiting.push(chunks[inlet.input]);
  for (size_t i = 0; i < chunks.size(); ++i) {
    if (pulsed().inputs[i]) continue;
    if (is_plain(chunks[i].type())) state_->input(i).assign(chunks[i]);
    if (!is_plain(chunks[i].type())) state_->input(i) = chunks[i].owned();
  }
  has_values_ = true;
  const auto has_pulse = [](const Inlet& inlet) { return inlet.waiting.size() >= inlet.signal.frames; };
  while (std::ranges::all_of(inlets_, has_pulse)) run_pulse();
  return take_results();
}

void Stream::run_pulse() {
  for (Inlet& inlet : inlets_) inlet.waiting.pop(state_->input(inlet.input));
  clock()[0] = beat_;
  const Tensors& outputs = state_->run();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Signal& signal = pulsed().outputs[i];
    const int64_t done = frames_so_far(signal) - signal.delay;
    ready_[i].push(outputs[i], std::max<int64_t>(-done, 0), std::min(lengths_[i] - done, signal.frames));
  }
  beat_ += pulsed().beats;
}

const Tensors& Stream::take_results() {
  for (size_t i = 0; i < ready_.size(); ++i) results_[i] = ready_[i].pop_all();
  return results_;
}

Bindings Stream::total_length() const {
  const auto frames_given = [&](const Inlet& inlet) { return frames_so_far(inlet.signal) + inlet.waiting.size(); };
  const Dim& length = inlets_[0].signal.length;
  const int64_t offset = *length.bind({{pulsed().symbol, 0}}).integer();
  const int64_t slope = *length.bind({{pulsed().symbol, 1}}).integer() - offset;
  const Bindings total = {{pulsed().symbol, std::max<int64_t>((frames_given(inlets_[0]) - offset) / slope, 0)}};
  for (const Inlet& inlet : inlets_) {
    if (frames_in(inlet.signal.length, total) == frames_given(inlet)) continue;
    fail("input '{}' ends after {} frames, which does not fit its length {}{}",
         pulsed().graph.inputs()[inlet.input].name, frames_given(inlet), inlet.signal.length.to_string(),
         &inlet == inlets_.data() ? "" : " and the other inputs");
  }
  for (const auto& [a, b, node] : pulsed().agreements) {
    if (frames_in(a, total) == frames_in(b, total)) continue;
    Error error(fmt::format("a stream of {} frames gives it sizes that differ, {} and {}", frames_given(inlets_[0]),
                            frames_in(a, total), frames_in(b, total)));
    error.node = node;
    throw error;
  }
  return total;
}

const Tensors& Stream::flush() {
  const Bindings total = total_length();
  if (!has_values_) fail("the inputs that do not stream have no values yet: push once, if need be without frames");
  for (size_t i = 0; i < pulsed().lengths.size(); ++i) clock()[i + 1] = frames_in(pulsed().lengths[i], total);
  for (size_t i = 0; i < lengths_.size(); ++i) lengths_[i] = frames_in(pulsed().outputs[i].length, total);
  for (size_t i = 0; i < lengths_.size(); ++i) {
    const Signal& output = pulsed().outputs[i];
    while (lengths_[i] > 0 && frames_so_far(output) < output.delay + lengths_[i]) run_pulse();
  }
  take_results();
  reset();
  return results_;
}

std::string Stream::waiting_key(const Inlet& inlet) const { return fmt::format("stream/waiting_{}", inlet.input); }

FrozenState Stream::freeze() const {
  FrozenState frozen = {{kPositionKey, Tensor::scalar(frames_so_far(pulsed().lead()))}};
  for (const Inlet& inlet : inlets_) frozen[waiting_key(inlet)] = inlet.waiting.copy();
  state_->freeze(frozen, kNodesPrefix);
  return frozen;
}

void Stream::thaw(const FrozenState& saved_state) {
  FrozenState state = freeze();
  const FrozenState frozen = with_own_keys(saved_state, state, pulsed());
  for (const auto& [key, value] : frozen) {
    if (!state.contains(key)) fail("the state holds '{}', which this stream does not have", key);
  }
  for (auto& [key, value] : state) {
    if (!frozen.contains(key)) fail("the state lacks '{}'", key);
    const Tensor saved = in_type(frozen.at(key), value.type());
    const auto inlet = std::ranges::find(inlets_, key, [&](const Inlet& one) { return waiting_key(one); });
    if (inlet != inlets_.end() ? !inlet->waiting.fits(saved) : Fact::like(saved) != Fact::like(value)) {
      fail("in the state, '{}' is {}, and this stream has {}", key, Fact::like(saved).to_string(),
           Fact::like(value).to_string());
    }
    value = saved;
  }
  const int64_t position = state[kPositionKey].values<int64_t>()[0], beat = pulsed().lead().frames / pulsed().beats;
  if (position < 0 || position > kMaxFrames || position % beat != 0)
    fail("this stream cannot stand at the state's position, frame {}", position);

  beat_ = position / beat;
  state_->thaw(state, kNodesPrefix);
  for (Inlet& inlet : inlets_) {
    inlet.waiting.clear();
    inlet.waiting.push(state[waiting_key(inlet)]);
  }
}

}  // namespace tract
