#include "core/control/branch.h"
#include "core/control/list_ops.h"
#include "core/control/loop.h"
#include "core/control/scan.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"

namespace tract::onnx {
namespace {

using enum BinaryFn;

Terms followed_by(Terms first, const Terms& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::shared_ptr<const Graph> shared(Body& body) { return std::make_shared<const Graph>(body.finish()); }

Terms import_if(Import& node) {
  Bodies branches;
  for (const char* attribute : {"then_branch", "else_branch"}) {
    Body body(node.origin);
    for (const Term& result : node.import_body(attribute, body, {})) body.add_output(result);
    branches.push_back(shared(body));
  }
  return node.add_all(make_op<ops::Branch>(ops::Branch::Kind::If, branches),
                      followed_by({node.input(0).scalar()}, node.captured()));
}

// The While carries (iteration, whether to go on, the loop's values..., a list for each scan output...). After those
// come the captured tensors and the trip count.
Terms import_loop(Import& node) {
  const std::optional<Term> trips = node.optional_input(0), condition = node.optional_input(1);
  Terms inputs =
      followed_by({node.constant(Type::I64, 0), condition ? condition->scalar() : node.constant(Type::Bool, 1)},
                  node.inputs_from(2));
  Body body(node.origin);
  Terms arguments = {body.add_input("iteration", Fact(Type::I64, Dims())),
                     body.add_input("goes_on", Fact(Type::Bool, Dims()))};
  for (const Term& value : node.inputs_from(2))
    arguments.push_back(body.add_input("value", Fact(value.fact().type, {})));
  const size_t values = arguments.size() - 2;
  if (node.is_named.size() < values) fail("it has fewer outputs than values to carry");
  Terms lists;
  while (values + lists.size() < node.is_named.size()) lists.push_back(body.add_input("frames", {}));
  const Terms results = node.import_body("body", body, arguments);
  if (results.size() != node.is_named.size() + 1)
    fail("its body gives {} results for {} outputs", results.size(), node.is_named.size());
  body.add_output(arguments[0] + 1);
  // With no condition to start from, the standard ignores the body's. ONNX Runtime heeds it, and so does this.
  body.add_output(results[0].scalar());
  for (size_t i = 0; i < values; ++i) body.add_output(results[i + 1]);
  const Term any = node.constant(Type::I32, -1);
  for (size_t i = 0; i < lists.size(); ++i) {
    const Term frame = results[1 + values + i];
    body.add_output(lists[i].then(make_op<ops::ListOp>(ops::ListFn::Push), {frame}));
    inputs.push_back(node.add(make_op<ops::ListOp>(ops::ListFn::Bounded, frame.fact().type), {any, any}));
  }
  body.add_input("trips", {});
  inputs = followed_by(inputs, node.captured());
  inputs.push_back(trips ? trips->scalar() : node.constant(Type::I64, INT64_MAX));

  Body test(node.origin);
  Terms seen;
  for (const NamedOutlet& input : body.graph.inputs()) seen.push_back(test.add_input(input.name, {}));
  test.add_output(seen[0].apply(Less, seen.back()).apply(LogicalAnd, seen[1]));
  const Outlets last = ops::add_loop(node.builder, test.finish(), body.finish(), {inputs.begin(), inputs.end()});
  Terms outputs;
  for (size_t port = 0; port < node.is_named.size(); ++port) {
    const Term value(node.builder, last[port + 2]);
    const OpPtr stacking = make_op<ops::ListOp>(ops::ListFn::Stack, results[port + 1].fact().type);
    outputs.push_back(port < values ? value : value.then(stacking, {any}));
  }
  return outputs;
}

// What holds of a carried value at every step, or of each frame of a scanned one.
Fact step_fact(const Term& whole, bool is_scanned) {
  Fact fact(whole.fact().type, whole.fact().shape);
  if (is_scanned && fact.rank() > 0) fact.shape->erase(fact.shape->begin());
  return fact;
}

Terms import_scan(Import& node) {
  if (node.opset < 9) fail("tract does not support the Scan of opset 8, which has a batch axis");
  Terms inputs = node.inputs_from(0);
  const int64_t scanned = node.attrs.integer("num_scan_inputs");
  if (scanned < 1 || scanned > std::ssize(inputs)) fail("its attribute 'num_scan_inputs' is {}", scanned);
  const size_t carried = inputs.size() - scanned;
  const auto setting = [&](std::string_view name, size_t position) {
    const Ints values = node.attrs.ints(name);
    return position - carried < values.size() ? values[position - carried] : 0;
  };
  node.attrs.ignore({"scan_output_axes", "scan_output_directions"});  // there may be no such outputs
  Body body(node.origin);
  Terms arguments;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (i >= carried) inputs[i] = inputs[i].move_axis(setting("scan_input_axes", i), 0);
    if (i >= carried && setting("scan_input_directions", i) != 0) inputs[i] = inputs[i].reverse(0);
    arguments.push_back(body.add_input(i < carried ? "state" : "frame", step_fact(inputs[i], i >= carried)));
  }
  for (const Term& result : node.import_body("body", body, arguments)) body.add_output(result);
  Terms outputs =
      node.add_all(make_op<ops::Scan>(shared(body), carried, scanned), followed_by(inputs, node.captured()));
  for (size_t i = carried; i < outputs.size(); ++i) {
    if (setting("scan_output_directions", i) != 0) outputs[i] = outputs[i].reverse(0);
    outputs[i] = outputs[i].move_axis(0, setting("scan_output_axes", i));
  }
  return outputs;
}

}  // namespace

void register_control(Registry& r) {
  r.add("If", import_if).changes_type();
  r.add("Loop", import_loop).changes_type();
  r.add("Scan", import_scan).changes_type().limited_to("from opset 9");
  // No op that tract runs makes an optional, so the input is a tensor or is left out.
  r.add("OptionalHasElement",
        [](Import& node) { return Terms{node.constant(Type::Bool, node.optional_input(0).has_value())}; })
      .changes_type()
      .limited_to("on tensors");
  r.add("OptionalGetElement", [](Import& node) { return Terms{node.input(0)}; }).limited_to("on tensors");
}

}  // namespace tract::onnx
