#include "core/graph/analysis.h"

#include <algorithm>
#include <cctype>
#include <functional>
#include <map>
#include <queue>
#include <set>

#include "core/facts/polynomial.h"
#include "core/graph/infer.h"
#include "core/graph/leaves.h"

namespace tract {
namespace {

// Nodes wait in running order. So facts flow forwards first, and a conflict shows at the first node that meets it.
class Analysis {
 public:
  Analysis(Graph& graph, AnalysisLog* log)
      : graph_(graph),
        log_(log),
        order_(graph.order()),
        place_(graph.size(), kAbsent),
        status_(order_.size()),
        solver_(log != nullptr) {
    for (uint32_t place = 0; place < order_.size(); ++place) place_[order_[place]] = place;
    for (const NodeId id : order_) wake(id);
  }

  void run() {
    while (!waiting_.empty()) {
      const uint32_t place = waiting_.top();
      waiting_.pop();
      status_[place] = visit(order_[place]) ? Status::Idle : Status::Failed;
    }
  }

  void wake_around(Outlet outlet) {
    wake(outlet.node);
    for (const NodeId reader : graph_.output(outlet).readers) wake(reader);
  }

 private:
  enum class Status : uint8_t { Idle, Waiting, Failed };
  static constexpr uint32_t kAbsent = -1;

  void wake(NodeId id) {
    const uint32_t place = place_[id];
    if (place == kAbsent || status_[place] != Status::Idle) return;
    if (const Node& node = graph_.node(id); node.as<Const>() && node.outputs[0].fact.value) return;
    status_[place] = Status::Waiting;
    waiting_.push(place);
  }

  // The rules work on copies, so that a node that fails changes no fact. A constant has nothing to learn.
  bool visit(NodeId id) {
    const Node& node = graph_.node(id);
    outlets_ = node.inputs;
    for (uint32_t port = 0; port < node.outputs.size(); ++port) outlets_.push_back({id, port});
    if (facts_.size() < outlets_.size()) facts_.resize(outlets_.size());
    pointers_.clear();
    for (size_t i = 0; i < outlets_.size(); ++i) {
      Fact& fact = graph_.mutable_fact(outlets_[i]);
      pointers_.push_back(!log_ && fact.is_complete() ? &fact : &(facts_[i] = fact));
    }
    solver_.clear();
    try {
      const std::span all(pointers_);
      solve(*node.op, all.first(node.inputs.size()), all.subspan(node.inputs.size()), solver_);
      if (solver_.lesson_count() > 0) keep_lessons(id);
    } catch (Error& error) {
      node.blame(error);
      if (!log_) throw;
      record_failure(id, error);
      return false;
    }
    return true;
  }

  void keep_lessons(NodeId id) {
    for (const auto& [learnt, source] : solver_.lessons()) {
      if (const std::optional<OutletPart> part = locate(learnt)) log_->lessons.push_back({*part, id, locate(source)});
    }
    for (size_t i = 0; i < outlets_.size(); ++i) {
      Fact& fact = graph_.mutable_fact(outlets_[i]);
      if (pointers_[i] == &fact || facts_[i] == fact) continue;
      if (outlets_[i].node == id) {
        std::swap(fact, facts_[i]);
      } else {
        // Merged, not assigned: a node may read one outlet twice and learn a different part through each edge.
        Solver merger;
        merger.equals(Port(&fact), facts_[i]);
        if (merger.lesson_count() == 0) continue;
      }
      wake_around(outlets_[i]);
    }
  }

  void record_failure(NodeId id, const Error& error) {
    const auto* conflict = dynamic_cast<const Conflict*>(&error);
    std::vector<OutletPart> sides;
    for (const FactPart& side : conflict ? conflict->sides : std::vector<FactPart>{}) {
      if (const std::optional<OutletPart> part = locate(side)) sides.push_back(*part);
    }
    log_->failures.push_back({id, error, conflict != nullptr, std::move(sides)});
  }

  std::optional<OutletPart> locate(const FactPart& part) const {
    const Fact* first = facts_.data();
    if (std::less<>()(part.fact, first) || !std::less<>()(part.fact, first + outlets_.size())) return std::nullopt;
    return OutletPart{outlets_[part.fact - first], part.part, part.index};
  }

