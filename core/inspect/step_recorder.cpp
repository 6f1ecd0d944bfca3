#include "core/inspect/step_recorder.h"

#include <algorithm>
#include <cmath>

#include "core/graph/graph.h"
#include "core/model/cut.h"
#include "core/model/runnable.h"

namespace tract {

void StepRecorder::before(const Node& /*node*/) { ++depth_; }

void StepRecorder::after(const Node& node, const Tensors& in, const Tensors& out) {
  const bool is_nested = --depth_ > 0;
  if (is_partial_result(node, in)) return;
  for (size_t port = 0; port < out.size(); ++port) {
    const Tensor& value = out[port];
    const std::vector<std::string>& labels = node.outputs[port].labels;
    const std::string name = prefix + (labels.empty() ? node.name : labels.front());
    if (checks_floats && first_non_finite.empty() && is_float(value.type())) {
      const std::vector<double> all = value.doubles();
      const auto bad = std::ranges::find_if(all, [](double x) { return !std::isfinite(x); });
      if (bad != all.end())
        first_non_finite =
            fmt::format("'{}' ({}) gives {} at element {}", name, node.op->name(), *bad, bad - all.begin());
    }
    if (is_nested) continue;
    if (lists_steps) steps.push_back({name, node.op->name(), Fact::like(value), values_text(value, 4)});
    if (!keeps_tensors || labels.empty() || value.type() == Type::Variant) continue;
    const Tensor copy = value.owned();
    for (const std::string& label : labels) {
      if (!is_body_label(label)) tensors.push_back({prefix + label, copy});
    }
  }
}

}  // namespace tract
