// Constants, identities and ops that give nothing. Placeholders become the graph's inputs when it is cut.
#include "core/graph/leaves.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/view.h"
#include "proto/graph.pb.h"
#include "tf/graph/files/tensor_proto.h"
#include "tf/graph/importer.h"
#include "tf/graph/scope.h"

namespace tract::tf {
namespace {

Outlets import_const(Import& node) {
  // A few bytes can declare a huge tensor of one value. As a Fill, it takes memory only if it runs.
  constexpr int64_t kHuge = 1 << 24;
  const pb::AttrValue* value = node.attrs.find("value");
  if (value && value->tensor().tensor_content().empty() && value->tensor().content_size() == 0) {
    Shape shape;
    for (const auto& dim : value->tensor().tensor_shape().dim()) shape.push_back(dim.size());
    if (volume(shape) > kHuge && value->tensor().ByteSizeLong() < 256) {
      pb::TensorProto scalar = value->tensor();
      scalar.clear_tensor_shape();
      try {
        return node.add_all(make_op<ops::Fill>(), {node.ints(shape), node.constant(decode_tensor(scalar, {}))});
      } catch (const Error&) {
        // It lists several values, so it is an ordinary constant.
      }
    }
  }
  return {node.constant(node.attrs.tensor("value"))};
}

Outlets import_optional_input(Import& node) {
  if (!node.scope.keep_optional_inputs) return node.add_all(make_op<ops::Identity>(), node.inputs);
  return node.add_as_is(make_op<ops::OptionalInput>(node.scope.file.placeholder_fact(node.node)));
}

}  // namespace

void register_sources(Registry& r) {
  r.add("Const", 0, import_const);
  r.add("Placeholder", 0, [](Import&) -> Outlets { fail("a function cannot have a Placeholder"); });
  r.add("PlaceholderWithDefault", 1, import_optional_input);
  r.add("NoOp", 0, [](Import&) { return Outlets{}; });

  const OpPtr identity = make_op<ops::Identity>();
  for (const char* op : {"Identity", "StopGradient", "PreventGradient", "Snapshot", "DeepCopy", "GuaranteeConst"}) {
    // Frozen graphs read each weight through one, which is not worth a node.
    r.add(op, 1, [identity](Import& node) {
      return node.producer(node.inputs[0]).as<Const>() ? node.inputs : node.add_all(identity, node.inputs);
    });
  }
  r.add("Print", Registry::kAnyInputs, [identity](Import& node) {
     return node.add_all(identity, {node.input(0)});
   }).limits = "prints nothing";
  r.add("PrintV2", 1, [](Import&) { return Outlets{}; }).limits = "prints nothing";
  r.add("IdentityN", Registry::kAnyInputs, [identity](Import& node) {
    Outlets outputs;
    for (const Outlet input : node.inputs) outputs.push_back(node.add(identity, {input}));
    return outputs;
  });
  r.add("EnsureShape", 1,
        [](Import& node) { return node.add_as_is(make_op<ops::Ensure>(Fact({}, node.attrs.shape("shape")))); });
}

}  // namespace tract::tf
