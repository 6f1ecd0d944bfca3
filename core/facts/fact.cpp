#include "core/facts/fact.h"

#include <algorithm>

template class std::vector<tract::Fact>;

namespace tract {
namespace {

void bind_all(std::optional<Dims>& dims, const Bindings& bindings) {
  if (!dims) return;
  for (Dim& dim : *dims) dim = dim.bind(bindings);
}

std::optional<Dims> common_dims(std::optional<Dims> a, const std::optional<Dims>& b) {
  if (!a || !b || a->size() != b->size()) return std::nullopt;
  for (size_t i = 0; i < a->size(); ++i) {
    if ((*a)[i] != (*b)[i]) (*a)[i] = {};
  }
  return a;
}

}  // namespace

Fact::Fact() = default;
Fact::Fact(std::optional<Type> type, std::optional<Dims> shape) : type(type), shape(std::move(shape)) {}
Fact::Fact(const Fact&) = default;
Fact::Fact(Fact&&) noexcept = default;
Fact& Fact::operator=(const Fact&) = default;
Fact& Fact::operator=(Fact&&) noexcept = default;
Fact::~Fact() = default;

Fact Fact::like(const Tensor& tensor) { return {tensor.type(), to_dims(tensor.shape())}; }

Fact Fact::constant(Tensor value) {
  Fact fact = like(value);
  fact.value = std::move(value);
  return fact;
}

Dim Fact::dim(int64_t axis) const {
  const int64_t count = rank().value_or(0);
  if (axis < -count || axis >= count) return {};
  return (*shape)[axis < 0 ? axis + count : axis];
}

Dim Fact::size() const { return shape ? product(*shape) : Dim(); }

std::optional<Shape> Fact::fixed_shape() const { return shape ? to_ints(*shape) : std::nullopt; }

bool Fact::has_known_dims() const { return shape && std::ranges::all_of(*shape, &Dim::is_known); }

bool Fact::is_fixed() const {
  return type && shape && std::ranges::all_of(*shape, [](const Dim& dim) { return dim.integer().has_value(); });
}

std::optional<Ints> Fact::ints() const {
  if (value && (is_integer(value.type()) || value.type() == Type::Bool)) return value.ints();
  return std::nullopt;
}

std::optional<int64_t> Fact::integer() const {
  const std::optional<Ints> all = value.size() == 1 ? ints() : std::nullopt;
  return all ? std::optional(all->front()) : std::nullopt;
}

std::optional<Dims> Fact::dims() const {
  if (elements) return elements;
  if (type && (!is_integer(*type) || type == Type::U64)) return std::nullopt;
  const std::optional<int64_t> count = size().integer();
  if (!count || *count > kMaxSymbolicElements || !fixed_shape()) return std::nullopt;  // [N,0] has a size too
  return value ? to_dims(value.ints()) : Dims(*count);
}

Fact Fact::bind(const Bindings& bindings) const {
  Fact bound = *this;
  bind_all(bound.shape, bindings);
  bind_all(bound.elements, bindings);
  if (content) bound.content = std::make_shared<const Fact>(content->bind(bindings));
  if (const auto all = bound.elements ? to_ints(*bound.elements) : std::nullopt; all && bound.is_fixed()) {
    return constant(Tensor::from_ints(*type, *bound.fixed_shape(), *all));
  }
  return bound;
}

bool Fact::operator==(const Fact& other) const {
  const bool same_content = content && other.content ? *content == *other.content : content == other.content;
  return type == other.type && shape == other.shape && value == other.value && elements == other.elements &&
         same_content;
}

std::string Fact::to_string() const {
  if (content) return "variant<" + content->to_string() + ">";
  return std::string(type ? name_of(*type) : "?") + (shape ? tract::to_string(*shape) : "[...]");
}

Fact either(const Fact& a, const Fact& b) {
  if (a.value && a.value == b.value) return a;
  Fact both(a.type == b.type ? a.type : std::nullopt, common_dims(a.shape, b.shape));
  if (both.is_fixed()) both.elements = common_dims(a.dims(), b.dims());
  if (both.elements && std::ranges::none_of(*both.elements, &Dim::is_known)) both.elements.reset();
  if (a.content && b.content) both.content = std::make_shared<const Fact>(either(*a.content, *b.content));
  return both;
}

}  // namespace tract
