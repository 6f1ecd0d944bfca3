#include "core/facts/solver.h"

#include <algorithm>

#include "core/base/checked.h"
#include "core/base/limits.h"
#include "core/base/text.h"

namespace tract {
namespace {

[[noreturn]] void conflict(const std::string& cause, std::vector<FactPart> sides) {
  Conflict error(cause);
  error.sides = std::move(sides);
  throw error;
}

[[noreturn]] void refuse_axis(const FactPart& part) {
  conflict(fmt::format("it needs axis {} of a tensor of rank {}", part.index, *part.fact->rank()),
           {{part.fact, Part::Rank}});
}

// The same part, with an axis counted from the start.
inline FactPart resolved(FactPart part) {
  if (part.fact && part.part == Part::Axis && part.fact->shape) {
    const int rank = *part.fact->rank();
    if (part.index < -rank || part.index >= rank) refuse_axis(part);
    if (part.index < 0) part.index += rank;
  }
  return part;
}

// An integer says more than an expression, which says more than nothing. Facts only ever move up.
int precision(const Dim& dim) { return dim.integer() ? 2 : dim.is_known(); }

// Sizes are taken to fit in 32 bits, but narrower types wrap too easily to carry expressions.
bool carries(Type type, const Dim& value) { return value.integer() || type == Type::I32 || type == Type::I64; }

std::string describe_mismatch(const FactPart& part, const Dim& wanted, const Dim& got, std::string_view what) {
  const std::string need = wanted.to_string(), have = got.to_string();
  if (!what.empty()) return fmt::format("it needs {} {} and gets {}", need, what, have);
  if (part.part == Part::Rank) return fmt::format("it needs rank {} and gets {}", need, part.fact->to_string());
  if (part.part == Part::Element) return fmt::format("it needs {} as element {} and gets {}", need, part.index, have);
  return fmt::format("it needs {} on axis {} and gets {}", need, part.index, part.fact->to_string());
}

[[gnu::noinline]] Dim element_of(const Fact& fact, int64_t index) {
  if (fact.elements) return index < int64_t(fact.elements->size()) ? (*fact.elements)[index] : Dim();
  const Tensor& value = fact.value;
  if (value.type() == Type::I32 && value.size() <= kMaxSymbolicElements)
    return index < value.size() ? Dim(value.values<int32_t>()[index]) : Dim();
  const std::optional<Dims> all = value ? fact.dims() : std::nullopt;
  return all && index < int64_t(all->size()) ? (*all)[index] : Dim();
}

}  // namespace

Dim DimRef::get() const {
  if (part == Part::Rank) return fact->shape ? Dim(*fact->rank()) : Dim();
  if (part == Part::Axis) {
    if (!fact->shape) return {};
    const Dims& shape = *fact->shape;
    const size_t axis = index < 0 ? index + shape.size() : index;
    if (axis >= shape.size()) refuse_axis(*this);
    return shape[axis];
  }
  return element_of(*fact, index);
}

Fact* Ports::refuse_missing() const { fail("it has {} and needs more", counted(int64_t(size()), "input")); }

Facts Ports::facts() const {
  Facts copies;
  copies.reserve(size());
  for (const Fact* fact : facts_) copies.push_back(*fact);
  return copies;
}

Linear::Linear(DimRef ref) : constant_(0), terms_{{ref, 1}} {}

Linear::~Linear() = default;

Linear& Linear::add(const Linear& other, int64_t weight) {
  if (other.constant_.integer() != 0) constant_ = constant_ + other.constant_ * weight;
  for (const Term& term : other.terms_) terms_.push_back({term.ref, checked_mul(term.weight, weight)});
  return *this;
}

Linear operator+(const Linear& a, const Linear& b) { return Linear(a).add(b); }
Linear operator-(const Linear& a, const Linear& b) { return Linear(a).add(b, -1); }
Linear operator*(DimRef a, int64_t weight) { return Linear(0).add(a, weight); }

std::string Conflict::message() const {
  const bool of_types = !sides.empty() && sides[0].part == Part::Type;
  return fmt::format("{} conflict{}{}", of_types ? "types" : "shapes", node.empty() ? ": " : " ", Error::message());
}

Solver::Solver(bool keeps_lessons) : keeps_lessons_(keeps_lessons) {}
Solver::~Solver() = default;

void Solver::note(FactPart learnt, FactPart source) {
  ++lesson_count_;
  if (keeps_lessons_) lessons_.push_back({resolved(learnt), resolved(source)});
}

void Solver::learn(DimRef ref, const Dim& value, FactPart source) {
  Fact& fact = *ref.fact;
  if (precision(value) <= precision(ref.get())) return;
  if (ref.part == Part::Rank) {
    const std::optional<int64_t> rank = value.integer();
    if (!rank) return;
    if (*rank < 0 || *rank > kMaxRank)
      conflict(fmt::format("rank {} is past the limits of 0 and {}", *rank, kMaxRank), {});
    fact.shape = Dims(*rank);
  } else if (ref.part == Part::Axis) {
    if (!fact.shape) return;
    if (value.is_at_most(-1)) conflict(fmt::format("a dimension would be negative ({})", value.to_string()), {});
    (*fact.shape)[resolved(ref).index] = value;
  } else {
    if (!fact.type || fact.value || !carries(*fact.type, value)) return;
    std::optional<Dims> elements = fact.dims();
    if (!elements || ref.index >= int64_t(elements->size())) return;
    (*elements)[ref.index] = value;
    if (const std::optional<Ints> ints = to_ints(*elements)) {
      fact.value = Tensor::from_ints(*fact.type, *fact.fixed_shape(), *ints);
      elements.reset();
    }
    fact.elements = std::move(elements);
  }
  note(ref, source);
}

void Solver::equals(TypeRef a, TypeRef b) {
  if (a.get() == b.get()) return;
  if (a.get() && b.get()) {
    conflict(fmt::format("it needs {} and gets {}", name_of(*b.get()), name_of(*a.get())), {{a.fact}, {b.fact}});
  }
  if (a.get()) std::swap(a, b);
  a.fact->type = b.get();
  note({a.fact}, {b.fact});
}

void Solver::equals(TypeRef a, Type b) {
  if (a.get() == b) return;
  if (a.get()) conflict(fmt::format("it needs {} and gets {}", name_of(b), name_of(*a.get())), {{a.fact}});
  a.fact->type = b;
  note({a.fact});
}

void Solver::equals(const Linear& a, const Linear& b, std::string_view what) {
  const auto total = [](const Linear& side, const Linear::Term* left_out = nullptr) {
    Dim sum = side.constant_;
    for (const Linear::Term& term : side.terms_) {
      if (&term != left_out) sum = sum + (term.weight == 1 ? term.ref.get() : term.ref.get() * term.weight);
    }
    return sum;
  };
  const Dim left = total(a), right = total(b);
  if (same_size(left, right)) return;
  const bool asks_for_left = a.terms_.size() == 1 && a.terms_[0].weight == 1 && a.constant_ == 0 && !left.is_known();
  if (asks_for_left && right.integer() && !keeps_lessons_) return learn(a.terms_[0].ref, right, {});

  std::vector<FactPart> parts;
  const Linear::Term* vaguest = nullptr;
  int least = 2;
  bool is_on_left = false;
  for (const Linear* side : {&a, &b}) {
    for (const Linear::Term& term : side->terms_) {
      parts.push_back(resolved(term.ref));
      if (const int known = precision(term.ref.get()); known < least && term.weight != 0) {
        least = known;
        vaguest = &term;
        is_on_left = side == &a;
      }
    }
  }
  if (always_differ(left, right)) {
    if (parts.empty() && what.empty()) what = "as a size";
    const bool has_left_part = !a.terms_.empty() || parts.empty();
    conflict(describe_mismatch(parts.empty() ? FactPart{} : parts[0], has_left_part ? right : left,
                               has_left_part ? left : right, what),
             parts);
  }
  if (!vaguest) return;
  const Dim multiple = is_on_left ? right - total(a, vaguest) : left - total(b, vaguest);
  const Dim value = multiple / vaguest->weight;
  if (value.integer() && multiple.integer() && !same_size(value * vaguest->weight, multiple)) {
    conflict(fmt::format("it needs a multiple of {} and gets {}", vaguest->weight, multiple.to_string()), parts);
  }
  const bool is_first = parts[0].fact == vaguest->ref.fact && parts[0].part == vaguest->ref.part &&
                        parts[0].index == resolved(vaguest->ref).index;
  learn(vaguest->ref, value, parts.size() == 2 ? parts[is_first] : FactPart{});
}

// Most equations have one term a side, and either hold already or copy a dim. That needs no arithmetic.
void Solver::equals(DimRef a, DimRef b, std::string_view what) {
  const Dim left = a.get(), right = b.get();
  if (left == right) return;
  if (!left.is_known()) return learn(a, right, b);
  if (!right.is_known()) return learn(b, left, a);
  equals(Linear(a), Linear(b), what);
}

void Solver::equals(DimRef a, const Dim& b, std::string_view what) {
  const Dim known = a.get();
  if (!known.is_known()) return learn(a, b, {});
  if (b.is_known() && known != b) equals(Linear(a), Linear(b), what);
}

void Solver::equals(ShapeRef a, ShapeRef b) {
  if (a.get() == b.get()) return;
  if (!keeps_lessons_ && !(a.get() && b.get())) return a.get() ? equals(b, *a.get()) : equals(a, *b.get());
  equals(Port(a.fact).rank, Port(b.fact).rank);
  for (int axis = 0; axis < *a.fact->rank(); ++axis) equals(a[axis], b[axis]);
}

void Solver::equals(ShapeRef a, const Dims& b) {
  if (a.get() == b) return;
  const auto is_negative = [](const Dim& dim) { return dim.is_at_most(-1); };
  if (!keeps_lessons_ && !a.get() && b.size() <= kMaxRank && std::ranges::none_of(b, is_negative)) {
    a.fact->shape = b;
    return note({});
  }
  if (a.fact->rank() != int64_t(b.size())) equals(Port(a.fact).rank, int64_t(b.size()));
  for (size_t axis = 0; axis < b.size(); ++axis) equals(a[int64_t(axis)], b[axis]);
}

void Solver::equals(ValueRef a, ShapeRef b) {
  const Port vector(a.fact), tensor(b.fact);
  equals(vector.rank, 1);
  equals(vector.shape[0], tensor.rank, "dims");
  for (int axis = 0; axis < tensor->rank().value_or(0); ++axis) equals(a[axis], b[axis]);
  if (tensor->rank() == 0) equals(a, Dims{});
}

void Solver::equals(ValueRef a, const Dims& elements) {
  const std::optional<Dims> known = a.fact->type ? a.fact->dims() : std::nullopt;
  if (!known || known->size() != elements.size()) return;
  if (const std::optional<Ints> ints = to_ints(elements)) {
    if (!a.get()) equals(a, Tensor::from_ints(*a.fact->type, *a.fact->fixed_shape(), *ints));
    return;
  }
  for (size_t i = 0; i < elements.size(); ++i) learn(a[int64_t(i)], elements[i], {});
}

void Solver::equals(ValueRef a, const Tensor& b) {
  const Port port(a.fact);
  equals(port.type, b.type());
  if (!port->shape || !std::ranges::equal(*port->shape, b.shape())) equals(port.shape, to_dims(b.shape()));
  if (a.get()) return;
  a.fact->value = b.owned();
  a.fact->elements.reset();
  note({a.fact, Part::Value});
}

void Solver::alike(const Port& a, const Port& b) {
  equals(a.type, b.type);
  equals(a.shape, b.shape);
}

void Solver::equals(const Port& a, const Port& b) {
  alike(a, b);
  if (a->elements != b->elements || bool(a->value) != bool(b->value) || a->content != b->content) {
    equals(a, *b);
    equals(b, *a);
  }
}

void Solver::equals(const Port& a, const Fact& fact) {
  if (fact.type) equals(a.type, *fact.type);
  if (fact.shape) equals(a.shape, *fact.shape);
  if (fact.value) equals(a.value, fact.value);
  if (fact.elements) equals(a.value, *fact.elements);
  if (fact.content && a->content != fact.content) {
    Fact content = a->content ? *a->content : Fact();
    Solver inner;
    try {
      inner.equals(Port(&content), *fact.content);
    } catch (Conflict& error) {
      error.sides.clear();  // they point into the copy
      throw;
    }
    if (a->content && inner.lesson_count_ == 0) return;
    a.type.fact->content = std::make_shared<const Fact>(std::move(content));
    note({a.type.fact, Part::Value});
  }
}

void Solver::require(TypeRef type, bool (*accepts)(Type), std::string_view description) {
  if (type.get() && !accepts(*type.get())) {
    conflict(fmt::format("it needs {} and gets {}", description, name_of(*type.get())), {{type.fact}});
  }
}

void Solver::require_rank(const Port& port, int at_least) {
  if (port->rank().value_or(at_least) < at_least) {
    conflict(fmt::format("it needs rank {} or more and gets {}", at_least, port->to_string()), {port.rank});
  }
}

void Solver::broadcasts(ShapeRef out, const std::vector<ShapeRef>& inputs, int skipped) {
  const Port result(out.fact);
  const auto is_open = [](const ShapeRef& input) { return !input.get(); };
  const auto open_count = std::ranges::count_if(inputs, is_open);
  // Mostly one shape is the result, and the others are its last dims.
  const auto is_widest = [&](const ShapeRef& widest) {
    return std::ranges::all_of(inputs, [&](const ShapeRef& input) {
      const Dims &whole = *widest.get(), &part = *input.get();
      return part.size() <= whole.size() && same_sizes(part, std::span(whole).last(part.size()));
    });
  };
  if (open_count == 0 && skipped == 0 && !keeps_lessons_ && !out.get() && !inputs.empty() &&
      inputs[0].fact->is_fixed() && is_widest(inputs[0]))
    return equals(out, *inputs[0].get());

  int rank = skipped;
  for (const ShapeRef& input : inputs) rank = std::max(rank, input.fact->rank().value_or(0));
  if (open_count == 0 && result->rank() != rank) equals(result.rank, rank);
  // Only the open input can be what makes the result deeper than all the others.
  if (open_count == 1 && (rank == skipped || result->rank() > rank)) {
    equals(Port(std::ranges::find_if(inputs, is_open)->fact).rank, result.rank);
  }

  std::vector<FactPart> deciders;
  deciders.reserve(inputs.size());
  for (int axis = -skipped - 1; axis >= -result->rank().value_or(0); --axis) {
    Dim size = 1;
    deciders.clear();
    for (const ShapeRef& input : inputs) {
      const Dim dim = input.fact->dim(axis);
      if ((input.get() && *input.fact->rank() < -axis) || dim.integer() == 1) continue;
      deciders.push_back(resolved(input[axis]));
      if (dim.integer() && size.integer() && size.integer() != 1 && dim != size) {
        conflict(fmt::format("{} and {} do not broadcast: the shapes are incompatible", deciders[0].fact->to_string(),
                             input.fact->to_string()),
                 deciders);
      }
      size = broadcast(size, dim);
    }
    if (deciders.size() == 1 && deciders[0].fact->shape) {
      if (!same_size(size, result->dim(axis))) equals(out[axis], DimRef{deciders[0]});
    } else if (result->dim(axis).is_known()) {
      if (size == result->dim(axis)) continue;
      equals(out[axis], size);
      // Sizes that are known to be equal broadcast to themselves.
      const auto is_size = [&](FactPart part) { return same_size(DimRef{part}.get(), size); };
      if (!std::ranges::all_of(deciders, is_size)) continue;
      for (const FactPart& decider : deciders) equals(DimRef{decider}, out[axis]);
    } else {
      const auto decided = std::ranges::find_if(deciders, [&](FactPart part) { return DimRef{part}.get() == size; });
      learn(out[axis], size, decided == deciders.end() ? FactPart{} : *decided);
    }
  }
}

}  // namespace tract
