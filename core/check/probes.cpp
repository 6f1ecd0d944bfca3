#include "core/check/probes.h"

#include <algorithm>

#include "core/check/body_tracker.h"
#include "core/control/loop.h"
#include "core/graph/leaves.h"
#include "core/model/execution.h"

namespace tract {
namespace {

class ProbeOp : public Op {
 public:
  ProbeOp(InnerTensor tensor, Probe probe) : tensor_(std::move(tensor)), probe_(std::move(probe)) {}
  std::string name() const override { return "Probe"; }
  Purity purity() const override { return Purity::Effect; }

  void rules(Solver& s, Ports in, Ports out) const override {
    s.equals(out[0].type, in[0].type);
    s.equals(out[0].shape, in[0].shape);
  }

  void eval(const Tensors& in, Tensors& out) const override {
    const Tensor substitute = probe_(tensor_, in[0]);
    out[0].assign(substitute ? substitute : in[0]);
  }

 private:
  InnerTensor tensor_;
  Probe probe_;
};

class StandInOp : public Op {
 public:
  StandInOp(Fact fact, std::function<Tensor()> recall) : fact_(std::move(fact)), recall_(std::move(recall)) {}
  std::string name() const override { return "StandIn"; }
  Purity purity() const override { return Purity::Varying; }
  void rules(Solver& s, Ports /*in*/, Ports out) const override { s.equals(out[0], fact_); }
  void eval(const Tensors& /*in*/, Tensors& out) const override { out[0].assign(recall_()); }

 private:
  Fact fact_;
  std::function<Tensor()> recall_;
};

void move_readers(Graph& graph, const std::vector<NodeId>& readers, Outlet from, Outlet to) {
  for (const NodeId reader : readers) {
    const Outlets& inputs = graph.node(reader).inputs;
    graph.set_input(reader, std::ranges::find(inputs, from) - inputs.begin(), to);
  }
}

class FinishOp : public Op {
 public:
  explicit FinishOp(std::function<void()> report) : report_(std::move(report)) {}
  std::string name() const override { return "Finish"; }
  size_t output_count() const override { return 0; }
  Purity purity() const override { return Purity::Effect; }
  void rules(Solver& /*s*/, Ports /*in*/, Ports /*out*/) const override {}
  void eval(const Tensors& /*in*/, Tensors& /*out*/) const override { report_(); }

 private:
  std::function<void()> report_;
};

bool draws(std::string_view op) {
  const auto mentions = [&](std::string_view word) { return op.find(word) != std::string_view::npos; };
  return !op.starts_with("Stateless") && (mentions("Random") || mentions("TruncatedNormal") || mentions("Multinomial"));
}

class TensorLister {
 public:
  explicit TensorLister(const Model& model) : model_(model), nodes_(model.file->nodes()) {}

  // `varies` has an entry for each node, and is filled in for the inputs.
  void list(const Graph& graph, std::vector<bool> varies, const std::shared_ptr<const InnerBody>& body) {
    for (const NodeId id : graph.order()) {
      const Node& node = graph.node(id);
      varies[id] = varies[id] || std::ranges::any_of(node.inputs, [&](Outlet in) { return varies[in.node]; }) ||
                   std::ranges::any_of(node.origins, [](const auto& origin) { return draws(origin->op); });
      if (model_.options.labels_bodies) list_bodies(graph, id, varies, body);
      for (uint32_t port = 0; port < node.outputs.size(); ++port) add(node, {id, port}, varies[id], body);
    }
  }

  std::vector<InnerTensor> tensors;

 private:
  void add(const Node& node, Outlet outlet, bool varies, const std::shared_ptr<const InnerBody>& body) {
    const Fact& fact = node.outputs[outlet.port].fact;
    // What has no type in a body follows from a node that cannot run, and a probe would make that needed.
    if (fact.type == Type::Variant || (body && !fact.type)) return;
    const bool is_source = node.as<Source>();
    for (std::string_view label : node.outputs[outlet.port].labels) {
      if (body && is_body_label(label)) label.remove_suffix(1);
      const std::optional<TensorId> id = body ? nodes_.find_anywhere(label) : nodes_.find(label);
      if (!id || model_.is_fed(*id)) continue;
      InnerTensor tensor{*id,
                         outlet,
                         varies && !(body && is_source),
                         draws(nodes_[id->node].op),
                         varies && !fact.value && !fact.elements && !is_source,
                         Fact(fact.type, fact.shape),
                         body};
      // A loop's condition and its body may both compute a tensor, whose values must be counted once.
      if (!tensor.is_in_loop() || in_loops_.insert(*id).second) tensors.push_back(std::move(tensor));
    }
  }

  void list_bodies(const Graph& graph, NodeId id, const std::vector<bool>& varies,
                   const std::shared_ptr<const InnerBody>& outer) {
    const Node& node = graph.node(id);
    const ops::RegionOp* region = ops::as_region_op(*node.op);
    const size_t first_tensor = tensors.size();
    for (size_t index = 0; region && index < region->bodies().size(); ++index) {
      if (!seen_.insert(&region->body(index)).second) continue;  // a shared body has no labels
      ops::BodyPath path = outer ? outer->path : ops::BodyPath();
      path.push_back({id, index});
      const Graph solved = region->solved_body(index, graph.input_facts(id));
      std::vector<bool> inner(solved.size());
      for (size_t i = 0; i < solved.inputs().size(); ++i) {
        inner[solved.inputs()[i].outlet.node] =
            i < region->layout.carried || varies[node.inputs[region->layout.selectors + i].node];
      }
      list(solved, std::move(inner),
           std::make_shared<const InnerBody>(InnerBody{outer, std::move(path), node.name, region->label(index),
                                                       node.as<ops::While>() != nullptr, first_tensor}));
    }
  }

