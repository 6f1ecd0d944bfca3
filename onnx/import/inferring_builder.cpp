#include "onnx/import/inferring_builder.h"

#include "core/graph/infer.h"
#include "core/ops/array/view.h"

namespace tract::onnx {

Outlets InferringBuilder::add_all(OpPtr op, Outlets inputs) {
  Facts results(op->output_count());
  try {
    results = infer(*op, inputs.size(), [&](size_t i) -> const Fact& { return fact(inputs[i]); });
  } catch (const Error&) {
    // The analysis will report it, with its causes.
  }
  Outlets outputs = target->add_all(std::move(op), std::move(inputs));
  for (size_t port = 0; port < outputs.size(); ++port) assume(outputs[port], std::move(results[port]));
  return outputs;
}

const Fact& InferringBuilder::fact(Outlet outlet) const {
  const auto found = facts_.find(outlet);
  return found == facts_.end() ? unknown_ : found->second;
}

Term InferringBuilder::assume(Outlet outlet, Fact fact) {
  facts_.emplace_hint(facts_.end(), outlet, std::move(fact));
  return {*this, outlet};
}

Term InferringBuilder::adopt(Outlet outlet) {
  if (facts_.contains(outlet)) return {*this, outlet};
  const auto [checked, is_new] = checked_.try_emplace(outlet, outlet);
  if (const Fact& declared = target->fact(outlet); is_new && (declared.type || declared.shape)) {
    const Fact relied_on(declared.type, declared.shape ? std::optional(Dims(*declared.rank())) : std::nullopt);
    checked->second = add(make_op<ops::Ensure>(relied_on), {outlet});
  }
  return {*this, checked->second};
}

Term InferringBuilder::widened(const Term& half) {
  auto found = widened_.find(half);
  if (found == widened_.end()) found = widened_.emplace(half, half.cast(Type::F32)).first;
  return {*this, found->second};
}

Term InferringBuilder::narrowed(const Term& single) {
  const Term half = single.cast(Type::F16);
  widened_.emplace(half, single);
  return half;
}

Body::Body(std::shared_ptr<const Origin> origin) : nodes(graph, std::move(origin)) { builder.target = &nodes; }

Term Body::add_input(std::string_view name, Fact fact) {
  return builder.assume(graph.add_input(std::string(name), {}), std::move(fact));
}

void Body::add_output(Outlet value) { graph.add_output(fmt::format("result_{}", graph.outputs().size()), value); }

Graph Body::finish() {
  graph.compact();
  return std::move(graph);
}

}  // namespace tract::onnx
