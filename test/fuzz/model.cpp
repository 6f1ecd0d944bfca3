// Load, analyse, optimise and run, from any model format. Most mutations change a graph by its structure.
#include <random>

#include "core/graph/analysis.h"
#include "core/runtime/runner.h"
#include "proto/graph.pb.h"
#include "test/support/fuzz.h"
#include "test/support/tensors.h"
#include "tf/formats/tensor_proto.h"
#include "tf/importer.h"
#include "tf/load.h"

using namespace tract;

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace {

class Mutator {
 public:
  Mutator(pb::GraphDef& graph, unsigned seed) : graph_(graph), random_(seed) {}

  void mutate() {
    auto& nodes = graph_.library().function_size() > 0 && below(2)
                      ? *pick(*graph_.mutable_library()->mutable_function()).mutable_node_def()
                      : *graph_.mutable_node();
    if (nodes.empty()) return;
    pb::NodeDef& node = pick(nodes);
    const size_t kind = below(10);
    if (kind == 0) {
      const auto& ops = tf::registry().entries();
      node.set_op(std::string(std::next(ops.begin(), ptrdiff_t(below(ops.size())))->first));
    } else if (kind == 1 && node.input_size() > 0) {
      pick(*node.mutable_input()) = pick(nodes).name() + (below(4) ? "" : ":1");
    } else if (kind == 2) {
      below(2) || node.input().empty() ? node.add_input(pick(nodes).name()) : node.mutable_input()->RemoveLast();
    } else if (node.attr_size() > 0) {
      mutate(*pick(*node.mutable_attr()).mutable_value());
    }
  }

 private:
  size_t below(size_t count) { return random_() % count; }

  template <class List>
  typename List::value_type& pick(List& list) {
    return list[int(below(list.size()))];
  }

  int64_t integer() {
    constexpr int64_t kEdges[] = {INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, 1 << 16, 255, -100};
    return below(5) ? int64_t(below(10)) - 2 : kEdges[below(std::size(kEdges))];
  }

  double real() {
    constexpr double kEdges[] = {0, -1, 1e30, -1e30, 1e-30, INFINITY, NAN, 0.5};
    return kEdges[below(std::size(kEdges))];
  }

  pb::DataType type() { return pb::DataType(1 + below(pb::DT_UINT64)); }

  void mutate(pb::TensorShapeProto& shape) {
    if (shape.dim().empty() || below(5) == 0) return shape.add_dim()->set_size(int64_t(below(3)));
    below(4) ? pick(*shape.mutable_dim()).set_size(integer()) : shape.mutable_dim()->RemoveLast();
  }

  void mutate(pb::TensorProto& proto) {
    Tensor value;
    test::tolerate([&] { value = tf::decode_tensor(proto, {}).clone(); });
    if (below(3) && value.size() > 0 && is_plain(value.type())) {
      const Tensor element = is_float(value.type()) ? Tensor::scalar(real()) : Tensor::scalar(integer());
      copy_elements(value, int64_t(below(value.size())), element.cast(value.type()), 0, 1);
      return proto.set_tensor_content(value.data(), value.byte_size());
    }
    proto.clear_tensor_content();
    below(4) ? mutate(*proto.mutable_tensor_shape()) : proto.set_dtype(type());
  }

  void mutate(pb::AttrValue& value) {
    if (value.has_i()) value.set_i(integer());
    if (value.has_f()) value.set_f(float(real()));
    if (value.has_b()) value.set_b(!value.b());
    if (value.has_type()) value.set_type(type());
    if (value.has_s()) value.set_s(std::array{"SAME", "VALID", "EXPLICIT", "NCHW", "NHWC", ""}[below(6)]);
    if (value.has_shape()) mutate(*value.mutable_shape());
    if (value.has_tensor()) mutate(*value.mutable_tensor());
    if (value.list().i_size() > 0) pick(*value.mutable_list()->mutable_i()) = integer();
  }

  pb::GraphDef& graph_;
  std::mt19937 random_;
};

void run(const Graph& graph, const PlanOptions& options) {
  Tensors inputs;
  for (const End& input : graph.inputs()) {
    const Fact& fact = graph.fact(input.outlet);
    Shape shape;
    for (const Dim& dim : fact.shape.value_or(Dims(2))) shape.push_back(dim.integer().value_or(3));
    const Type type = fact.type.value_or(Type::F32);
    inputs.push_back(is_plain(type) ? test::random_tensor(shape, 1, -2, 4, type) : Tensor(type, shape));
  }
  Session session;
  session.max_iterations = 50;
  Runner(graph, options, session).run(inputs);
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  pb::GraphDef graph;
  if (seed % 8 == 0 || !graph.ParseFromArray(data, int(size))) return LLVMFuzzerMutate(data, size, max_size);
  Mutator(graph, seed).mutate();
  return graph.SerializeToArray(data, int(max_size)) ? graph.ByteSizeLong() : size;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto bytes = std::make_shared<std::string>(data, data + size);
  test::tolerate([&] {
    Graph graph = tf::load(tf::parse_model({*bytes, bytes}, test::fuzz_folder().path("model.pb"))).graph;
    analyse_with_symbols(graph);
    test::tolerate([&] { run(graph, {.plain = true}); });
    const Pipeline pipeline = tf::pipeline();
    run_passes(graph, pipeline.declutter);
    run(graph, {pipeline.declutter, pipeline.codegen});
  });
  return 0;
}
