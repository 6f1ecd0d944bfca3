#include "app/cli/run/step_watcher.h"

#include <algorithm>
#include <cmath>

#include "tract/execution.h"
#include "tract/tract.h"

namespace tract::app {

void StepWatcher::declare(Flags& flags) {
  flags.add("--steps", shows_, "Show the result of every step; with --pass type, of every node of the file");
  flags.add("--save-steps", "FILE", path_, "Write those results to an .npz, under the model's tensor names");
  flags.add("--assert-sane-floats", checks_floats_, "Fail at the first step that gives a NaN or an infinity");
}

void StepWatcher::before(const Node& /*node*/) { ++depth_; }

void StepWatcher::after(const Node& node, const Tensors& in, const Tensors& out) {
  const bool is_nested = --depth_ > 0;
  if (const auto* layer = node.as<ops::FusedLayer>(); layer && layer->is_unfinished(Fact::like(in.back()))) return;
  for (size_t port = 0; port < out.size(); ++port) {
    const Tensor& value = out[port];
    const std::vector<std::string>& labels = node.outputs[port].labels;
    const std::string name = prefix_ + (labels.empty() ? node.name : labels.front());
    if (checks_floats_ && first_insane_.empty() && is_float(value.type())) {
      const std::vector<double> all = value.doubles();
      const auto bad = std::ranges::find_if(all, [](double x) { return !std::isfinite(x); });
      if (bad != all.end())
        first_insane_ = fmt::format("'{}' ({}) gives {} at element {}", name, node.op->name(), *bad, bad - all.begin());
    }
    if (is_nested) continue;
    if (shows_) steps_.push_back({name, node.op->name(), Fact::like(value), values_text(value, 4)});
    if (!path_ || labels.empty() || value.type() == Type::Variant) continue;
    const Tensor copy = value.owned();
    for (const std::string& label : labels) saved_.push_back({prefix_ + label, copy});
  }
}

void StepWatcher::finish(RunReport& report) {
  if (path_) write_npz(*path_, saved_);
  if (!first_insane_.empty()) report.failures.push_back(first_insane_);
  report.steps = std::move(steps_);
}

}  // namespace tract::app
