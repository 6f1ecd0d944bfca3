#include "core/passes/driver.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "core/graph/bodies.h"
#include "core/graph/leaves.h"
#include "core/passes/readers.h"

namespace tract {
namespace {

// Rewrites that undo each other are a bug. These caps keep it from becoming a hang; the graph is valid at any point.
constexpr size_t kMaxPatchesPerNode = 64;
constexpr int kMaxRounds = 32;
// A shared body that each of its holders specialises differently has exponentially many forms. Past this many nodes in
// bodies that hold bodies, the rest are left to their own plans.
constexpr size_t kMaxHolderNodes = 500'000;

class Driver {
 public:
  Driver(Graph& graph, const Pass& pass, PassLog* log) : graph_(graph), pass_(pass), log_(log) {}

  size_t run() {
    if (!pass_.rewrites.empty()) {
      is_waiting_.resize(graph_.size());
      for (const NodeId id : graph_.order()) wake(id);
      const size_t cap = kMaxPatchesPerNode * (graph_.size() + 64);
      while (!waiting_.empty() && changes_ < cap) {
        const NodeId id = waiting_.front();
        waiting_.pop_front();
        is_waiting_[id] = false;
        if (graph_.node(id).op) visit(id);
      }
    }
    if (pass_.sweep) {
      const size_t swept = pass_.sweep(graph_);
      if (log_) log_->entries.insert(log_->entries.end(), swept, {pass_.name, pass_.name, {}, {}});
      changes_ += swept;
    }
    return changes_;
  }

 private:
  void wake(NodeId id) {
    if (graph_.node(id).as<Const>()) return;  // no rewrite starts from one
    if (id >= is_waiting_.size()) is_waiting_.resize(graph_.size());
    if (!is_waiting_[id]) waiting_.push_back(id);
    is_waiting_[id] = true;
  }

  void visit(NodeId id) {
    try {
      if (changes_ > 0) refresh_facts(id);
      Match match(graph_, id);
      for (const Rewrite& rewrite : pass_.rewrites) {
        match.declined.clear();
        std::optional<Patch> patch = rewrite.apply(match);
        if (log_ && (patch || !match.declined.empty())) {
          log_->entries.push_back(
              {pass_.name, std::string(rewrite.name), match.node.name, patch ? "" : match.declined});
        }
        if (!patch) continue;
        ++changes_;
        for (const NodeId touched : std::move(*patch).apply(graph_)) wake(touched);
        return;
      }
    } catch (Error& error) {
      if (graph_.node(id).op) graph_.node(id).blame(error);
      throw;
    }
  }

  // A rewrite upstream may have settled a shape that analysis could not, by folding or by choosing a branch.
  void refresh_facts(NodeId id) {
    const Node& node = graph_.node(id);
    const auto is_settled = [](const Output& output) {
      const Fact& fact = output.fact;
      return fact.value || (fact.type && fact.has_known_dims() && !fact.dims());
    };
    if (node.inputs.empty() || std::all_of(node.outputs.begin(), node.outputs.end(), is_settled)) return;
    const Facts facts = graph_.infer_outputs(id);
    for (uint32_t port = 0; port < facts.size(); ++port) {
      Solver solver;
      solver.equals(Port(&graph_.mutable_fact({id, port})), facts[port]);
      if (solver.lesson_count() == 0) continue;
      for (const NodeId reader : node.outputs[port].readers) wake(reader);
    }
  }

  Graph& graph_;
  const Pass& pass_;
  PassLog* log_;
  std::deque<NodeId> waiting_;
  std::vector<uint8_t> is_waiting_;
  size_t changes_ = 0;
};

// Gives whether anything changed.
bool run_to_fixed_point(Graph& graph, const std::vector<Pass>& passes, PassLog* log) {
  bool has_changed = false;
  size_t idle = 0;
  for (size_t turn = 0; idle < passes.size() && turn < kMaxRounds * passes.size(); ++turn) {
    const Pass& pass = passes[turn % passes.size()];
    if (Driver(graph, pass, log).run() == 0) {
      ++idle;
    } else {
      idle = pass.sweep ? 0 : 1;
      has_changed = true;
      graph.compact();
    }
  }
  return has_changed;
}

// A graph's rewrites give its bodies facts and constants, and simpler bodies let them do more, so the two take turns.
class NestedRun {
 public:
  NestedRun(const std::vector<Pass>& passes, PassLog* log) : passes_(passes), log_(log) {}

