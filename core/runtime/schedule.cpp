#include "core/runtime/schedule.h"

#include <algorithm>

#include "core/cpu/ops/choose_kernel.h"
#include "core/graph/leaves.h"
#include "core/runtime/arena.h"

namespace tract {
namespace {

bool fits_arena(const Fact& fact) { return fact.is_fixed() && is_plain(*fact.type); }

class Scheduler {
 public:
  Scheduler(const Graph& graph, const PlanOptions& options, Schedule& schedule)
      : graph_(graph), options_(options), schedule_(schedule), placed_(graph.size()) {}

  void run() {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      try {
        add(id);
      } catch (Error& error) {
        graph_.node(id).blame(error);
        throw;
      }
    }
    for (const NamedOutlet& named : graph_.inputs()) schedule_.inputs.push_back(placed(named.outlet).slot);
    for (const NamedOutlet& named : graph_.outputs()) schedule_.outputs.push_back(placed(named.outlet).slot);
    schedule_.arena_bytes = layout_.finish();
    settle_in_arena(schedule_.inputs);
    settle_in_arena(schedule_.outputs);
    for (Step& step : schedule_.steps) {
      settle_in_arena(step.in);
      settle_in_arena(step.out);
    }
  }

 private:
  // Memory that one tensor and its aliases share.
  struct Buffer {
    size_t bytes = 0;
    size_t reads_left = 0;
  };
  struct Placed {
    Slot slot;
    size_t buffer = 0;
  };

  const Placed& placed(Outlet outlet) const { return placed_[outlet.node][outlet.port]; }

  // Until the layout is finished, a slot's place is the number of its block.
  void settle_in_arena(std::vector<Slot>& slots) const {
    for (Slot& slot : slots) {
      if (slot.home == Slot::Home::Arena) slot.place = layout_.offset_of(slot.place, bytes_of(*slot.fact));
    }
  }

  void add(NodeId id) {
    const Node& node = graph_.node(id);
    const auto has_value = [](const Output& output) { return bool(output.fact.value); };
    const bool is_known = node.op->purity() == Purity::Pure && std::ranges::all_of(node.outputs, has_value);
    Step step;
    if (is_known) {
      for (const Output& output : node.outputs) placed_[id].push_back({{Slot::Home::Constant, 0, &output.fact}});
    } else if (node.as<Source>()) {
      place({id, 0}, fits_arena(graph_.fact({id, 0})), nullptr);
      ++buffers_.back().reads_left;  // an input keeps its value for the next run
      return;
    } else {
      step = make_step(id);
    }
    for (const Outlet input : node.inputs) release(placed(input), 1, step);
    if (is_known) return;
    for (const Placed& output : placed_[id]) release(output, 0, step);
    schedule_.steps.push_back(std::move(step));
  }

  Step make_step(NodeId id) {
    const Node& node = graph_.node(id);
    const Facts in = graph_.input_facts(id), out = graph_.output_facts(id);
    Step step;
    step.node = &node;
    for (const Outlet input : node.inputs) step.in.push_back(placed(input).slot);
    const bool is_view = node.op->is_view();
    if (is_view) {
      const auto is_constant = [](const Fact& fact) { return bool(fact.value); };
      step.is_alias = step.is_prepared = step.in[0].home == Slot::Home::Arena && out[0].is_fixed() &&
                                         std::all_of(in.begin() + 1, in.end(), is_constant);
    } else if (std::ranges::all_of(in, &Fact::is_fixed) && std::ranges::all_of(out, &Fact::is_fixed)) {
      for (const Fact& fact : out) require_memory_for(fact);
      step.is_prepared = true;
      step.kernel = prepare_kernel(*node.op, in, out, options_);
    }
    for (uint32_t port = 0; port < out.size(); ++port) {
      const Placed* shared = step.is_alias ? &placed(node.inputs[0]) : port == 0 ? overwritable(step) : nullptr;
      step.out.push_back(place({id, port}, !is_view && fits_arena(out[port]), shared));
    }
    return step;
  }

  const Placed* overwritable(const Step& step) const {
    const Fact& result = step.node->outputs[0].fact;
    for (size_t slot = 0; step.kernel && fits_arena(result) && slot < step.in.size(); ++slot) {
      const Placed& input = placed(step.node->inputs[slot]);
      if (input.slot.home == Slot::Home::Arena && buffers_[input.buffer].reads_left == 1 &&
          buffers_[input.buffer].bytes == bytes_of(result) && step.kernel->may_overwrite(slot)) {
        return &input;
      }
    }
    return nullptr;
  }

  Slot place(Outlet outlet, bool in_arena, const Placed* shared) {
    const Fact& fact = graph_.fact(outlet);
    Placed made;
    if (shared) {
      made = {{Slot::Home::Arena, shared->slot.place, &fact}, shared->buffer};
    } else {
      made.buffer = buffers_.size();
      const size_t bytes = buffers_.emplace_back(Buffer{in_arena ? bytes_of(fact) : 0}).bytes;
      made.slot = in_arena ? Slot{Slot::Home::Arena, layout_.take(bytes), &fact}
                           : Slot{Slot::Home::Heap, schedule_.heap_tensors++, &fact};
    }
    buffers_[made.buffer].reads_left += graph_.uses(outlet);
    placed_[outlet.node].push_back(made);
    return made.slot;
  }

  void release(const Placed& tensor, size_t reads, Step& step) {
    if (tensor.slot.home == Slot::Home::Constant) return;
    Buffer& buffer = buffers_[tensor.buffer];
    buffer.reads_left -= reads;
    if (buffer.reads_left > 0) return;
    buffer.reads_left = -1;  // so that an alias does not give it back again
    if (tensor.slot.home == Slot::Home::Arena) {
      layout_.give_back(tensor.slot.place);
    } else {
      step.releases.push_back(tensor.slot.place);
    }
  }

  const Graph& graph_;
  const PlanOptions& options_;
  Schedule& schedule_;
  std::vector<std::vector<Placed>> placed_;
  std::vector<Buffer> buffers_;
  ArenaLayout layout_;
};

}  // namespace

Schedule::Schedule(const Graph& graph, const PlanOptions& options) { Scheduler(graph, options, *this).run(); }

std::unique_ptr<Kernel> prepare_kernel(const Op& op, const Facts& in, const Facts& out, const PlanOptions& options) {
  if (op.is_view() || (options.plain && op.has_eval())) return nullptr;
  return choose_kernel(op, {in, out, *options.weights, options});
}

}  // namespace tract
