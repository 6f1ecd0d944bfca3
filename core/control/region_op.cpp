#include "core/control/region_op.h"

#include <algorithm>
#include <deque>
#include <exception>
#include <mutex>

#include "core/base/text.h"
#include "core/graph/analysis.h"
#include "core/graph/bodies.h"
#include "core/graph/infer.h"
#include "core/graph/leaves.h"
#include "core/ops/array/view.h"

namespace tract::ops {
namespace {

// Counts the nodes that are solved for one outermost body. A shared body that gets other facts on each way to it would
// otherwise take exponential time.
class SolvingBudget {
 public:
  SolvingBudget() {
    if (depth_++ == 0) spent_ = 0;
  }
  SolvingBudget(const SolvingBudget&) = delete;
  ~SolvingBudget() { --depth_; }

  static void spend(size_t nodes) {
    spent_ += nodes;
    if (spent_ > kMaxNodes) fail("its branches and loops take too long to analyse: the limit is {} nodes", kMaxNodes);
  }

 private:
  static constexpr size_t kMaxNodes = 2'000'000;
  static inline thread_local int depth_ = 0;
  static inline thread_local size_t spent_ = 0;
};

}  // namespace

// Rules run many times on the same facts. Without a memo, the work would double with each level of nesting.
struct RegionOp::Memo {
  static constexpr size_t kEntriesPerBody = 8;
  struct Entry {
    Facts arguments, results;
    std::exception_ptr fault;
  };
  std::mutex mutex;
  std::vector<std::deque<Entry>> by_body;
  /// The last multiply-adds that were counted, and for which inputs.
  std::optional<std::pair<Facts, Dim>> cost;
};

RegionOp::RegionOp(Bodies bodies, Layout layout)
    : layout(layout), bodies_(std::move(bodies)), memo_(std::make_unique<Memo>()) {
  memo_->by_body.resize(bodies_.size());
  for (const auto& body : bodies_) {
    if (body->inputs().size() != bodies_[0]->inputs().size()) fail("its bodies take different numbers of inputs");
    if (body->inputs().size() < layout.carried + layout.scanned) fail("its body takes too few inputs");
    for (const NodeId id : body->order()) purity_ = std::max(purity_, body->node(id).op->purity());
  }
}

RegionOp::~RegionOp() = default;

Dim RegionOp::multiply_adds(const Facts& in, const Facts& /*out*/) const {
  if (const std::lock_guard lock(memo_->mutex); memo_->cost && memo_->cost->first == in) return memo_->cost->second;
  const SolvingBudget budget;
  Dim total = 0;
  for (size_t index = 0; index < bodies_.size(); ++index) {
    SolvingBudget::spend(body(index).size());
    const Graph solved = solved_body(index, in);
    Dim once = 0;
    for (const NodeId id : solved.order()) {
      once = once + solved.node(id).op->multiply_adds(solved.input_facts(id), solved.output_facts(id));
    }
    const Dim runs = iterations(index, in);
    if (once.integer() == 0 || runs.integer() == 0) continue;
    total = layout.selectors > 0 ? max(total, once) : total + once * runs;  // only one branch runs
  }
  const std::lock_guard lock(memo_->mutex);
  memo_->cost.emplace(in, total);
  return total;
}

Tensors RegionOp::parameters() const {
  Tensors all;
  for (const auto& body : nested_bodies(*this)) {
    for (const NodeId id : body->order()) {
      const Op& op = *body->node(id).op;
      if (!as_region_op(op)) std::ranges::move(op.parameters(), std::back_inserter(all));
    }
  }
  return all;
}

Facts RegionOp::arguments(const Facts& in) const { return {in.begin() + ptrdiff_t(layout.selectors), in.end()}; }

Graph RegionOp::solved_body(size_t index, const Facts& in) const {
  Graph solved = body(index);
  reinfer_tolerantly(solved, arguments(in));
  return solved;
}

Facts RegionOp::results(size_t body, const Facts& arguments) const {
  const std::lock_guard lock(memo_->mutex);
  std::deque<Memo::Entry>& entries = memo_->by_body[body];
  auto entry = std::ranges::find(entries, arguments, &Memo::Entry::arguments);
  if (entry == entries.end()) {
    Memo::Entry fresh{arguments};
    try {
      const SolvingBudget budget;
      SolvingBudget::spend(bodies_[body]->size());
      Graph solved = *bodies_[body];
      reinfer(solved, arguments);
      SolvingBudget::spend(0);  // an inner branch may have taken the refusal for a conflict of its own
      for (const NamedOutlet& output : solved.outputs()) fresh.results.push_back(solved.fact(output.outlet));
    } catch (const Error&) {
      fresh.fault = std::current_exception();
    }
    if (entries.size() == Memo::kEntriesPerBody) entries.pop_front();
    entry = entries.insert(entries.end(), std::move(fresh));
  }
  if (entry->fault) std::rethrow_exception(entry->fault);
  return entry->results;
}

void RegionOp::require_inputs(Ports in) const {
  const size_t count = layout.selectors + body(0).inputs().size();
  if (in.size() != count) fail("it has {} and takes {}", counted(int64_t(in.size()), "input"), count);
}

void reinfer_tolerantly(Graph& graph, const Facts& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) graph.mutable_fact(graph.inputs()[i].outlet) = inputs[i];
  for (const NodeId id : graph.order()) {
    const Node& node = graph.node(id);
    if (node.as<Source>() || node.as<Opaque>() || (node.as<Const>() && node.outputs[0].fact.value)) continue;
    Facts facts;
    try {
      facts = infer(*node.op, graph.input_facts(id));
    } catch (const Error&) {
      facts.resize(node.outputs.size());
    }
    for (uint32_t port = 0; port < facts.size(); ++port) graph.mutable_fact({id, port}) = std::move(facts[port]);
  }
}

Outlet skip_identities(const Graph& graph, Outlet outlet) {
  while (graph.node(outlet).as<Identity>()) outlet = graph.node(outlet).inputs[0];
  return outlet;
}

std::optional<size_t> input_position(const Graph& graph, Outlet outlet) {
  outlet = skip_identities(graph, outlet);
  if (!graph.node(outlet).as<Source>()) return std::nullopt;
  // Inputs come first in a compact graph.
  if (outlet.node < graph.inputs().size() && graph.inputs()[outlet.node].outlet == outlet) return outlet.node;
  return std::ranges::find(graph.inputs(), outlet, &NamedOutlet::outlet) - graph.inputs().begin();
}

}  // namespace tract::ops
