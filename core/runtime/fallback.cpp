#include "core/runtime/fallback.h"

#include <algorithm>

#include "core/graph/bodies.h"
#include "core/ops/array/view.h"

namespace tract {
namespace {

void add_symbolic(Dims& sizes, const std::optional<Dims>& dims) {
  if (!dims) return;
  for (const Dim& dim : *dims) {
    if (dim.is_symbolic() && !dim.is_at_least(1) && !std::ranges::count(sizes, dim)) sizes.push_back(dim);
  }
}

// Whether the -1 is the same number for all sizes: there is none, or one dim that may be 0 stands on both sides.
bool holds_for_zeros(Dims from, Dims to) {
  if (std::erase(to, Dim(-1)) == 0) return true;
  const auto is_positive = [](const Dim& dim) { return dim.is_at_least(1); };
  std::erase_if(from, is_positive);
  std::erase_if(to, is_positive);
  return to.empty() || (to.size() == 1 && same_sizes(from, to));
}

bool has_reshape_in_bodies(const Op& op) {
  return std::ranges::any_of(nested_bodies(op), [](const auto& body) {
    return std::ranges::any_of(body->order(), [&](NodeId id) { return body->node(id).template as<ops::Reshape>(); });
  });
}

}  // namespace

std::shared_ptr<const Fallback> Fallback::of(const Graph& analysed) {
  Dims input_sizes;
  for (const NamedOutlet& input : analysed.inputs()) add_symbolic(input_sizes, analysed.fact(input.outlet).shape);
  if (input_sizes.empty()) return nullptr;

  Dims sizes, lost_elements;
  for (NodeId id = 0; id < analysed.size(); ++id) {
    const Node& node = analysed.node(id);
    if (node.op && node.op->is_view()) {
      const Dim lost = node.outputs[0].fact.size() - analysed.fact(node.inputs[0]).size();
      if (lost.is_symbolic() && !std::ranges::count(lost_elements, lost)) lost_elements.push_back(lost);
    }
    if (node.as<ops::Reshape>()) {
      const Fact& x = analysed.fact(node.inputs[0]);
      const std::optional<Dims> target = analysed.fact(node.inputs[1]).dims();
      if (x.shape && target && holds_for_zeros(*x.shape, *target)) continue;
      add_symbolic(sizes, target);
      if (x.has_known_dims() && target && std::ranges::all_of(*target, &Dim::is_known)) continue;
    } else if (!node.op || !has_reshape_in_bodies(*node.op)) {
      continue;
    }
    // Rewrites may yet settle these shapes, in terms of what comes in.
    add_symbolic(sizes, input_sizes);
    for (const Outlet input : node.inputs) add_symbolic(sizes, analysed.fact(input).shape);
  }
  if (sizes.empty() && lost_elements.empty()) return nullptr;
  return std::make_shared<const Fallback>(Fallback{analysed, std::move(sizes), std::move(lost_elements)});
}

bool Fallback::is_needed(const Bindings& bindings) const {
  return std::ranges::any_of(sizes, [&](const Dim& size) { return size.bind(bindings).integer() == 0; }) ||
         std::ranges::any_of(lost_elements,
                             [&](const Dim& lost) { return lost.bind(bindings).integer().value_or(0) != 0; });
}

}  // namespace tract
