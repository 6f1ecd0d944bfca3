#include <algorithm>

#include "core/base/limits.h"
#include "core/graph/analysis.h"
#include "core/graph/infer.h"
#include "core/kernels/isa.h"
#include "core/kernels/sizes.h"
#include "core/kernels/thread_trial.h"
#include "core/runtime/plan.h"
#include "core/runtime/program.h"
#include "core/runtime/recent.h"

namespace tract {
namespace {

bool describes(const Fact& fact, const Tensor& tensor) {
  if (!tensor || fact.type != tensor.type() || fact.rank() != tensor.rank()) return false;
  return std::ranges::equal(*fact.shape, tensor.shape(), [](const Dim& a, int64_t b) { return a.integer() == b; });
}

// A step that is prepared while it runs, as it stands for the shapes that it last met.
struct LatePreparation {
  Facts in, out;
  /// Whether the shapes of the inputs settle those of the outputs, whatever the values.
  bool shapes_suffice = false;
  std::unique_ptr<Kernel> kernel;
  /// Kept here while the step uses another preparation.
  std::unique_ptr<KernelState> state;
};

// A loop over an image pyramid meets about this many shapes, and the same ones in each run.
constexpr size_t kRecentPreparations = 16;

// An output that is an input, and so needs a copy.
struct PassedThrough {
  size_t output;
  Tensor source, copy;
};

struct RunningStep {
  const Step* step = nullptr;
  const Op* op = nullptr;
  const Kernel* kernel = nullptr;
  size_t scratch_bytes = 0;
  Tensors in, out;
  /// The outputs' places in the arena; empty tensors for those on the heap.
  Tensors homes;
  std::unique_ptr<KernelState> state;
  bool uses_heap = false;
  std::unique_ptr<LatePreparation> late;
  /// For other shapes, the most recent last.
  std::vector<std::unique_ptr<LatePreparation>> earlier;
  /// For observers, if the op holds symbols: the node with those bound.
  std::unique_ptr<Node> bound_node;
};

}  // namespace

class State::Machine {
 public:
  Machine(std::shared_ptr<const Plan> first, Session& session)
      : inputs(first->program().schedule.inputs.size()),
        schedule_(first->program().schedule),
        options_(first->program().options),
        session_(session),
        heap_(schedule_.heap_tensors),
        outputs_(schedule_.outputs.size()) {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (needs_copy(*first, i)) passed_through_.push_back({i});
    }
    steps_.reserve(schedule_.steps.size());
    for (const Step& step : schedule_.steps) add_step(step);
    bind(std::move(first));
  }

  void bind(std::shared_ptr<const Plan> next) {
    const kernels::IsaScope scope(options_.isa);
    // The kernels' states may refer to the earlier plan until they are replaced.
    const std::shared_ptr<const Plan> earlier = std::exchange(plan, std::move(next));
    make_room(arena_, plan->arena_bytes());
    place(schedule_.inputs, inputs);
    place(schedule_.outputs, outputs_);
    for (auto& [output, source, copy] : passed_through_) {
      source = outputs_[output];
      if (!copy || copy.shape() != source.shape()) copy = Tensor(source.type(), source.shape());
      // Borrowed, as the arena's tensors are, so that `owned()` knows that the next run overwrites it.
      outputs_[output] = Tensor::borrow(copy.type(), copy.shape(), copy.data());
    }
    for (size_t i = 0; i < steps_.size(); ++i) bind_step(steps_[i], plan->steps_[i]);
    is_lent_ = false;
    thread_trial_ = {};
  }