  const Model& model_;
  const FileGraph& nodes_;
  std::set<const Graph*> seen_;
  std::set<TensorId> in_loops_;
};

// What is to be added to one graph, and to the bodies in it.
struct ProbeTree {
  ProbeTree& at(const InnerBody* body) {
    ProbeTree* tree = this;
    for (size_t i = 0; body && i < body->path.size(); ++i) {
      std::unique_ptr<ProbeTree>& inner = tree->bodies[body->path[i]];
      if (!inner) inner = std::make_unique<ProbeTree>();
      tree = inner.get();
    }
    return *tree;
  }

  void add_to(Graph& graph, const Probe& probe) const {
    for (const auto& [step, tree] : bodies) {
      const Op& holder = *graph.node(step.holder).op;
      Bodies all = holder.bodies();
      Graph body = *all[step.body];
      tree->add_to(body, probe);
      body.compact();
      all[step.body] = std::make_shared<const Graph>(std::move(body));
      graph.set_op(step.holder, holder.with_bodies(std::move(all)));
    }
    // Several names for one outlet are probed one after another.
    std::map<Outlet, Outlet> latest;
    for (const InnerTensor* tensor : tensors) {
      Outlet& source = latest.emplace(tensor->outlet, tensor->outlet).first->second;
      source = add_probe(graph, *tensor, source, probe);
    }
    if (on_finish) graph.add_node("finish", make_op<FinishOp>(on_finish), {});
  }

  // Gives what the tensor's readers now read.
  static Outlet add_probe(Graph& graph, const InnerTensor& tensor, Outlet source, const Probe& probe) {
    const Fact fact = graph.fact(tensor.outlet);
    const std::vector<NodeId> readers = graph.output(source).readers;
    const Node& producer = graph.node(tensor.outlet);
    const Outlet probed{graph.add_node(producer.name, make_op<ProbeOp>(tensor, probe), {source}, producer.origins)};
    graph.mutable_fact(probed) = Fact(fact.type, fact.shape);
    if (!tensor.is_replaceable) return source;
    move_readers(graph, readers, source, probed);
    if (tensor.body && graph.output(source).fetches > 0) {
      std::vector<NamedOutlet> results = graph.outputs();
      for (NamedOutlet& result : results) result.outlet = result.outlet == source ? probed : result.outlet;
      graph.set_outputs(std::move(results));
    }
    return probed;
  }

  std::vector<const InnerTensor*> tensors;
  std::function<void()> on_finish;
  std::map<ops::BodyStep, std::unique_ptr<ProbeTree>> bodies;
};

}  // namespace

bool InnerTensor::is_in_loop() const {
  for (const InnerBody* around = body.get(); around; around = around->outer.get()) {
    if (around->is_loop) return true;
  }
  return false;
}

std::vector<InnerTensor> inner_tensors(const Model& model) {
  std::vector<bool> varies(model.graph.size());
  for (const NamedOutlet& input : model.graph.inputs()) varies[input.outlet.node] = true;
  TensorLister lister(model);
  lister.list(model.graph, std::move(varies), nullptr);
  return std::move(lister.tensors);
}

void add_probes(Graph& graph, const std::vector<InnerTensor>& tensors, const Probe& probe, const BodyWatch& watch) {
  ProbeTree tree;
  for (const InnerTensor& tensor : tensors) tree.at(tensor.body.get()).tensors.push_back(&tensor);
  for (std::shared_ptr<const InnerBody> body : watch.bodies) {
    for (; body; body = body->outer)
      tree.at(body.get()).on_finish = [body, report = watch.on_finish] { report(*body); };
  }
  tree.add_to(graph, probe);
}

void add_stand_ins(Graph& graph, const std::vector<InnerTensor>& tensors,
                   const std::function<Tensor(TensorId id)>& recall) {
  for (const InnerTensor& tensor : tensors) {
    const std::vector<NodeId> readers = graph.output(tensor.outlet).readers;
    const OpPtr op = make_op<StandInOp>(tensor.fact, [recall, id = tensor.id] { return recall(id); });
    const Outlet stand_in{graph.add_node(graph.node(tensor.outlet).name, op, {})};
    graph.mutable_fact(stand_in) = tensor.fact;
    move_readers(graph, readers, tensor.outlet, stand_in);
  }
}

void record_tensors(Graph graph, const std::vector<InnerTensor>& tensors, const RunOptions& options,
                    const std::vector<Tensors>& runs,
                    FunctionRef<void(size_t run, TensorId id, const Tensor&)> record) {
  size_t run = 0;
  BodyTracker tracker;
  add_probes(graph, tensors, [&](const InnerTensor& tensor, const Tensor& value) {
    record(run, tracker.count(tensor), value);
    return Tensor();
  });
  Execution execution(std::move(graph), options);
  for (; run < runs.size(); ++run) {
    tracker.start_run();
    execution.run(runs[run]);
  }
}

void Recorder::before(const Node& /*node*/) { ++depth_; }

void Recorder::after(const Node& node, const Tensors& /*in*/, const Tensors& out) {
  if (--depth_ > 0) return;
  for (size_t port = 0; port < out.size(); ++port) {
    if (node.outputs[port].labels.empty() || out[port].type() == Type::Variant) continue;
    const Tensor value = on_result ? out[port] : out[port].owned();
    for (const std::string& label : node.outputs[port].labels) {
      if (!is_body_label(label)) on_result ? on_result(label, value) : tensors.push_back({label, value});
    }
  }
}

}  // namespace tract
