#pragma once

#include "core/pulse/frame_queue.h"
#include "core/pulse/pulse.h"
#include "core/runtime/plan.h"

namespace tract {

/// A pulsed graph made ready to run. Immutable: any number of Streams share one, on any threads.
struct StreamPlan {
  StreamPlan(PulsedGraph pulsed, PlanOptions options);

  const PulsedGraph pulsed;
  const std::shared_ptr<const Plan> plan;
};

/// One live signal on its way through a plan. One thread uses it at a time.
///
///     Stream stream(plan, session);
///     while (more) use(stream.push({next_frames()}));
///     use(stream.flush());
class Stream {
 public:
  /// The session must outlive the stream.
  Stream(std::shared_ptr<const StreamPlan> plan, Session& session);

  const PulsedGraph& pulsed() const { return plan_->pulsed; }

  /// Takes a tensor per input: the next frames, however many, of those that stream, and the values of the others.
  /// Gives, for each output, the frames that are now ready, which may be none. They are valid until the next call.
  /// Chunks of a steady size allocate nothing.
  const Tensors& push(const Tensors& chunks);

  /// Ends the signal and gives the rest of each output. The stream is then ready for a new signal.
  const Tensors& flush();

  /// All that is needed to go on from here, under the user's names.
  FrozenState freeze() const;
  /// Goes on from a state of the same model, of any pulse. One that does not fit is an Error, and changes nothing.
  void thaw(const FrozenState& saved_state);
  /// Drops the signal so far.
  void reset();

 private:
  struct Inlet {
    size_t input;
    Signal signal;
    FrameQueue waiting;
  };

  std::span<int64_t> clock();
  /// The frames that have passed along an edge.
  int64_t frames_so_far(const Signal& signal) const { return beat_ * (signal.frames / pulsed().beats); }
  void check(const Tensors& chunks) const;
  Bindings total_length() const;
  void run_pulse();
  const Tensors& take_results();
  std::string waiting_key(const Inlet& inlet) const;

  std::shared_ptr<const StreamPlan> plan_;
  Session& session_;
  std::optional<State> state_;
  int64_t beat_ = 0;
  std::vector<Inlet> inlets_;
  /// Whether the inputs that do not stream have their values.
  bool has_values_ = false;
  // One per output.
  std::vector<FrameQueue> ready_;
  Ints lengths_;
  Tensors results_;
};

}  // namespace tract