  Graph& graph_;
  AnalysisLog* log_;
  std::vector<NodeId> order_;
  std::vector<uint32_t> place_;
  std::vector<Status> status_;
  std::priority_queue<uint32_t, std::vector<uint32_t>, std::greater<>> waiting_;
  // Of the node being visited.
  Solver solver_;
  Outlets outlets_;
  Facts facts_;
  std::vector<Fact*> pointers_;
};

std::string symbol_name(std::string input, size_t axis, std::set<std::string>& taken) {
  if (input.ends_with(":0")) input.resize(input.size() - 2);
  std::ranges::replace_if(
      input, [](unsigned char letter) { return !std::isalnum(letter); }, '_');
  std::string name = fmt::format("{}{}_{}", input.empty() || std::isdigit(input[0]) ? "_" : "", input, axis);
  while (!taken.insert(name).second) name += '_';
  return name;
}

// Binds the one free symbol of `dim`, where that is linear in it.
bool solve_for_symbol(const Dim& declared, int64_t size, Bindings& bindings) {
  if (const Atom* atom = as_atom(declared); atom && atom->kind == Atom::Kind::Symbol)
    return bindings.emplace(atom->symbol, size).second;
  const Dim dim = declared.bind(bindings);
  const std::vector<std::string> symbols = dim.symbols();
  if (symbols.size() != 1) return false;
  const Dim start = dim.substitute(symbols[0], 0), slope = dim.substitute(symbols[0], 1) - start;
  if (slope.integer() == 0 || dim != start + slope * Dim::symbol(symbols[0])) return false;
  bindings[symbols[0]] = std::max<int64_t>(*((size - start) / slope).integer(), 0);
  return true;
}

bool fits(const Fact& declared, const Bindings& bindings, const Fact& given) {
  if (declared.type && given.type && declared.type != given.type) return false;
  if (!declared.shape || !given.shape) return true;
  return std::ranges::equal(*declared.shape, *given.shape,
                            [&](const Dim& dim, const Dim& size) { return !always_differ(dim.bind(bindings), size); });
}

// Replaces symbols in facts and ops. A shared body stays shared.
class Substitution {
 public:
  Substitution(FunctionRef<OpPtr(const Op&)> in_op, FunctionRef<Fact(const Fact&)> in_fact)
      : in_op_(in_op), in_fact_(in_fact) {}

  /// Null if the op holds neither symbols nor bodies.
  OpPtr apply(const Op& op) {
    OpPtr changed = in_op_(op);
    Bodies bodies = op.bodies();
    if (bodies.empty()) return changed;
    for (auto& body : bodies) {
      std::shared_ptr<const Graph>& done = done_[body];
      if (!done) {
        Graph copy = *body;
        apply(copy);
        done = std::make_shared<const Graph>(std::move(copy));
      }
      body = done;
    }
    return (changed ? *changed : op).with_bodies(std::move(bodies));
  }

  void apply(Graph& graph) {
    for (const NodeId id : graph.order()) {
      const Node& node = graph.node(id);
      try {
        if (OpPtr changed = apply(*node.op)) graph.set_op(id, std::move(changed));
        for (uint32_t port = 0; port < node.outputs.size(); ++port) {
          graph.mutable_fact({id, port}) = in_fact_(graph.fact({id, port}));
        }
      } catch (Error& error) {
        node.blame(error);
        throw;
      }
    }
  }

