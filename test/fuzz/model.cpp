// Load, analyse, optimise, export, pulse and run. Most mutations change a graph by its structure.
#include "core/graph/analysis.h"
#include "core/model/execution.h"
#include "core/model/pulsing.h"
#include "core/model/stages.h"
#include "core/passes/expose_state.h"
#include "core/pulse/stream.h"
#include "core/runtime/runner.h"
#include "test/fuzz/graph_mutator.h"
#include "test/support/tensors.h"
#include "tf/graph/export/export_model.h"
#include "tract/format.h"
#include "tract/tract.h"

using namespace tract;

namespace {

const Pipeline& pipeline() {
  static const Pipeline passes = full_pipeline();
  return passes;
}

Model load(std::string bytes) {
  const auto owner = std::make_shared<std::string>(std::move(bytes));
  return Model(open_model_bytes({*owner, owner}, test::fuzz_folder().path("model.pb")));
}

Graph decluttered(Graph graph) {
  analyse_with_symbols(graph);
  run_passes(graph, pipeline().declutter);
  return graph;
}

Tensors inputs_for(const Graph& graph) {
  Tensors inputs;
  for (const NamedOutlet& input : graph.inputs()) {
    const Fact& fact = graph.fact(input.outlet);
    Shape shape;
    for (const Dim& dim : fact.shape.value_or(Dims(2))) shape.push_back(dim.integer().value_or(3));
    const Type type = fact.type.value_or(Type::F32);
    inputs.push_back(is_plain(type) ? test::random_tensor(shape, 1, -2, 4, type) : Tensor(type, shape));
  }
  return inputs;
}

void run_plainly(Model model) {
  analyse_with_symbols(model.graph);
  run_once(model.graph, inputs_for(model.graph), {.plain = true});
}

void run_optimised(Model model) {
  const Graph graph = decluttered(std::move(model.graph));
  run_once(graph, inputs_for(graph), {pipeline().declutter, pipeline().codegen});
}

void export_and_load(Model model) {
  analyse_with_symbols(model.graph);
  Graph graph = decluttered(model.graph);
  if (expose_state(graph)) run_passes(graph, pipeline().declutter);
  load(tf::export_model(model, std::move(graph)).bytes);
}

// Time is the second axis of the first input, or its only one.
void run_in_pulses(Model model) {
  Graph& graph = model.graph;
  const Tensors inputs = inputs_for(graph);
  if (inputs.empty() || inputs[0].rank() == 0) return;
  for (size_t i = 0; i < inputs.size(); ++i) graph.mutable_fact(graph.inputs()[i].outlet) = Fact::like(inputs[i]);
  (*graph.mutable_fact(graph.inputs()[0].outlet).shape)[inputs[0].rank() > 1] = Dim::symbol("S");
  Session session;
  Stream stream(std::make_shared<const StreamPlan>(pulse(decluttered(std::move(graph)), "S", 2),
                                                   PlanOptions{.codegen = pipeline().codegen}),
                session);
  stream.push(inputs);
  stream.thaw(stream.freeze());
  stream.flush();
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  tract::pb::GraphDef graph;
  if (seed % 16 == 0 || !graph.ParseFromArray(data, int(size))) return LLVMFuzzerMutate(data, size, max_size);
  test::GraphMutator(graph, seed).mutate();
  return test::serialise(graph, data, max_size);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size, const uint8_t* second,
                                            size_t second_size, uint8_t* data, size_t max_size, unsigned seed) {
  tract::pb::GraphDef graph, other;
  if (seed % 8 != 0 || !graph.ParseFromArray(first, int(first_size)) || !other.ParseFromArray(second, int(second_size)))
    return 0;
  test::GraphMutator(graph, seed).append(std::move(other));
  return test::serialise(graph, data, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // Each input takes one way, which keeps it quick. Its mutants soon take the others.
  constexpr std::array kWays = {run_plainly, run_optimised, export_and_load, run_optimised, run_in_pulses};
  test::tolerate([&] { kWays[size % kWays.size()](load({data, data + size})); });
  return 0;
}
