#include "core/model/conflicts.h"

#include <algorithm>
#include <deque>
#include <set>

#include "core/base/text.h"
#include "core/graph/leaves.h"
#include "core/model/trace.h"

namespace tract {
namespace {

// Later conflicts mostly repeat the first, and each trace may cross the whole graph.
constexpr size_t kMaxTraced = 8;
constexpr size_t kMaxSides = 4;

class ConflictTracer {
 public:
  ConflictTracer(const Model& model, const AnalysisLog& log) : model_(model), tracer_(model, log) {}

  void explain(const AnalysisLog::Failure& failure, Error& error) const {
    const bool of_types = !failure.sides.empty() && failure.sides[0].part == Part::Type;
    std::vector<std::string> hints;
    for (const std::vector<OutletPart>& side : sides_of(failure)) {
      const std::vector<Outlet> path = path_to_source(side);
      error.details.push_back(path_text(path, of_types));
      const std::string hint = declaration_hint(path.back());
      if (!hint.empty() && !std::ranges::count(hints, hint)) hints.push_back(hint);
    }
    if (!hints.empty()) error.hint = join(hints, "; ");
    if (error.hint.empty())
      error.hint = "'analyse --explain TENSOR' traces each dim; -i overrides what the model declares of an input";
  }

 private:
  // The parts in question, tensor by tensor. Where the rules name none, any dim of an input may be at fault.
  std::vector<std::vector<OutletPart>> sides_of(const AnalysisLog::Failure& failure) const {
    std::vector<std::vector<OutletPart>> sides;
    const auto add = [&](const OutletPart& part) {
      const auto same = std::ranges::find(sides, part.outlet, [](const auto& side) { return side[0].outlet; });
      if (same != sides.end()) {
        same->push_back(part);
      } else if (sides.size() < kMaxSides) {
        sides.push_back({part});
      }
    };
    for (const OutletPart& part : failure.sides) {
      if (tracer_.cause_of({part}).kind != Tracer::Cause::Kind::Unknown) add(part);
    }
    if (sides.size() >= 2) return sides;
    for (const Outlet input : model_.graph.node(failure.node).inputs) {
      if (!sides.empty() && !failure.sides.empty() && sides[0][0].outlet == input) continue;
      for (int axis = 0; axis < model_.graph.fact(input).rank().value_or(0); ++axis) add({input, Part::Axis, axis});
      add({input, Part::Rank});
    }
    return sides;
  }

  // An input that the user described is the likeliest culprit, then any input, then a constant.
  int suspicion(Outlet outlet, Tracer::Cause::Kind kind) const {
    if (kind != Tracer::Cause::Kind::Input) return 1;
    return model_.described_by[*tracer_.input_position(outlet)].empty() ? 2 : 3;
  }

  // The tensors from a side to the most suspect of its sources.
  std::vector<Outlet> path_to_source(const std::vector<OutletPart>& side) const {
    struct Visit {
      Tracer::Point point;
      size_t from;
    };
    std::deque<Visit> visits;
    std::set<std::tuple<Outlet, Part, int64_t>> seen;
    for (const OutletPart& part : side) visits.push_back({{part}, SIZE_MAX});
    size_t best = 0;
    int highest = 0;
    for (size_t at = 0; at < visits.size() && highest < 3; ++at) {
      const Tracer::Cause cause = tracer_.cause_of(visits[at].point);
      const int score = cause.sources.empty() ? suspicion(visits[at].point.part.outlet, cause.kind) : 0;
      if (score > highest) std::tie(best, highest) = std::pair(at, score);
      for (const Tracer::Point& source : cause.sources) {
        if (seen.emplace(source.part.outlet, source.part.part, source.part.index).second)
          visits.push_back({source, at});
      }
    }
    std::vector<Outlet> path;
    for (size_t at = best; at != SIZE_MAX; at = visits[at].from) path.push_back(visits[at].point.part.outlet);
    std::ranges::reverse(path);
    return path;
  }

