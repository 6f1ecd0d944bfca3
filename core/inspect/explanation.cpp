#include "core/inspect/explanation.h"

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/model/likely_inputs.h"
#include "core/model/trace.h"

namespace tract {
namespace {

using Kind = Tracer::Cause::Kind;
using Step = Explanation::Step;

constexpr size_t kMaxSteps = 400;
constexpr int kDeepest = 12;

std::string part_name(const OutletPart& part) {
  switch (part.part) {
    case Part::Type: return "type";
    case Part::Rank: return "rank";
    case Part::Axis: return fmt::format("axis {}", part.index);
    case Part::Element: return fmt::format("element {}", part.index);
    default: return "value";
  }
}

class Explainer {
 public:
  explicit Explainer(const Inspection& inspection)
      : graph_(inspection.model.graph),
        legend_(*inspection.listing.legend),
        tracer_(inspection.model, inspection.log) {}

  std::vector<Step> trace(const OutletPart& part) {
    std::vector<Step> steps;
    std::vector<Pending> pending = {{{part}}};
    while (!pending.empty()) {
      const Pending next = pending.back();
      pending.pop_back();
      const OutletPart& at = next.point.part;
      Step& step = steps.emplace_back(Step{next.depth, next.starts_branch, tracer_.name_of(at.outlet), part_name(at),
                                           part_text(legend_.abbreviated(graph_.fact(at.outlet)), at)});
      if (steps.size() == kMaxSteps) {
        step.reason = "and so on";
        break;
      }
      const std::vector<Tracer::Point> sources = describe(next.point, step);
      const bool branches = sources.size() > 1;
      for (auto source = sources.rbegin(); source != sources.rend(); ++source)
        pending.push_back({*source, std::min(next.depth + branches, kDeepest), branches});
    }
    return steps;
  }

 private:
  struct Pending {
    Tracer::Point point;
    int depth = 0;
    bool starts_branch = false;
  };

  std::string op_of(NodeId id) const {
    const Node& node = graph_.node(id);
    return node.origins.empty() ? node.op->name() : node.origins[0]->op;
  }

  // A rule that works backwards belongs to a reader, which is then named.
  std::string teacher_text(NodeId teacher, Outlet learner) const {
    if (teacher == learner.node) return op_of(teacher);
    return fmt::format("its reader '{}' ({})", graph_.node(teacher).name, op_of(teacher));
  }

  // Fills in the step's reason, and gives the sources that need steps of their own.
  std::vector<Tracer::Point> describe(const Tracer::Point& point, Step& step) {
    const Outlet outlet = point.part.outlet;
    const Tracer::Cause cause = tracer_.cause_of(point);
    if (cause.kind == Kind::Unknown) step.reason = "unknown";
    if (cause.kind == Kind::Constant) step.reason = "a constant, " + graph_.fact(outlet).to_string();
    if (cause.kind == Kind::Input) step.reason = input_reason(point.part);
    if (!step.reason.empty()) return {};
    if (!explained_.emplace(outlet, point.part.part, point.part.index, point.time).second) {
      step.reason = "as above";
      return {};
    }
    if (cause.kind == Kind::Copied) return {skip_copies(cause, outlet, step)};

    std::vector<Tracer::Point> sources;
    std::vector<std::string> constants;
    for (const Tracer::Point& source : cause.sources) {
      const Fact& fact = graph_.fact(source.part.outlet);
      if (!tracer_.is_constant(source.part.outlet)) {
        sources.push_back(source);
      } else if (const std::string value = short_value(fact), text = value.empty() ? fact.to_string() : value;
                 !std::ranges::count(constants, text)) {
        constants.push_back(text);
      }
    }
    if (sources.size() == 1) sources[0] = before_copies(sources[0]).first;
    step.reason = fmt::format("{} by {}", sources.empty() ? "set" : "computed", teacher_text(cause.teacher, outlet));
    if (!constants.empty()) step.reason += " with " + join(constants, ", ");
    if (!sources.empty()) step.reason += constants.empty() ? " from" : ", from";
    return sources;
  }

