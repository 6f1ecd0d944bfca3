#include "core/control/loop.h"

#include <algorithm>
#include <numeric>

#include "core/base/text.h"
#include "core/control/branch.h"
#include "core/control/iteration_count.h"
#include "core/control/list.h"
#include "core/control/region_kernel.h"
#include "core/graph/leaves.h"
#include "core/ops/array/view.h"
#include "core/ops/math/binary.h"

namespace tract::ops {
namespace {

class WhileKernel : public RegionKernel {
 public:
  WhileKernel(const While& op, const Preparation& preparation)
      : RegionKernel(op, preparation), carried_(op.layout.carried) {
    const Graph& condition = op.body(While::kCondition);
    const std::vector<NodeId> order = condition.order();
    may_change_ = std::ranges::any_of(order, [&](NodeId id) {
      const Node& node = condition.node(id);
      const auto is_carried = [&](Outlet input) {
        return input_position(condition, input).value_or(carried_) < carried_;
      };
      return node.op->purity() != Purity::Pure || std::ranges::any_of(node.inputs, is_carried) ||
             (!node.outputs.empty() && node.outputs[0].fetches > 0 && is_carried({id, 0}));
    });
  }

  void run(const Call& call) const override {
    const IterationCount count(call.session.max_iterations);
    RunningBody& condition = body(call.state, While::kCondition);
    condition.feed(0, call.in.size(), call.in, 0);
    if (!is_true(condition.run()[0])) return give(call, call.in);
    if (!may_change_) fail("the loop never ends: its condition holds, and reads nothing that an iteration changes");

    RunningBody& step = body(call.state, While::kBody);
    step.feed(0, call.in.size(), call.in, 0);
    while (true) {
      count.add_one();
      const Tensors& next = step.run();
      condition.feed(0, carried_, next, 0);
      if (!is_true(condition.run()[0])) return give(call, next);
      step.feed(0, carried_, next, 0);
    }
  }