  bool run(Graph& graph) {
    graph.compact();
    bool has_changed = run_to_fixed_point(graph, passes_, log_);
    for (int round = 0; round < kMaxRounds && run_on_bodies(graph); ++round) {
      has_changed = true;
      if (!run_to_fixed_point(graph, passes_, log_)) break;
    }
    return has_changed;
  }

  bool run_on_bodies(Graph& graph) {
    bool has_changed = false;
    for (NodeId id = 0; id < graph.size(); ++id) {
      const Bodies before = graph.node(id).op->bodies();
      Bodies bodies = before;
      for (auto& body : bodies) {
        if (!finished_.contains(body)) finished_.insert(body = rewritten_once(body));
      }
      if (bodies == before) continue;
      graph.set_op(id, graph.node(id).op->with_bodies(std::move(bodies)));
      has_changed = true;
    }
    return has_changed;
  }

 private:
  // Each op that changes a shared body copies it. Equal copies become one again here, or the work would double with
  // each level of nesting.
  std::shared_ptr<const Graph> rewritten_once(const std::shared_ptr<const Graph>& body) {
    if (!has_bodies(*body)) return rewritten(body);
    constexpr size_t kMaxCompared = 16;
    std::deque<Rewritten>& similar = rewritten_[{body->size(), body->node(NodeId(body->size() - 1)).name}];
    for (const auto& [before, after] : similar) {
      if (same_graphs(*before, *body)) return after;
    }
    holder_nodes_ += body->size();
    if (holder_nodes_ > kMaxHolderNodes) return body;
    std::shared_ptr<const Graph> after = rewritten(body);
    if (similar.size() == kMaxCompared) similar.pop_front();
    similar.push_back({body, after});
    return after;
  }

  std::shared_ptr<const Graph> rewritten(const std::shared_ptr<const Graph>& body) {
    Graph copy = with_unnamed_outputs(*body);
    try {
      if (!run(copy)) return body;
      std::vector<NamedOutlet> outputs = copy.outputs();
      for (size_t i = 0; i < outputs.size(); ++i) outputs[i].name = body->outputs().at(i).name;
      copy.set_outputs(std::move(outputs));
      return std::make_shared<const Graph>(std::move(copy));
    } catch (const Error&) {
      return body;  // its fault counts only if it runs, and will show again then
    }
  }

  struct Rewritten {
    std::shared_ptr<const Graph> before, after;
  };

  const std::vector<Pass>& passes_;
  PassLog* log_;
  std::set<std::shared_ptr<const Graph>> finished_;
  /// By the number of nodes and the name of the last.
  std::map<std::pair<size_t, std::string>, std::deque<Rewritten>> rewritten_;
  size_t holder_nodes_ = 0;
};

}  // namespace

std::optional<Patch> Match::replace(Patch& patch, Outlet by) const {
  patch.replace(output(), by);
  return std::move(patch);
}

std::optional<Patch> Match::replace(Outlet by) const {
  Patch patch(graph);
  return replace(patch, by);
}

std::nullopt_t Match::decline(std::string_view reason) {
  declined = reason;
  return std::nullopt;
}

void run_passes(Graph& graph, const std::vector<Pass>& passes, PassLog* log) { NestedRun(passes, log).run(graph); }

void run_each_pass(Graph& graph, const std::vector<Pass>& passes, PassLog* log) {
  graph.compact();
  for (const Pass& pass : passes) run_to_fixed_point(graph, {pass}, log);
}

void run_each_pass_everywhere(Graph& graph, const std::vector<Pass>& passes, PassLog* log) {
  run_each_pass(graph, passes, log);
  for (const Pass& pass : passes) NestedRun({pass}, log).run_on_bodies(graph);
}

}  // namespace tract
