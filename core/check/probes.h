#pragma once

#include "core/graph/kernel.h"
#include "core/model/model.h"

namespace tract {

/// One of the user's tensors that an analysed graph computes.
struct InnerTensor {
  TensorId id;
  Outlet outlet;
  /// Whether it depends on an input or a draw, as weights do not.
  bool varies;
  /// Whether it is drawn at random, so that no two runtimes agree on it.
  bool is_drawn;
};

/// In running order, without the inputs and the handles of lists and resources.
std::vector<InnerTensor> inner_tensors(const Model& model);

/// Sees a tensor during a run. What it gives, unless that is empty, is what the tensor's readers get.
using Probe = std::function<Tensor(const InnerTensor& tensor, const Tensor& value)>;

/// Adds a step for each of these tensors. No rewrite crosses one, but each node still gets its fast kernel.
/// Tensors that do not vary, and shapes, are only shown, so that they still fold.
void add_probes(Graph& graph, const std::vector<InnerTensor>& tensors, const Probe& probe);

/// Keeps the results of a plan's own steps, under the user's names, and changes nothing in the plan.
class Recorder : public Observer {
 public:
  void before(const Node& node) override;
  void after(const Node& node, const Tensors& in, const Tensors& out) override;

  /// In running order.
  std::vector<NamedTensor> tensors;

 private:
  int depth_ = 0;
};

}  // namespace tract