  std::string fact_text(Outlet outlet, bool of_types) const {
    const Fact& fact = model_.graph.fact(outlet);
    if (of_types || !fact.shape) return fact.to_string();
    const bool has_elements = fact.rank() <= 1 && (fact.value || fact.elements) && fact.dims();
    if (!has_elements) return to_string(*fact.shape);
    return fact.to_string() + " = " + (fact.rank() == 0 ? fact.dims()->front().to_string() : to_string(*fact.dims()));
  }

  // The side itself, the nearest tensor on the way that looks different, and the source.
  std::string path_text(const std::vector<Outlet>& path, bool of_types) const {
    const Outlet side = path.front(), source = path.back();
    const std::optional<size_t> input = tracer_.input_position(source);
    const char* kind = input ? "input " : tracer_.is_constant(source) ? "constant " : "";
    const std::string note = input ? " (" + tracer_.input_source(*input) + ")" : "";
    const std::string name = tracer_.name_of(side), fact = fact_text(side, of_types);
    if (name == tracer_.name_of(source)) return fmt::format("{}'{}' is {}{}", kind, name, fact, note);
    std::string text = fmt::format("'{}' is {}", name, fact);
    const auto between = std::ranges::find_if(
        path, [&](Outlet outlet) { return tracer_.name_of(outlet) != name && fact_text(outlet, of_types) != fact; });
    if (between != path.end() && *between != source)
      text += fmt::format(", from '{}' {}", tracer_.name_of(*between), fact_text(*between, of_types));
    return text + fmt::format(", from {}'{}' {}{}", kind, tracer_.name_of(source), fact_text(source, of_types), note);
  }

  std::string declaration_hint(Outlet source) const {
    const std::optional<size_t> input = tracer_.input_position(source);
    if (!input || model_.described_by[*input].empty() || !model_.feeds[*input].is_declared) return {};
    const Fact declared = model_.file->declared_fact(model_.file->nodes()[model_.feeds[*input].id.node]);
    const Fact& given = model_.graph.fact(source);
    const std::string start = fmt::format("the model declares '{}' as ", tracer_.name_of(source));
    if (declared.type && declared.type != given.type) return start + declared.to_string();
    if (!declared.shape || !given.shape) return {};
    const auto allows = [](const Dim& wanted, const Dim& dim) { return !wanted.is_known() || wanted == dim; };
    return std::ranges::equal(*declared.shape, *given.shape, allows) ? "" : start + to_string(*declared.shape);
  }

  const Model& model_;
  const Tracer tracer_;
};

// The log keeps plain Errors.
std::exception_ptr as_thrown(const AnalysisLog::Failure& failure, const Error& error) {
  if (!failure.is_conflict) return std::make_exception_ptr(error);
  Conflict conflict(error.what());
  static_cast<Error&>(conflict) = error;
  for (const OutletPart& side : failure.sides) conflict.sides.push_back({nullptr, side.part, side.index});
  return std::make_exception_ptr(conflict);
}

}  // namespace

std::vector<std::exception_ptr> traced_conflicts(const Model& model, const AnalysisLog& log) {
  std::vector<std::exception_ptr> conflicts;
  if (log.failures.empty()) return conflicts;
  const ConflictTracer tracer(model, log);
  for (const AnalysisLog::Failure& failure : log.failures) {
    Error error = failure.error;
    if (conflicts.size() < kMaxTraced) tracer.explain(failure, error);
    conflicts.push_back(as_thrown(failure, error));
  }
  return conflicts;
}

void restart_from(Graph& graph, const Facts& inputs) {
  for (const NodeId id : graph.order()) {
    if (graph.node(id).as<Const>()) continue;
    for (uint32_t port = 0; port < graph.node(id).outputs.size(); ++port) graph.mutable_fact({id, port}) = {};
  }
  for (size_t i = 0; i < inputs.size(); ++i) graph.mutable_fact(graph.inputs()[i].outlet) = inputs[i];
}

void throw_traced_conflict(Model model, const Facts& inputs) {
  restart_from(model.graph, inputs);
  AnalysisLog log;
  analyse_with_symbols(model.graph, &log);
  if (log.failures.empty()) return;
  log.failures.erase(log.failures.begin() + 1, log.failures.end());
  std::rethrow_exception(traced_conflicts(model, log)[0]);
}

}  // namespace tract
