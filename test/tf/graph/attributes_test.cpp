// Ops with equal names and attributes are merged, so they must compute the same. This tries that on the ops of the
// recorded calls, where a setting that an op forgets to declare shows as soon as two calls differ in it.
#include <limits>
#include <map>

#include "core/base/text.h"
#include "core/graph/infer.h"
#include "core/graph/leaves.h"
#include "core/ops/define.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/matmul.h"
#include "test/support/catch.h"
#include "test/support/program.h"
#include "test/support/tensors.h"
#include "tf/graph/graph_index.h"
#include "tf/graph/importer.h"
#include "tract/execution.h"
#include "tract/format.h"

using namespace tract;
using namespace tract::test;

namespace {

/// An op, the inputs that it had, and what came of them.
struct Use {
  Use(std::string node, OpPtr op, Tensors inputs)
      : node(std::move(node)), op(std::move(op)), inputs(std::move(inputs)), outputs(outputs_of(*this->op)) {}

  /// Nothing if the op refuses the inputs.
  std::optional<Tensors> outputs_of(const Op& other) const {
    try {
      return evaluate(other, inputs);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  std::string node;
  OpPtr op;
  Tensors inputs;
  std::optional<Tensors> outputs;
};

void add_uses(const std::shared_ptr<const ModelFile>& record, int call, std::vector<Use>& uses) {
  const Graph graph = Model(record, {.outputs = {fmt::format("{}/got0", call)}}).graph;
  std::map<Outlet, Tensor> values;
  for (const NamedOutlet& input : graph.inputs()) {
    const std::string holder = input.name.ends_with("/fed") ? fmt::format("{}/in0", call) : input.name;
    const FileNode& node = record->nodes()[record->find(holder)->node];
    values[input.outlet] = tf::Attrs(tf::definition_of(node), record->bytes).tensor("value");
  }
  for (const NodeId id : graph.order()) {
    const Node& node = graph.node(id);
    const auto is_known = [&](Outlet input) { return values.contains(input); };
    if (node.as<Source>() || node.op->purity() != Purity::Pure || !node.op->has_eval() ||
        !std::ranges::all_of(node.inputs, is_known))
      continue;
    Tensors inputs;
    for (const Outlet input : node.inputs) inputs.push_back(values[input]);
    const Use use(node.name, node.op, inputs);
    for (uint32_t port = 0; use.outputs && port < use.outputs->size(); ++port)
      values[{id, port}] = (*use.outputs)[port];
    if (!inputs.empty()) uses.push_back(use);
  }
}

// Handles, such as tables, are equal only to themselves.
bool same_values(const Tensor& a, const Tensor& b) { return a.type() == Type::Variant || a == b; }

// Each use is tried with the op of the first use that it would be merged with, and the reverse.
std::string unlike_ops_that_look_equal(const std::vector<Use>& uses) {
  const auto agree = [](const Use& use, const Use& other) {
    const std::optional<Tensors> got = use.outputs_of(*other.op);
    return got && use.outputs ? std::ranges::equal(*got, *use.outputs, same_values) : !got && !use.outputs;
  };
  std::map<std::string, std::vector<const Use*>> firsts;
  std::vector<std::string> found;
  for (const Use& use : uses) {
    std::vector<const Use*>& named = firsts[use.op->name()];
    const auto first = std::ranges::find_if(named, [&](const Use* other) {
      const Op &a = *use.op, &b = *other->op;
      return typeid(a) == typeid(b) && a.output_count() == b.output_count() && a.attributes() == b.attributes() &&
             use.inputs.size() == other->inputs.size();
    });
    if (first == named.end()) {
      named.push_back(&use);
    } else if (!agree(use, **first) || !agree(**first, use)) {
      found.push_back(fmt::format("{} at {} and {}", use.op->name(), (*first)->node, use.node));
    }
  }
  return join(found, "\n");
}

}  // namespace

TEST_CASE("ops with equal attributes compute the same") {
  const auto record = open_model_file(source_path("test/data/op_answers.pb"));
  std::vector<Use> uses;
  for (int call = 0; record->find(fmt::format("{}/got0", call)); ++call) {
    try {
      add_uses(record, call, uses);
    } catch (const Error&) {
      CHECK(record->find(fmt::format("{}/refused", call)));
    }
  }
  CHECK(uses.size() > 1000);
  CHECK(unlike_ops_that_look_equal(uses) == "");
}

TEST_CASE("a forgotten attribute is found") {
  const auto filled = [](float value, const Attributes& attributes) {
    const auto rules = [](Solver& s, Ports in, Ports out) { s.alike(out[0], in[0]); };
    const auto eval = [=](const Tensors& /*in*/, Tensors& out) { out[0] = Tensor::scalar(value); };
    return Use("y", ops::define({.name = "Filled", .attributes = attributes, .rules = rules, .eval = eval}),
               {Tensor::scalar(0.f)});
  };
  CHECK(unlike_ops_that_look_equal({filled(1, {}), filled(2, {})}) == "Filled at y and y");
  CHECK(unlike_ops_that_look_equal({filled(1, {{"value", 1.f}}), filled(2, {{"value", 2.f}})}) == "");
}

TEST_CASE("ops that check more than their like are not equal to them") {
  CHECK(ops::MatMul(false, false, true).attributes() != ops::MatMul().attributes());
  CHECK(ops::Binary(ops::BinaryFn::Add, ops::Operands::Bias).attributes() !=
        ops::Binary(ops::BinaryFn::Add).attributes());
  CHECK(visible(ops::MatMul(false, false, true).attributes()).empty());
}

TEST_CASE("attribute values are compared by type and bit for bit") {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  CHECK(AttributeValue(kNan) == AttributeValue(kNan));
  CHECK(AttributeValue(0.f) != AttributeValue(-0.f));
  CHECK(AttributeValue(1) == AttributeValue(size_t{1}));
  CHECK(AttributeValue(1) != AttributeValue("1"));
  CHECK(AttributeValue(1) != AttributeValue(Ints{1}));
  CHECK(AttributeValue(std::vector<std::string>{"a,b"}) != AttributeValue(std::vector<std::string>{"a", "b"}));
  CHECK(AttributeValue(Ints{1, -2}).text() == "[1,-2]");
  CHECK(AttributeValue(0.1f).text() == "0.1");
  CHECK(AttributeValue(Type::F32).text() == "f32");
  CHECK(AttributeValue(true).text() == "true");
}
