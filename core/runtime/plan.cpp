#include "core/runtime/plan.h"

#include <algorithm>

#include "core/cpu/ops/choose_kernel.h"
#include "core/graph/analysis.h"
#include "core/runtime/arena.h"
#include "core/runtime/program.h"

namespace tract {
namespace {

// The input on which the step's first output may lie: one that only this step still reads, and reads once.
const Slot* overwritable(const Step& step, const Kernel& kernel, const std::vector<size_t>& bytes) {
  if (step.updates_carried && kernel.may_overwrite(0)) return step.in.data();
  for (size_t i = 0; i < step.in.size(); ++i) {
    const Slot& input = step.in[i];
    const auto shares_buffer = [&](const Slot& other) {
      return other.home == input.home && other.place == input.place;
    };
    if (input.home == Slot::Home::Arena && bytes[input.place] == bytes[step.out[0].place] && kernel.may_overwrite(i) &&
        std::ranges::count(step.vacated, input.place) > 0 && std::ranges::count_if(step.in, shares_buffer) == 1) {
      return &input;
    }
  }
  return nullptr;
}

}  // namespace

Plan::Plan(std::shared_ptr<const Program> program, Facts bound_facts)
    : program_(std::move(program)), bound_facts_(std::move(bound_facts)) {
  steps_.reserve(program_->schedule.steps.size());
}

Plan::Plan(Graph graph, const Facts& inputs, PlanOptions options)
    : Plan(std::make_shared<const Program>(std::move(graph), inputs, std::move(options)), {}) {
  const kernels::IsaScope scope(program_->options.isa);
  for (const Step& step : program_->schedule.steps) steps_.push_back(prepare(step, {}));
  lay_out_arena();
}

std::shared_ptr<const Plan> Plan::bind(std::shared_ptr<const Program> program, const Bindings& sizes,
                                       const Plan* earlier) {
  const kernels::IsaScope scope(program->options.isa);
  std::optional<Facts> facts = program->open_facts.bind(sizes);
  if (!facts) return nullptr;
  std::vector<bool> changed(facts->size(), true);
  for (size_t i = 0; earlier && i < changed.size(); ++i) changed[i] = (*facts)[i] != earlier->bound_facts_[i];
  if (!program->size_checks.hold(*facts, changed)) return nullptr;

  Plan plan(std::move(program), std::move(*facts));
  const auto has_changed = [&](const Slot& slot) { return slot.open != OpenFacts::kClosed && changed[slot.open]; };
  for (const Step& step : plan.program_->schedule.steps) {
    if (step.prepared_like) {
      plan.steps_.push_back(plan.steps_[*step.prepared_like]);
      continue;
    }
    const bool is_same = earlier && !step.needs_binding && std::ranges::none_of(step.in, has_changed) &&
                         std::ranges::none_of(step.out, has_changed);
    plan.steps_.push_back(is_same ? earlier->steps_[plan.steps_.size()] : plan.prepare(step, sizes));
  }
  plan.lay_out_arena();
  return std::make_shared<const Plan>(std::move(plan));
}

const Graph& Plan::graph() const { return program_->graph; }

const Fact& Plan::fact(const Slot& slot) const {
  return slot.open == OpenFacts::kClosed ? *slot.fact : bound_facts_[slot.open];
}

Plan::PreparedStep Plan::prepare(const Step& step, const Bindings& sizes) const {
  const auto facts_of = [&](const std::vector<Slot>& slots) {
    Facts facts;
    facts.reserve(slots.size());
    for (const Slot& slot : slots) facts.push_back(fact(slot));
    return facts;
  };
  try {
    OpPtr op = step.needs_binding ? bind_symbols(*step.node->op, sizes) : step.node->op;
    if (!step.is_prepared || step.is_alias) return {std::move(op)};
    const Facts out = facts_of(step.out);
    for (const Fact& result : out) require_memory_for(result);
    return {op, prepare_kernel(*op, facts_of(step.in), out, program_->options)};
  } catch (Error& error) {
    step.node->blame(error);
    throw;
  }
}

void Plan::lay_out_arena() {
  const Schedule& schedule = program_->schedule;
  ArenaLayout layout;
  std::vector<size_t> blocks(schedule.buffers), bytes(schedule.buffers);
  for (const Slot& input : schedule.inputs) {
    if (input.home == Slot::Home::Arena) blocks[input.place] = layout.take(bytes[input.place] = bytes_of(fact(input)));
  }
  const size_t input_blocks = layout.block_count();
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = schedule.steps[i];
    const Slot* overwritten = nullptr;
    for (size_t port = 0; !step.is_alias && port < step.out.size(); ++port) {
      const Slot& result = step.out[port];
      if (result.home != Slot::Home::Arena) continue;
      bytes[result.place] = bytes_of(fact(result));
      if (port == 0 && steps_[i].kernel) overwritten = overwritable(step, *steps_[i].kernel, bytes);
      blocks[result.place] = port == 0 && overwritten ? blocks[overwritten->place] : layout.take(bytes[result.place]);
    }
    for (const size_t buffer : step.vacated) {
      const bool is_handed_on = overwritten && buffer == overwritten->place;
      if (!is_handed_on && blocks[buffer] >= input_blocks) layout.give_back(blocks[buffer]);
    }
  }
  arena_bytes_ = layout.finish();
  offsets_.reserve(blocks.size());
  for (size_t buffer = 0; buffer < blocks.size(); ++buffer)
    offsets_.push_back(layout.offset_of(blocks[buffer], bytes[buffer]));
}

std::unique_ptr<Kernel> prepare_kernel(const Op& op, const Facts& in, const Facts& out, const PlanOptions& options) {
  if (op.is_view() || (options.plain && op.has_eval())) return nullptr;
  return choose_kernel(op, {in, out, *options.weights, options});
}

}  // namespace tract