  const Tensors& run() {
    const kernels::FlushDenormals flush;
    const kernels::IsaScope scope(options_.isa);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (schedule_.inputs[i].home == Slot::Home::Heap) heap_[schedule_.inputs[i].place] = inputs[i];
    }
    if (session_.observer) {
      for (RunningStep& step : steps_) execute(step);
    } else {
      const auto work = [&] {
        for (RunningStep* step : working_steps_) execute(*step);
      };
      session_.threads.count() > 1 ? thread_trial_.run(work) : work();
    }
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (schedule_.outputs[i].home == Slot::Home::Heap) outputs_[i] = heap_[schedule_.outputs[i].place];
    }
    for (PassedThrough& output : passed_through_) output.copy.assign(output.source);
    return outputs_;
  }

  void copy_inputs(const Tensors& values) {
    check_inputs(values);
    for (size_t i = 0; i < values.size(); ++i) copy_input(i, values[i]);
  }

  void lend_inputs(const Tensors& values) {
    check_inputs(values);
    if (readers_.empty()) find_readers();
    is_lent_ = true;
    for (size_t i = 0; i < values.size(); ++i) {
      const bool lends = can_read_in_place(i, values[i]);
      if (!lends) copy_input(i, values[i]);
      read_input_from(i, lends ? values[i] : inputs[i]);
    }
  }

  void read_own_inputs() {
    if (!is_lent_) return;
    is_lent_ = false;
    for (size_t i = 0; i < inputs.size(); ++i) read_input_from(i, inputs[i]);
  }

  bool holds(const Tensor& value) const {
    const auto start = reinterpret_cast<uintptr_t>(value.unaligned_data());
    const auto holds_it = [&](const Tensor& own) {
      return &own == &value || (own && start - reinterpret_cast<uintptr_t>(own.unaligned_data()) < own.byte_size());
    };
    return holds_it(arena_) || std::ranges::any_of(outputs_, holds_it);
  }

  void for_each_state(const std::string& prefix, FunctionRef<void(const std::string&, KernelState&)> visit) const {
    std::map<std::string, int> namesakes;
    for (const RunningStep& step : steps_) {
      if (!step.state) continue;
      const std::string& name = step.step->node->name;
      const int earlier = namesakes[name]++;
      visit(prefix + name + (earlier ? fmt::format("#{}", earlier) : ""), *step.state);
    }
  }

  std::shared_ptr<const Plan> plan;
  Tensors inputs;

 private:
  void check_inputs(const Tensors& values) const {
    const auto fits = [&](const Slot& slot, const Tensor& value) { return describes(plan->fact(slot), value); };
    if (std::ranges::equal(schedule_.inputs, values, fits)) return;
    Facts facts;
    for (const Tensor& value : values) facts.push_back(Fact::like(value));
    match_inputs(plan->graph(), facts);
    for (size_t i = 0; i < values.size(); ++i) {
      const Fact& planned = plan->fact(schedule_.inputs[i]);
      if (planned.is_fixed() && !describes(planned, values[i]))
        fail("an input is {}, and the plan is for {}", facts[i].to_string(), planned.to_string());
    }
  }

  void copy_input(size_t index, const Tensor& value) {
    if (schedule_.inputs[index].home == Slot::Home::Arena) inputs[index].assign(value);
    // A copy too: the value may be the last run's output, or be refilled while an output still shares it.
    if (schedule_.inputs[index].home == Slot::Home::Heap) inputs[index] = value.clone();
  }

  // No step writes to an input's place. But a value may lie in an output of the last run, which this one overwrites.
  bool can_read_in_place(size_t index, const Tensor& value) const {
    if (readers_[index].empty() || value.type() != inputs[index].type() || value.size() != inputs[index].size())
      return false;
    const auto start = reinterpret_cast<uintptr_t>(value.unaligned_data());
    return value.size() > 0 && start % size_of(value.type()) == 0 && !holds(value);
  }

  void find_readers() {
    readers_.resize(inputs.size());
    std::map<const std::byte*, size_t> by_address;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (schedule_.inputs[i].home == Slot::Home::Arena && inputs[i].size() > 0)
        by_address.emplace(inputs[i].unaligned_data(), i);
    }
    const auto add = [&](Tensor& tensor) {
      const auto input = by_address.find(tensor.unaligned_data());
      if (input != by_address.end()) readers_[input->second].push_back(&tensor);
    };
    for (RunningStep& step : steps_) {
      for (Tensors* tensors : {&step.in, &step.out, &step.homes}) std::ranges::for_each(*tensors, add);
    }
    for (PassedThrough& output : passed_through_) add(output.source);
  }

  void read_input_from(size_t index, const Tensor& value) {
    for (Tensor* reader : readers_[index]) reader->borrow_again(value.unaligned_data());
  }

  // Memory that has to grow doubles, since a growing cache needs a little more in each run.
  static void make_room(Tensor& memory, size_t bytes) {
    if (memory && bytes <= memory.byte_size()) return;
    const bool doubles = memory && fits_in_memory(2 * bytes);
    memory = {};
    memory = Tensor(Type::U8, {int64_t(doubles ? 2 * bytes : bytes)});
  }

  void place(const std::vector<Slot>& slots, Tensors& tensors) {
    for (size_t i = 0; i < slots.size(); ++i) {
      const Slot& slot = slots[i];
      const Fact& fact = plan->fact(slot);
      Tensor& tensor = tensors[i];
      const bool is_same = slot.open == OpenFacts::kClosed && tensor;
      if (slot.home == Slot::Home::Constant && !is_same) tensor = fact.value;
      if (slot.home != Slot::Home::Arena) continue;
      const std::byte* memory = arena_.data() + plan->offsets_[slot.place];
      if (is_same || describes(fact, tensor)) {
        tensor.borrow_again(memory);
      } else {
        tensor = Tensor::borrow(*fact.type, *fact.fixed_shape(), memory);
      }
    }
  }

  // An output may lie on no input, except the one that it is fed back to.
  bool needs_copy(const Plan& first, size_t output) const {
    const Slot& slot = schedule_.outputs[output];
    const auto shares = [&](const Slot& input) {
      return input.home == slot.home && first.offsets_[input.place] == first.offsets_[slot.place];
    };
    return slot.home == Slot::Home::Arena && std::ranges::any_of(schedule_.inputs, shares) &&
           !(output < options_.carried && shares(schedule_.inputs[output]));
  }

  void add_step(const Step& step) {
    RunningStep& running = steps_.emplace_back();
    running.step = &step;
    running.in.resize(step.in.size());
    running.out.resize(step.out.size());
    running.homes.resize(step.out.size());
    const auto on_heap = [](const Slot& slot) { return slot.home == Slot::Home::Heap; };
    running.uses_heap =
        !step.is_prepared || std::ranges::any_of(step.in, on_heap) || std::ranges::any_of(step.out, on_heap);
    if (!step.is_alias) working_steps_.push_back(&running);
  }

  void bind_step(RunningStep& running, const Plan::PreparedStep& prepared) {
    running.op = prepared.op.get();
    place(running.step->in, running.in);
    place(running.step->out, running.homes);
    running.out = running.homes;
    if (running.kernel != prepared.kernel.get()) use_kernel(running, prepared.kernel.get());
    running.late.reset();
    running.earlier.clear();
  }

  void use_kernel(RunningStep& step, const Kernel* kernel, std::unique_ptr<KernelState> state = nullptr) {
    FrozenState carried;
    if (step.state) step.state->freeze({}, carried);
    if (step.late) step.late->state = std::move(step.state);
    step.kernel = kernel;
    step.state = state || !kernel ? std::move(state) : kernel->make_state(session_);
    if (step.state && !carried.empty()) step.state->thaw({}, carried);
    step.scratch_bytes = kernel ? kernel->scratch_bytes(session_.threads.count()) : 0;
    if (int64_t(step.scratch_bytes) > scratch_.size()) scratch_ = Tensor(Type::U8, {int64_t(step.scratch_bytes)});
  }

  // Workers get it centred, for the reason that the arena's tensors are.
  std::byte* scratch_for(const RunningStep& step) {
    const bool is_shared = session_.threads.count() > 1;
    return scratch_.mutable_data() + (is_shared ? kernels::centring_offset(scratch_.size(), step.scratch_bytes) : 0);
  }

  void execute(RunningStep& step) {
    const Node& node = *step.step->node;
    try {
      if (step.uses_heap) fetch_from_heap(step);
      if (session_.observer) session_.observer->before(observed_node(step));
      if (step.kernel) {
        step.kernel->run({step.in, step.out, scratch_for(step), step.state.get(), session_});
      } else if (!step.op->is_view()) {
        step.op->eval(step.in, step.out);
      }
      for (size_t i = 0; i < step.out.size(); ++i) {
        if (step.homes[i] && step.out[i].unaligned_data() != step.homes[i].unaligned_data()) bring_home(step, i);
      }
      if (session_.observer) session_.observer->after(observed_node(step), step.in, step.out);
      if (step.uses_heap) store_on_heap(step);
    } catch (Error& error) {
      node.blame(error);
      throw;
    }
  }

  const Node& observed_node(RunningStep& step) const {
    if (!step.step->needs_binding) return *step.step->node;
    if (!step.bound_node) step.bound_node = std::make_unique<Node>(*step.step->node);
    step.bound_node->op = plan->steps_[&step - steps_.data()].op;
    return *step.bound_node;
  }

  // The op gave a tensor of its own in place of the one in the arena.
  void bring_home(RunningStep& step, size_t port) const {
    const Tensor result = std::exchange(step.out[port], step.homes[port]);
    const Fact& expected = plan->fact(step.step->out[port]);
    if (!describes(expected, result))
      fail("it gives {} where {} is due", Fact::like(result).to_string(), expected.to_string());
    step.out[port].assign(result);
  }

  void fetch_from_heap(RunningStep& running) {
    const Step& step = *running.step;
    for (size_t i = 0; i < step.in.size(); ++i) {
      if (step.in[i].home == Slot::Home::Heap) running.in[i] = heap_[step.in[i].place];
    }
    if (!step.is_prepared) prepare_late(running);
    for (size_t i = 0; i < step.out.size(); ++i) {
      if (running.homes[i]) continue;
      const Fact& fact = step.is_prepared ? plan->fact(step.out[i]) : running.late->out[i];
      if (running.op->is_view()) {
        running.out[i] = running.in[0].reshaped(fact.fixed_shape().value_or(running.in[0].shape()));
      } else {
        running.out[i] = fact.is_fixed() ? Tensor(*fact.type, *fact.fixed_shape()) : Tensor();
      }
    }
  }

  void switch_to(RunningStep& running, std::unique_ptr<LatePreparation> late, bool keeps_current) {
    use_kernel(running, late->kernel.get(), std::move(late->state));
    std::swap(running.late, late);
    if (late && keeps_current) add_recent(running.earlier, std::move(late), kRecentPreparations);
  }

  // Gives whether the step was prepared for these shapes before.
  bool recall(RunningStep& running) {
    const auto fits = [&](const auto& late) { return late && std::ranges::equal(late->in, running.in, describes); };
    if (fits(running.late)) return true;
    if (!use_again(running.earlier, fits)) return false;
    std::unique_ptr<LatePreparation> late = std::move(running.earlier.back());
    running.earlier.pop_back();
    switch_to(running, std::move(late), true);
    return true;
  }

  void prepare_late(RunningStep& running) {
    const Op& op = *running.op;
    const bool is_new = !recall(running);
    if (!is_new && running.late->shapes_suffice) return;
    auto late = std::make_unique<LatePreparation>();
    if (is_new) {
      for (size_t i = 0; i < running.in.size(); ++i) {
        Fact& fact = late->in.emplace_back(plan->fact(running.step->in[i]));
        fact.type = running.in[i].type();
        fact.shape = to_dims(running.in[i].shape());
      }
      late->out = infer(op, late->in);
      late->shapes_suffice = !op.has_eval() || (!op.is_view() && std::ranges::all_of(late->out, &Fact::is_fixed));
    }
    if (!late->shapes_suffice) {
      late->out = infer(op, running.in);
      for (Fact& fact : late->out) fact = Fact(fact.type, std::move(fact.shape));
      if (!is_new && late->out == running.late->out) return;
      if (!is_new) late->in = running.late->in;
    }
    late->kernel = prepare_kernel(op, late->in, late->out, options_);
    switch_to(running, std::move(late), is_new);
  }

  void store_on_heap(RunningStep& running) {
    const Step& step = *running.step;
    for (size_t i = 0; i < step.out.size(); ++i) {
      if (!running.homes[i]) heap_[step.out[i].place] = std::exchange(running.out[i], {}).owned();
    }
    for (size_t i = 0; i < step.in.size(); ++i) {
      if (step.in[i].home == Slot::Home::Heap) running.in[i] = {};
    }
    for (const size_t place : step.releases) heap_[place] = {};
  }

  const Schedule& schedule_;
  const PlanOptions& options_;
  Session& session_;
  Tensor arena_, scratch_;
  Tensors heap_, outputs_;
  std::vector<PassedThrough> passed_through_;
  std::vector<RunningStep> steps_;
  std::vector<RunningStep*> working_steps_;
  /// For each input in the arena, the tensors that lie on it: the steps' operands and its views. Found on first use.
  std::vector<std::vector<Tensor*>> readers_;
  /// Whether some of those may point at a caller's memory.
  bool is_lent_ = false;
  kernels::ThreadTrial thread_trial_;
};

