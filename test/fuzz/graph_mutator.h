#pragma once

#include <random>
#include <utility>

#include "proto/graph.pb.h"
#include "test/support/fuzz.h"
#include "tf/graph/files/tensor_proto.h"
#include "tf/graph/importer.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace tract::test {

/// Changes a graph's ops, edges, attributes and constants.
class GraphMutator {
 public:
  GraphMutator(pb::GraphDef& graph, unsigned seed) : graph_(graph), random_(seed) {}

  void mutate() {
    auto& nodes = graph_.library().function_size() > 0 && below(2)
                      ? *pick(*graph_.mutable_library()->mutable_function()).mutable_node_def()
                      : *graph_.mutable_node();
    if (nodes.empty()) return;
    pb::NodeDef& node = pick(nodes);
    const size_t kind = below(12);
    if (kind == 0) {
      const auto& ops = tf::registry().entries();
      node.set_op(std::string(std::next(ops.begin(), ptrdiff_t(below(ops.size())))->first));
    } else if (kind == 1 && node.input_size() > 0) {
      pick(*node.mutable_input()) = pick(nodes).name() + (below(4) ? "" : ":1");
    } else if (kind == 2) {
      below(2) || node.input().empty() ? node.add_input(pick(nodes).name()) : node.mutable_input()->RemoveLast();
    } else if (kind == 3) {
      *nodes.Add() = step_after(node, pick(nodes));
    } else if (kind == 4 && node.attr_size() > 0) {
      node.mutable_attr()->DeleteSubrange(int(below(node.attr_size())), 1);
    } else if (node.attr_size() > 0) {
      mutate(*pick(*node.mutable_attr()).mutable_value());
    }
  }

  /// Feeds the other graph's first Placeholder from the end of this one, so that rewrites meet new neighbours.
  void append(pb::GraphDef other) {
    if (graph_.node().empty()) return;
    const std::string end = graph_.node().rbegin()->name(), scope = fmt::format("g{}/", graph_.node_size());
    bool is_joined = false;
    for (pb::NodeDef& node : *other.mutable_node()) {
      node.set_name(scope + node.name());
      for (std::string& input : *node.mutable_input()) input.insert(input.starts_with('^'), scope);
      if (node.op() != "Placeholder" || std::exchange(is_joined, true)) continue;
      node.set_op("Identity");
      node.add_input(end);
    }
    graph_.MergeFrom(other);
  }

 private:
  // The step takes over the node's name, and so its readers.
  pb::NodeDef step_after(pb::NodeDef& node, pb::NodeDef step) {
    step.set_name(node.name());
    node.set_name(fmt::format("n{}", below(1000)));
    if (step.input_size() > 0) step.set_input(0, node.name());
    return step;
  }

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
    tolerate([&] { value = tf::decode_tensor(proto, {}).clone(); });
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

/// Gives the size, or 0 if it does not fit.
inline size_t serialise(const google::protobuf::MessageLite& message, uint8_t* data, size_t max_size) {
  return message.ByteSizeLong() <= max_size && message.SerializeToArray(data, int(max_size)) ? message.ByteSizeLong()
                                                                                             : 0;
}

}  // namespace tract::test
