#include "core/runtime/schedule.h"

#include <algorithm>

#include "core/graph/leaves.h"
#include "core/ops/state/variable.h"

namespace tract {
namespace {

class Scheduler {
 public:
  Scheduler(const Graph& graph, OpenFacts* open_facts, size_t carried, Schedule& schedule)
      : graph_(graph), open_facts_(open_facts), carried_(carried), schedule_(schedule), slots_(graph.size()) {}

  void run() {
    for (NodeId id = 0; id < graph_.size(); ++id) add(id);
    for (const NamedOutlet& named : graph_.inputs()) schedule_.inputs.push_back(slot_of(named.outlet));
    for (const NamedOutlet& named : graph_.outputs()) schedule_.outputs.push_back(slot_of(named.outlet));
    schedule_.buffers = buffer_reads_.size();
    schedule_.heap_tensors = heap_reads_.size();
  }

 private:
  using enum Slot::Home;

  const Slot& slot_of(Outlet outlet) const { return slots_[outlet.node][outlet.port]; }
  size_t& reads_left(const Slot& slot) { return (slot.home == Arena ? buffer_reads_ : heap_reads_)[slot.place]; }
  int open_index(const Fact& fact) { return open_facts_ ? open_facts_->add(fact) : OpenFacts::kClosed; }

  /// Whether a plan knows its type and its shape.
  bool is_settled(const Fact& fact) const { return open_facts_ ? fact.type && fact.has_known_dims() : fact.is_fixed(); }
  bool fits_arena(const Fact& fact) const { return is_settled(fact) && is_plain(*fact.type); }

  bool is_constant(const Node& node) const {
    const auto has_value = [](const Output& output) { return bool(output.fact.value); };
    return (open_facts_ && node.as<SymbolicConst>()) ||
           (node.op->purity() == Purity::Pure && std::ranges::all_of(node.outputs, has_value));
  }

  void add(NodeId id) {
    const Node& node = graph_.node(id);
    if (node.as<Source>() && !is_constant(node)) {
      ++reads_left(place({id, 0}, fits_arena(graph_.fact({id, 0})), nullptr));  // it keeps its value for the next run
      return;
    }
    const bool is_known = is_constant(node);
    Step step = is_known ? Step() : make_step(id);
    for (const Outlet input : node.inputs) release(slot_of(input), 1, step);
    if (is_known) {
      for (const Output& output : node.outputs)
        slots_[id].push_back({Constant, 0, &output.fact, open_index(output.fact)});
      return;
    }
    for (const Slot& output : slots_[id]) release(output, 0, step);
    if (open_facts_ && step.is_prepared && !step.is_alias && shows_all_settings(step)) {
      const auto [first, is_new] =
          by_signature_.try_emplace(open_facts_->signature(graph_, node), schedule_.steps.size());
      if (!is_new) step.prepared_like = first->second;
    }
    schedule_.steps.push_back(std::move(step));
  }

  static bool shows_all_settings(const Step& step) {
    const Op& op = *step.node->op;
    const auto is_shown = [](const Slot& slot) { return !slot.fact->value || may_decide_shapes(slot.fact->value); };
    return op.purity() == Purity::Pure && op.bodies().empty() && (op.has_eval() || step.needs_binding) &&
           std::ranges::all_of(step.in, is_shown);
  }

  Step make_step(NodeId id) {
    const Node& node = graph_.node(id);
    Step step{&node};
    step.needs_binding = open_facts_ && (!node.op->bodies().empty() || node.op->bind({}));
    for (const Outlet input : node.inputs) step.in.push_back(slot_of(input));
    const auto has_settled_fact = [&](const Slot& slot) { return is_settled(*slot.fact); };
    const bool is_view = node.op->is_view();
    if (is_view) {
      const auto is_known = [](const Slot& slot) { return slot.home == Constant || slot.fact->value; };
      step.is_alias = step.in[0].home == Arena && is_settled(node.outputs[0].fact) &&
                      std::all_of(step.in.begin() + 1, step.in.end(), is_known);
    }
    step.updates_carried = node.op->updates_first_input() && is_last_read_of_carried(step.in[0]);
    for (uint32_t port = 0; port < node.outputs.size(); ++port) {
      const Fact& fact = node.outputs[port].fact;
      const bool in_arena =
          !is_view && fits_arena(fact) && !(node.as<ops::ReadVariable>() && ops::is_read_in_place(fact));
      step.out.push_back(place({id, port}, in_arena, step.is_alias ? &step.in[0] : nullptr));
    }
    step.is_prepared =
        is_view ? step.is_alias
                : std::ranges::all_of(step.in, has_settled_fact) && std::ranges::all_of(step.out, has_settled_fact);
    return step;
  }

  bool is_last_read_of_carried(const Slot& slot) {
    const auto holds_it = [&](const NamedOutlet& input) {
      return slot_of(input.outlet).home == Arena && slot_of(input.outlet).place == slot.place;
    };
    // An input has one more read than the graph gives it.
    return slot.home == Arena && reads_left(slot) == 2 &&
           std::ranges::any_of(std::span(graph_.inputs()).first(carried_), holds_it);
  }

  Slot place(Outlet outlet, bool in_arena, const Slot* shared) {
    const Fact& fact = graph_.fact(outlet);
    Slot slot{shared || in_arena ? Arena : Heap, shared ? shared->place : 0, &fact, open_index(fact)};
    if (!shared) {
      std::vector<size_t>& reads = in_arena ? buffer_reads_ : heap_reads_;
      slot.place = reads.size();
      reads.push_back(0);
    }
    reads_left(slot) += graph_.uses(outlet);
    return slots_[outlet.node].emplace_back(slot);
  }

  void release(const Slot& slot, size_t reads, Step& step) {
    if (slot.home == Constant || (reads_left(slot) -= reads) > 0) return;
    reads_left(slot) = -1;  // so that an alias does not give it back again
    (slot.home == Arena ? step.vacated : step.releases).push_back(slot.place);
  }

  const Graph& graph_;
  OpenFacts* open_facts_;
  size_t carried_;
  Schedule& schedule_;
  std::vector<std::vector<Slot>> slots_;
  std::vector<size_t> buffer_reads_, heap_reads_;
  std::map<std::string, size_t> by_signature_;
};

}  // namespace

Schedule::Schedule(const Graph& graph, OpenFacts* open_facts, size_t carried) {
  Scheduler(graph, open_facts, carried, *this).run();
}

}  // namespace tract
