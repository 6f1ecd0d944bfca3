#include "core/model/trace.h"

#include <algorithm>

#include "core/graph/infer.h"
#include "core/graph/leaves.h"
#include "core/ops/array/view.h"

namespace tract {
namespace {

// Finding what a result needs solves its node once per part of its inputs.
constexpr size_t kMaxProbedInputs = 12;

Dim number_of(const Fact& fact, const OutletPart& part) {
  if (part.part == Part::Rank) return fact.shape ? Dim(*fact.rank()) : Dim();
  if (part.part == Part::Axis) return fact.dim(part.index);
  const std::optional<Dims> elements = part.part == Part::Element ? fact.dims() : std::nullopt;
  return elements && part.index < int64_t(elements->size()) ? (*elements)[part.index] : Dim();
}

bool is_known(const Fact& fact, const OutletPart& part) {
  if (part.part == Part::Type) return fact.type.has_value();
  return part.part == Part::Value ? bool(fact.value) : number_of(fact, part).is_known();
}

// The known parts of a tensor that a part of that kind could follow from.
std::vector<OutletPart> candidates(Outlet outlet, const Fact& fact, Part wanted) {
  if (wanted == Part::Type) return {{outlet, Part::Type}};
  if (wanted == Part::Rank) return {{outlet, Part::Rank}};
  std::vector<OutletPart> parts;
  const bool has_value = fact.elements || (fact.value && fact.size().is_at_most(kMaxSymbolicElements));
  const std::optional<Dims> elements = has_value ? fact.dims() : std::nullopt;
  for (size_t i = 0; elements && i < elements->size(); ++i) parts.push_back({outlet, Part::Element, int64_t(i)});
  if (has_value && !elements) parts.push_back({outlet, Part::Value});
  // The shape of a vector of sizes is no news.
  for (int axis = 0; !has_value && axis < fact.rank().value_or(0); ++axis) parts.push_back({outlet, Part::Axis, axis});
  std::erase_if(parts, [&](const OutletPart& part) { return !is_known(fact, part); });
  return parts;
}

void forget(Fact& fact, const OutletPart& part) {
  std::optional<Dims> elements = part.part == Part::Element ? fact.dims() : std::nullopt;
  fact = Fact(fact.type, fact.shape);
  if (part.part == Part::Type) fact.type.reset();
  if (part.part == Part::Rank) fact.shape.reset();
  if (part.part == Part::Axis && fact.shape) (*fact.shape)[part.index] = {};
  if (elements) (*elements)[part.index] = {};
  fact.elements = std::move(elements);
}

}  // namespace

std::string part_text(const Fact& fact, const OutletPart& part) {
  if (!is_known(fact, part)) return "?";
  if (part.part == Part::Type) return std::string(name_of(*fact.type));
  if (part.part != Part::Value) return number_of(fact, part).to_string();
  return fact.rank() == 0 ? values_text(fact.value, 1) : "[" + values_text(fact.value, 8) + "]";
}

Tracer::Tracer(const Model& model, const AnalysisLog& log)
    : model_(model), graph_(model.graph), log_(log), lessons_(graph_.size()) {
  for (size_t i = 0; i < log.lessons.size(); ++i) lessons_[log.lessons[i].learnt.outlet.node].push_back(i);
}

std::optional<size_t> Tracer::last_lesson(Point point) const {
  const OutletPart& part = point.part;
  const bool is_of_value = part.part == Part::Element || part.part == Part::Value;
  const std::vector<size_t>& lessons = lessons_[part.outlet.node];
  for (auto lesson = lessons.rbegin(); lesson != lessons.rend(); ++lesson) {
    const OutletPart& learnt = log_.lessons[*lesson].learnt;
    if (*lesson >= point.time || learnt.outlet != part.outlet) continue;
    if (learnt.part == part.part && learnt.index == part.index) return *lesson;
    if (is_of_value && (learnt.part == Part::Value || (part.part == Part::Value && learnt.part == Part::Element)))
      return *lesson;
  }
  return std::nullopt;
}

// The log has no source for what a rule computes. So each part around the node is forgotten in turn, and those
// without which the rules no longer give the result are its sources.
std::vector<Tracer::Point> Tracer::needed_parts(size_t lesson, OutletPart part) const {
  const NodeId teacher = log_.lessons[lesson].teacher;
  const Node& node = graph_.node(teacher);
  const bool is_forwards = part.outlet.node == teacher;
  Outlets outlets = node.inputs;
  for (uint32_t port = 0; port < node.outputs.size(); ++port) outlets.push_back({teacher, port});
  const size_t target = std::ranges::find(outlets, part.outlet) - outlets.begin();
  Facts known;
  for (size_t i = 0; i < outlets.size(); ++i)
    known.push_back(is_forwards && i >= node.inputs.size() ? Fact() : graph_.fact(outlets[i]));
  if (!is_forwards) forget(known[target], part);

  const auto follows_from = [&](Facts facts) {
    std::vector<Fact*> pointers;
    for (Fact& fact : facts) pointers.push_back(&fact);
    try {
      Solver solver;
      const std::span all(pointers);
      solve(*node.op, all.first(node.inputs.size()), all.subspan(node.inputs.size()), solver);
    } catch (const Error&) {
      return false;
    }
    return is_known(facts[target], part);
  };
  std::vector<Point> needed;
  if (!follows_from(known)) return needed;
  // Last input first, and what is not needed stays forgotten: of two parts that say the same, the earlier is kept.
  const size_t count = std::min(is_forwards ? node.inputs.size() : outlets.size(), kMaxProbedInputs);
  for (size_t slot = count; slot-- > 0;) {
    const size_t first = needed.size();
    for (const OutletPart& other : candidates(outlets[slot], known[slot], part.part)) {
      Facts fewer = known;
      forget(fewer[slot], other);
      const bool was_known_then = last_lesson({other, lesson}) || !last_lesson({other});
      if (follows_from(fewer)) {
        if (needed.size() == first) known = std::move(fewer);
      } else if (was_known_then) {
        needed.push_back({other, lesson});
      }
    }
    std::rotate(needed.begin(), needed.begin() + ptrdiff_t(first), needed.end());
  }
  return needed;
}

Tracer::Cause Tracer::cause_of(Point point) const {
  using Kind = Cause::Kind;
  if (!is_known(graph_.fact(point.part.outlet), point.part)) return {Kind::Unknown};
  if (is_constant(point.part.outlet)) return {Kind::Constant};
  const std::optional<size_t> at = last_lesson(point);
  if (!at) return {input_position(point.part.outlet) ? Kind::Input : Kind::Computed, point.part.outlet.node};
  const AnalysisLog::Lesson& lesson = log_.lessons[*at];
  Cause cause{Kind::Computed, lesson.teacher};
  cause.sources = lesson.source ? std::vector<Point>{{*lesson.source, *at}} : needed_parts(*at, point.part);
  const auto text = [&](const Point& of) { return part_text(graph_.fact(of.part.outlet), of.part); };
  // Symbols that cancel are needed, but say nothing of a number.
  if (!lesson.source && number_of(graph_.fact(point.part.outlet), point.part).integer())
    std::erase_if(cause.sources,
                  [&](const Point& of) { return number_of(graph_.fact(of.part.outlet), of.part).is_symbolic(); });
  const auto is_varying = [&](const Point& source) { return !is_constant(source.part.outlet); };
  const auto first = std::ranges::find_if(cause.sources, is_varying);
  if (std::ranges::count_if(cause.sources, is_varying) == 1 && text(*first) == text(point)) cause.sources = {*first};
  if (cause.sources.size() == 1 && text(cause.sources[0]) == text(point)) cause.kind = Kind::Copied;
  return cause;
}

std::string Tracer::name_of(Outlet outlet) const {
  if (const std::optional<size_t> position = input_position(outlet)) return graph_.inputs()[*position].name;
  const std::vector<std::string>& labels = graph_.output(outlet).labels;
  return labels.empty() ? graph_.node(outlet).name : labels[0];
}

std::optional<size_t> Tracer::input_position(Outlet outlet) const {
  if (!graph_.node(outlet).as<Source>()) return std::nullopt;
  return std::ranges::find(graph_.inputs(), outlet, &NamedOutlet::outlet) - graph_.inputs().begin();
}

std::string Tracer::input_source(size_t position) const {
  if (!model_.described_by[position].empty()) return "given by " + model_.described_by[position];
  return model_.feeds[position].is_declared ? "declared by the model" : "as the nodes above the cut give it";
}

bool Tracer::is_constant(Outlet outlet) const {
  const Node& node = graph_.node(outlet);
  return node.as<Const>() || (node.as<ops::Identity>() && graph_.node(node.inputs[0]).as<Const>());
}

}  // namespace tract