  // Where a part was before nodes passed it on as it is, and how many did.
  std::pair<Tracer::Point, int64_t> before_copies(Tracer::Point point) const {
    std::set<std::string_view> nodes;
    for (;;) {
      const Tracer::Cause cause = tracer_.cause_of(point);
      const bool passes_on = cause.kind == Kind::Copied && cause.teacher == point.part.outlet.node;
      if (!passes_on || tracer_.is_constant(cause.sources[0].part.outlet)) return {point, std::ssize(nodes)};
      nodes.insert(graph_.node(cause.teacher).name);
      point = cause.sources[0];
    }
  }

  // Such a run makes one step, as long as it keeps its direction.
  Tracer::Point skip_copies(const Tracer::Cause& first, Outlet outlet, Step& step) const {
    const bool is_forwards = first.teacher == outlet.node;
    const auto [point, others] =
        is_forwards ? before_copies(first.sources[0]) : std::pair(first.sources[0], int64_t{0});
    const std::string teacher = teacher_text(first.teacher, outlet);
    step.reason = !is_forwards  ? teacher + " needs it to equal"
                  : others == 0 ? "passed on by " + teacher + " from"
                                : fmt::format("passed on by {} and {} from", teacher, counted(others, "earlier node"));
    return point;
  }

  std::string input_reason(const OutletPart& part) const {
    const std::string source = tracer_.input_source(*tracer_.input_position(part.outlet));
    const bool is_open = part.part == Part::Axis && graph_.fact(part.outlet).dim(part.index).is_symbolic();
    return "an input, " + (is_open && !source.starts_with("given") ? "left open by the model" : source);
  }

  const Graph& graph_;
  const Legend& legend_;
  const Tracer tracer_;
  std::set<std::tuple<Outlet, Part, int64_t, size_t>> explained_;
};

Outlet find_outlet(const Model& model, const std::string& name) {
  const std::optional<TensorId> id = model.file->find(name);
  if (!id) throw UsageError("--explain: " + model.file->describe_unknown_name(name));
  for (const NamedOutlet& output : model.graph.outputs()) {
    if (find_output(*model.file, output.name) == id) return output.outlet;
  }
  const std::string label = model.file->nodes().name_of(*id);
  for (NodeId node = 0; node < model.graph.size(); ++node) {
    const std::vector<Output>& outputs = model.graph.node(node).outputs;
    for (uint32_t port = 0; port < outputs.size(); ++port) {
      if (std::ranges::count(outputs[port].labels, label)) return {node, port};
    }
  }
  fail_with_hint<UsageError>(fmt::format("--explain: '{}' is not among the tensors that lead to the outputs", name),
                             "add " + option_text("--output-node", name));
}

}  // namespace

Explanation::Explanation(const Inspection& inspection, const std::string& name, const Unknowns& unknowns) : name(name) {
  const Model& model = inspection.model;
  const Outlet outlet = find_outlet(model, name);
  op = model.file->nodes()[model.file->find(name)->node].op;
  fact = inspection.listing.legend->abbreviated(model.graph.fact(outlet));
  Explainer explainer(inspection);
  traces.push_back(explainer.trace({outlet, Part::Type}));
  if (fact.rank().value_or(0) == 0) traces.push_back(explainer.trace({outlet, Part::Rank}));
  for (int axis = 0; axis < fact.rank().value_or(0); ++axis)
    traces.push_back(explainer.trace({outlet, Part::Axis, axis}));
  if (const std::optional<Dims> elements = short_value(fact).empty() ? std::nullopt : fact.dims()) {
    for (int64_t i = 0; i < std::ssize(*elements); ++i) traces.push_back(explainer.trace({outlet, Part::Element, i}));
  }
  if (const Unknowns::Cause* cause = unknowns.cause_of(outlet)) unknown = *cause;
}

}  // namespace tract