 private:
  size_t carried_;
  bool may_change_;
};

std::optional<BinaryFn> function_of(const Node& node) {
  return node.as<Binary>() && node.inputs.size() == 2 ? std::optional(node.as<Binary>()->fn) : std::nullopt;
}

}  // namespace

While::While(std::shared_ptr<const Graph> condition, const std::shared_ptr<const Graph>& body)
    : RegionOp({std::move(condition), body}, {.carried = body->outputs().size()}) {
  if (this->body(kCondition).outputs().size() != 1) fail("its condition should give one result");
}

// The facts of the carried values that hold at every iteration.
Facts While::arguments(const Facts& in) const {
  Facts facts = in;
  for (size_t i = 0; i < layout.carried; ++i) {
    // Numbers nearly always change, so forgetting their values now saves a round. A resource may stay the same.
    if (facts[i].type != Type::Variant) facts[i] = Fact(facts[i].type, facts[i].shape);
  }
  for (bool is_settled = false; !is_settled;) {
    Facts next;
    try {
      next = results(kBody, facts);
    } catch (const Error&) {
      break;  // no iteration gets past this one
    }
    is_settled = true;
    for (size_t i = 0; i < layout.carried; ++i) {
      Fact both = either_value(as_list_like(facts[i], next[i]), as_list_like(next[i], facts[i]));
      is_settled &= both == facts[i];
      facts[i] = std::move(both);
    }
  }
  return facts;
}

void While::rules(Solver& s, Ports in, Ports out) const {
  require_inputs(in);
  const Facts given = in.facts();
  Facts facts = arguments(given);
  results(kCondition, facts);
  try {
    results(kBody, facts);
  } catch (const Error&) {
    const Dim count = iterations(kBody, given);
    const std::optional<bool> enters = count.is_known() ? std::optional(count.integer() != 0) : is_entered(given);
    if (enters.value_or(false)) throw;
    // A run that enters the loop must fail. With a known shape, it could skip this op.
    for (Fact& fact : facts) fact = Fact(fact.type, enters ? fact.shape : std::nullopt);
  }
  for (size_t i = 0; i < layout.carried; ++i) s.equals(out[i], facts[i]);
}

std::unique_ptr<Kernel> While::prepare(const Preparation& preparation) const {
  return std::make_unique<WhileKernel>(*this, preparation);
}

OpPtr While::rebuilt(Bodies bodies, Layout /*layout*/) const {
  return make_op<While>(bodies.at(kCondition), bodies.at(kBody));
}

Dim While::iterations(size_t body, const Facts& in) const {
  std::optional<Dim> least;
  for (const Limit& limit : limits()) least = min(least.value_or(distance(limit, in)), distance(limit, in));
  return max(least.value_or(Dim()), 0) + int64_t(body == kCondition);
}

std::optional<bool> While::is_entered(const Facts& in) const {
  const Tensor holds = results(kCondition, in)[0].value;
  return holds ? std::optional(is_true(holds)) : std::nullopt;
}

bool While::counts_up(size_t carried) const {
  const Graph& step = body(kBody);
  const Node& sum = step.node(skip_identities(step, step.outputs()[carried].outlet));
  if (function_of(sum) != BinaryFn::Add) return false;
  const auto adds_one = [&](Outlet counter, Outlet one) {
    const Fact& fact = step.fact(skip_identities(step, one));
    return input_position(step, counter) == carried && fact.rank() == 0 && fact.integer() == 1 &&
           (fact.type == Type::I32 || fact.type == Type::I64);
  };
  return adds_one(sum.inputs[0], sum.inputs[1]) || adds_one(sum.inputs[1], sum.inputs[0]);
}

std::vector<While::Limit> While::limits() const {
  const Graph& condition = body(kCondition);
  std::vector<Limit> limits;
  std::vector<bool> is_seen(condition.size());
  for (Outlets pending = {condition.outputs()[0].outlet}; !pending.empty();) {
    const Outlet term = skip_identities(condition, pending.back());
    pending.pop_back();
    if (is_seen[term.node]) continue;
    is_seen[term.node] = true;
    const Node& node = condition.node(term);
    const std::optional<BinaryFn> fn = function_of(node);
    if (fn == BinaryFn::LogicalAnd) {
      pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
      continue;
    }
    if (fn != BinaryFn::Less && fn != BinaryFn::Greater) return {};
    const size_t counter = input_position(condition, node.inputs[fn == BinaryFn::Greater]).value_or(layout.carried);
    const Outlet bound = skip_identities(condition, node.inputs[fn == BinaryFn::Less]);
    const bool is_invariant = condition.node(bound).as<Const>() || condition.node(bound).as<SymbolicConst>() ||
                              input_position(condition, bound) >= layout.carried;
    if (counter >= layout.carried || !is_invariant || !counts_up(counter)) return {};
    limits.push_back({counter, bound});
  }
  return limits;
}

Dim While::distance(const Limit& limit, const Facts& in) const {
  const std::optional<size_t> position = input_position(body(kCondition), limit.bound);
  return scalar_of(position ? in[*position] : body(kCondition).fact(limit.bound)) - scalar_of(in[limit.counter]);
}

Outlets add_loop(Builder& b, Graph condition, Graph body, const Outlets& inputs) {
  const size_t count = body.outputs().size();
  if (condition.inputs().size() != inputs.size() || body.inputs().size() != inputs.size() || count > inputs.size()) {
    fail("it has {}, which do not match its condition and its body", counted(int64_t(inputs.size()), "input"));
  }
  std::vector<size_t> order(inputs.size());
  std::iota(order.begin(), order.end(), 0);
  const auto varies = [&](size_t i) { return i < count && input_position(body, body.outputs()[i].outlet) != i; };
  const size_t carried = std::stable_partition(order.begin(), order.end(), varies) - order.begin();
  const auto reordered = [&](const auto& items, size_t taken) {
    std::remove_cvref_t<decltype(items)> result;
    for (size_t i = 0; i < taken; ++i) result.push_back(items[order[i]]);
    return result;
  };
  body.set_outputs(reordered(body.outputs(), carried));
  for (Graph* graph : {&condition, &body}) {
    graph->set_inputs(reordered(graph->inputs(), inputs.size()));
    graph->compact();
  }
  const Outlets last = b.add_all(make_op<While>(std::make_shared<const Graph>(std::move(condition)),
                                                std::make_shared<const Graph>(std::move(body))),
                                 reordered(inputs, inputs.size()));
  Outlets outputs(count);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (order[i] < count) outputs[order[i]] = i < carried ? last[i] : b.add(make_op<Identity>(), {inputs[order[i]]});
  }
  return outputs;
}

}  // namespace tract::ops
