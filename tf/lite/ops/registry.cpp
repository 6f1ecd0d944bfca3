#include "tf/lite/ops/registry.h"

#include <algorithm>

#include "tf/lite/file/tensors.h"
#include "tf/lite/ops/operator.h"

namespace tract::lite {

// Each is defined in the file of its name.
void register_arrays(Registry& r);
void register_control(Registry& r);
void register_detection(Registry& r);
void register_elementwise(Registry& r);
void register_layers(Registry& r);
void register_lstm(Registry& r);
void register_maths(Registry& r);
void register_rnn(Registry& r);
void register_state(Registry& r);

void Registry::add(std::string_view name, Importer import, std::string_view limits) {
  entries_[name] = {std::move(import), limits};
}

const Importer* Registry::find(std::string_view name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : &found->second.import;
}

std::vector<SupportedOp> Registry::supported() const {
  std::vector<SupportedOp> ops;
  for (const auto& [name, entry] : entries_) ops.push_back({name, entry.limits});
  std::ranges::sort(ops, {}, &SupportedOp::name);
  return ops;
}

const Registry& registry() {
  // Never destroyed, since freeing it would only slow the exit down.
  static const Registry* const all = [] {
    auto* r = new Registry;
    for (const auto add_family : {register_arrays, register_control, register_detection, register_elementwise,
                                  register_layers, register_lstm, register_maths, register_rnn, register_state}) {
      add_family(*r);
    }
    return r;
  }();
  return *all;
}

Importer as_is(size_t count, OpPtr op) {
  return [count, op = std::move(op)](Operator& node) { return node.add_all(op, node.inputs(count)); };
}

Importer in_floats(Importer import) {
  return [import = std::move(import)](Operator& op) {
    const bool is_quantised = op.is_quantised(0);
    if (is_quantised) op.read_as_reals();
    Outlets outputs = import(op);
    for (size_t port = 0; is_quantised && port < outputs.size(); ++port) {
      if (const std::optional<ops::Quantisation> to = quantisation_of(op.output_tensor(port)))
        outputs[port] = ops::quantize(op, outputs[port], *to, ops::Ties::AwayFromZero);
    }
    return outputs;
  };
}

}  // namespace tract::lite
