#include "tf/graph/control/contexts.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "proto/graph.pb.h"
#include "tf/graph/attrs.h"

namespace tract::tf {
namespace {

Context united(const Context& a, const Context& b) {
  Context both;
  std::ranges::set_union(a, b, std::back_inserter(both));
  return both;
}

Context shared(const Context& a, const Context& b) {
  Context both;
  std::ranges::set_intersection(a, b, std::back_inserter(both));
  return both;
}

}  // namespace

Context with_guard(Context context, Guard guard) {
  const auto place = std::ranges::lower_bound(context, guard);
  if (place == context.end() || *place != guard) context.insert(place, guard);
  return context;
}

FlowOp flow_op_named(std::string_view op) {
  if (op.starts_with("Ref")) op.remove_prefix(3);
  using enum FlowOp;
  static constexpr std::pair<std::string_view, FlowOp> kOps[] = {
      {"Switch", Switch}, {"Merge", Merge}, {"Enter", Enter}, {"Exit", Exit}, {"NextIteration", NextIteration}};
  const auto* found = std::ranges::find(kOps, op, &std::pair<std::string_view, FlowOp>::first);
  return found == std::end(kOps) ? None : found->second;
}

Contexts::Contexts(const GraphIndex& index, const std::vector<bool>& needed, const std::set<TensorId>& fed)
    : index_(index),
      fed_(fed),
      flow_ops_(index.size()),
      passes_predicate_(index.size()),
      contexts_(index.size(), &*distinct_.emplace().first) {
  for (uint32_t node = 0; node < index.size(); ++node) {
    const FlowOp op = flow_op_named(index[node].op);
    const size_t inputs = index[node].inputs.size();
    // A node with the wrong number of inputs is left to its importer, which refuses it.
    if (op == FlowOp::Merge ? inputs > 0 : inputs == (op == FlowOp::Switch ? 2 : 1)) flow_ops_[node] = op;
  }
  if (is_straight()) return;
  const auto is_back_edge = [&](TensorId input) { return flow_ops_[input.node] == FlowOp::NextIteration; };
  for (const uint32_t node : index.order()) {
    if (!needed[node]) continue;
    const std::vector<TensorId>& inputs = index[node].inputs;
    if (flow_ops_[node] == FlowOp::Merge && inputs.size() == 2 && is_back_edge(inputs[0]) != is_back_edge(inputs[1])) {
      flow_ops_[node] = FlowOp::LoopMerge;
    }
    if (flow_ops_[node] == FlowOp::Switch) {
      const TensorId predicate = guard({node, 0}).subject;
      for (TensorId on = inputs[1]; on != predicate; on = index[on.node].inputs[0]) passes_predicate_[on.node] = true;
    }
    Context context = derive(node);
    if (context.size() > 2 * kMaxNesting) fail("'{}' is nested past the limit of {}", index[node].name, kMaxNesting);
    if (!context.empty()) contexts_[node] = &*distinct_.insert(std::move(context)).first;
  }
}

bool Contexts::is_straight() const { return std::ranges::count(flow_ops_, FlowOp::None) == std::ssize(flow_ops_); }

Context Contexts::of_tensor(TensorId tensor) const {
  if (fed_.contains(tensor)) return {};
  const Context& context = of_node(tensor.node);
  return flow_ops_[tensor.node] == FlowOp::Switch ? with_guard(context, guard(tensor)) : context;
}

Guard Contexts::guard(TensorId port) const {
  return {skip_identities(index_[port.node].inputs[1]), port.port == 0 ? Guard::Kind::False : Guard::Kind::True};
}

std::optional<Contexts::Loop> Contexts::loop_of(uint32_t exit) const {
  const TensorId last = skip_identities(index_[exit].inputs[0]);
  if (flow_ops_[last.node] != FlowOp::Switch || last.port != 0) return std::nullopt;
  const auto frame = frames_by_merge_.find(skip_identities(index_[last.node].inputs[0]).node);
  if (frame == frames_by_merge_.end()) return std::nullopt;
  return Loop{frame->second, guard(last).subject, frame->first};
}

TensorId Contexts::skip_identities(TensorId tensor) const {
  while (index_[tensor.node].op == "Identity" && index_[tensor.node].inputs.size() == 1 && !fed_.contains(tensor)) {
    tensor = index_[tensor.node].inputs[0];
  }
  return tensor;
}

// An Enter adds no guard. So what depends only on a loop's constants lies outside it.
Context Contexts::derive(uint32_t node) {
  const GraphIndex::Entry& entry = index_[node];
  std::optional<Context> data;
  for (const TensorId input : entry.inputs) {
    if (flow_ops_[input.node] == FlowOp::NextIteration) continue;
    Context more = of_tensor(input);
    data = !data ? std::move(more) : flow_ops_[node] == FlowOp::Merge ? shared(*data, more) : united(*data, more);
  }
  Context context = data.value_or(Context{});
  for (const uint32_t input : entry.control_inputs) {
    Context awaited = of_node(input);
    // A Merge waits until a control input has run or is dead, and lives either way.
    if (flow_op_named(entry.op) == FlowOp::Merge)
      std::erase_if(awaited, [](const Guard& guard) { return guard.kind != Guard::Kind::InFrame; });
    context = united(context, awaited);
  }
  if (flow_ops_[node] == FlowOp::LoopMerge) return with_guard(context, {{frame_of_merge(node)}, Guard::Kind::InFrame});
  if (const std::optional<Loop> loop = flow_ops_[node] == FlowOp::Exit ? loop_of(node) : std::nullopt) {
    std::erase(context, Guard{{loop->frame}, Guard::Kind::InFrame});
    std::erase(context, Guard{loop->condition, Guard::Kind::False});
  }
  return context;
}

uint32_t Contexts::frame_of_merge(uint32_t node) {
  const std::vector<TensorId>& inputs = index_[node].inputs;
  const GraphIndex::Entry& enter = index_[inputs[flow_ops_[inputs[0].node] == FlowOp::NextIteration].node];
  // Each inlined call has frames of its own.
  const std::string_view call = enter.name.substr(0, enter.name.rfind(enter.def->name()));
  const FileBytes no_file;
  const std::string name = std::string(call) + Attrs(*enter.def, no_file).text("frame_name", "");
  const uint32_t frame = frames_by_name_.emplace(name, uint32_t(variables_.size())).first->second;
  if (frame == variables_.size()) variables_.emplace_back();
  variables_[frame].push_back(node);
  return frames_by_merge_[node] = frame;
}

}  // namespace tract::tf