 private:
  FunctionRef<OpPtr(const Op&)> in_op_;
  FunctionRef<Fact(const Fact&)> in_fact_;
  std::map<std::shared_ptr<const Graph>, std::shared_ptr<const Graph>> done_;
};

template <class Target>
auto bind_in(Target& target, const Bindings& bindings) {
  return Substitution([&](const Op& op) { return op.bind(bindings); },
                      [&](const Fact& fact) { return fact.bind(bindings); })
      .apply(target);
}

using Renaming = std::map<std::string, std::string>;

Dims renamed(Dims dims, const Renaming& names) {
  for (Dim& dim : dims) {
    for (const std::string& symbol : dim.symbols()) {
      if (const auto name = names.find(symbol); name != names.end())
        dim = dim.substitute(symbol, Dim::symbol(name->second));
    }
  }
  return dims;
}

Fact renamed(Fact fact, const Renaming& names) {
  if (fact.shape) fact.shape = renamed(*fact.shape, names);
  if (fact.elements) fact.elements = renamed(*fact.elements, names);
  if (fact.content) fact.content = std::make_shared<const Fact>(renamed(*fact.content, names));
  return fact.bind({});  // elements such as a - b may have become numbers
}

}  // namespace

void analyse(Graph& graph, AnalysisLog* log) { Analysis(graph, log).run(); }

void analyse_with_symbols(Graph& graph, AnalysisLog* log) {
  Analysis analysis(graph, log);
  analysis.run();
  std::set<std::string> taken;
  for (const NamedOutlet& input : graph.inputs()) {
    for (const Dim& dim : graph.fact(input.outlet).shape.value_or(Dims{})) {
      for (const std::string& symbol : dim.symbols()) taken.insert(symbol);
    }
  }
  // Input by input, so that dims which must be equal get one symbol.
  for (const NamedOutlet& input : graph.inputs()) {
    std::optional<Dims>& shape = graph.mutable_fact(input.outlet).shape;
    for (size_t axis = 0; shape && axis < shape->size(); ++axis) {
      if ((*shape)[axis].is_known()) continue;
      (*shape)[axis] = Dim::symbol(symbol_name(input.name, axis, taken));
      analysis.wake_around(input.outlet);
    }
    analysis.run();
  }
}

void bind_symbols(Graph& graph, const Bindings& bindings) {
  if (!bindings.empty()) bind_in(graph, bindings);
}

OpPtr bind_symbols(const Op& op, const Bindings& bindings) { return bind_in(op, bindings); }

void merge_symbols(Graph& graph, const Renaming& names) {
  if (names.empty()) return;
  const auto in_op = [&](const Op& op) -> OpPtr {
    const auto* constant = op_as<SymbolicConst>(&op);
    if (!constant) return nullptr;
    return SymbolicConst(constant->type, constant->shape, renamed(constant->elements, names)).bind({});
  };
  Substitution(in_op, [&](const Fact& fact) { return renamed(fact, names); }).apply(graph);
}

Bindings match_inputs(const Graph& graph, const Facts& inputs) {
  if (inputs.size() != graph.inputs().size()) {
    fail("the graph takes {} inputs and gets {}", graph.inputs().size(), inputs.size());
  }
  Bindings bindings;
  for (bool progress = true; progress;) {
    progress = false;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Fact& declared = graph.fact(graph.inputs()[i].outlet);
      for (int axis = 0; declared.rank() == inputs[i].rank() && axis < declared.rank().value_or(0); ++axis) {
        const std::optional<int64_t> size = inputs[i].dim(axis).integer();
        if (size) progress |= solve_for_symbol(declared.dim(axis), *size, bindings);
      }
    }
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const NamedOutlet& input = graph.inputs()[i];
    const Fact& declared = graph.fact(input.outlet);
    if (fits(declared, bindings, inputs[i])) continue;
    Error error(fmt::format("input '{}' has the wrong {}: it is {}, and the model takes {}", input.name,
                            declared.type == inputs[i].type ? "shape" : "type", inputs[i].to_string(),
                            declared.to_string()));
    if (fits(declared, {}, inputs[i]))
      error.details.push_back("here that means " + declared.bind(bindings).to_string());
    throw error;
  }
  return bindings;
}

void reinfer(Graph& graph, const Facts& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) graph.mutable_fact(graph.inputs()[i].outlet) = inputs[i];
  for (const NodeId id : graph.order()) {
    const Node& node = graph.node(id);
    if (node.as<Source>() || node.as<Opaque>() || (node.as<Const>() && node.outputs[0].fact.value)) continue;
    try {
      Facts facts = graph.infer_outputs(id);
      for (uint32_t port = 0; port < facts.size(); ++port) graph.mutable_fact({id, port}) = std::move(facts[port]);
    } catch (Error& error) {
      node.blame(error);
      throw;
    }
  }
}

}  // namespace tract
