#pragma once

#include "core/control/body_values.h"
#include "core/graph/kernel.h"
#include "core/model/model.h"

namespace tract {

/// A body of a branch or a loop.
struct InnerBody {
  /// Null if its holder is in the model's own graph.
  std::shared_ptr<const InnerBody> outer;
  ops::BodyPath path;
  /// The holder's name, and what the body is to it, such as "then".
  std::string holder, label;
  bool is_loop;
  /// Where the holder's tensors start among `inner_tensors`.
  size_t first_tensor;
};

/// One of the user's tensors that an analysed graph computes.
struct InnerTensor {
  bool is_in_loop() const;

  TensorId id;
  /// In its body, if it has one.
  Outlet outlet;
  /// Whether it depends on an input or a draw, as weights do not. A body's own arguments count as not varying, since
  /// they are checked where they are computed.
  bool varies;
  /// Whether it is drawn at random, so that no two runtimes agree on it.
  bool is_drawn;
  /// Whether its readers can be given another value. Constants and shapes have to fold instead.
  bool is_replaceable;
  /// Its type and shape.
  Fact fact;
  std::shared_ptr<const InnerBody> body;
};

/// In running order, without the inputs and the handles of lists and resources. Those in bodies are among them if the
/// model was loaded with `labels_bodies`. Branches may each have a copy of one tensor.
std::vector<InnerTensor> inner_tensors(const Model& model);

/// Sees a tensor during a run. What it gives, unless that is empty, is what the tensor's readers get.
using Probe = std::function<Tensor(const InnerTensor& tensor, const Tensor& value)>;

/// Asks to be told each time that one of these bodies, or one around them, has run.
struct BodyWatch {
  std::vector<std::shared_ptr<const InnerBody>> bodies;
  std::function<void(const InnerBody& body)> on_finish;
};

/// Adds a step for each of these tensors. No rewrite crosses one, but each node still gets its fast kernel.
void add_probes(Graph& graph, const std::vector<InnerTensor>& tensors, const Probe& probe, const BodyWatch& watch = {});

/// Gives the readers of these tensors what `recall` returns, so that the tensors need not be computed. They are
/// replaceable, outside bodies, and of fixed shapes.
void add_stand_ins(Graph& graph, const std::vector<InnerTensor>& tensors,
                   const std::function<Tensor(TensorId id)>& recall);

/// Runs an analysed graph from a fresh state, and shows each value of these tensors, which is valid during the call.
void record_tensors(Graph graph, const std::vector<InnerTensor>& tensors, const RunOptions& options,
                    const std::vector<Tensors>& runs, FunctionRef<void(size_t run, TensorId id, const Tensor&)> record);

/// Keeps the results of a plan's own steps, under the user's names, and changes nothing in the plan.
class Recorder : public Observer {
 public:
  void before(const Node& node) override;
  void after(const Node& node, const Tensors& in, const Tensors& out) override;

  /// In running order.
  std::vector<NamedTensor> tensors;
  /// If it is set, it is shown each result instead, which is valid during the call.
  std::function<void(const std::string& label, const Tensor& value)> on_result;

 private:
  int depth_ = 0;
};

}  // namespace tract