State::State(std::shared_ptr<const Plan> plan, Session& session)
    : machine_(std::make_unique<Machine>(std::move(plan), session)) {}
State::State(State&&) noexcept = default;
State::~State() = default;

const Plan& State::plan() const { return *machine_->plan; }

void State::rebind(std::shared_ptr<const Plan> plan) { machine_->bind(std::move(plan)); }

bool State::holds_any(const Tensors& values) const {
  return std::ranges::any_of(values, [&](const Tensor& value) { return machine_->holds(value); });
}

Tensor& State::input(size_t index) { return machine_->inputs[index]; }

const Tensors& State::run() {
  machine_->read_own_inputs();
  return machine_->run();
}

const Tensors& State::run_in_place(const Tensors& inputs) {
  machine_->lend_inputs(inputs);
  return machine_->run();
}

const Tensors& State::run(const Tensors& inputs) {
  machine_->copy_inputs(inputs);
  return run();
}

void State::freeze(FrozenState& frozen, const std::string& prefix) const {
  machine_->for_each_state(prefix, [&](const std::string& key, KernelState& state) { state.freeze(key, frozen); });
}

void State::thaw(const FrozenState& frozen, const std::string& prefix) {
  machine_->for_each_state(prefix, [&](const std::string& key, KernelState& state) { state.thaw(key, frozen); });
}

}  // namespace tract
