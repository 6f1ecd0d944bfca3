#include "tf/graph/export/sizes.h"

#include <algorithm>

#include "core/facts/polynomial.h"

namespace tract::tf {
namespace {

Dim product_of(std::vector<Atom> factors) { return Dim(Polynomial{0, {{1, std::move(factors)}}}); }

}  // namespace

void Sizes::offer(Wire wire, const Fact& fact) {
  if (!fact.shape || fact.type == Type::Variant || std::ranges::none_of(*fact.shape, &Dim::is_symbolic)) return;
  if (fact.has_known_dims()) tensors_.emplace(to_string(*fact.shape), wire);
  for (int axis = 0; axis < *fact.rank(); ++axis) {
    const Dim dim = fact.dim(axis);
    const Polynomial* sum = dim.expression();
    if (!sum) continue;
    sources_.emplace(dim.to_string(), Source{wire, *fact.rank(), axis, 1, 0});
    if (sum->terms.size() > 1) continue;
    sources_.emplace(product_of(sum->terms[0].factors).to_string(),
                     Source{wire, *fact.rank(), axis, sum->terms[0].coefficient, sum->constant});
  }
}

Wire Sizes::write(const SymbolicConst& constant) {
  const Type type = constant.type == Type::I32 ? Type::I32 : Type::I64;
  const std::string text = to_string(constant.elements);
  const std::pair key(text + to_string(constant.shape), constant.type);
  if (const auto found = written_.find(key); found != written_.end()) return found->second;
  Wire result;
  if (constant.shape.empty()) {
    result = write(constant.elements[0], type);
  } else if (const auto whole = tensors_.find(text); whole != tensors_.end()) {
    result = shape_of(whole->second, type);
  } else {
    Wires elements;
    for (const Dim& element : constant.elements) elements.push_back(write(element, type));
    result = writer_.add("Pack", elements);
  }
  if (constant.shape.size() > 1) result = writer_.add("Reshape", {result, writer_.ints(constant.shape)});
  if (type != constant.type) result = writer_.add("Cast", {result}, {{"DstT", constant.type}});
  return written_[key] = result;
}

Wire Sizes::shape_of(Wire wire, Type type) {
  const auto [entry, is_new] = shapes_.try_emplace({wire, type});
  if (is_new) entry->second = writer_.add("Shape", {wire}, {{"out_type", type}});
  return entry->second;
}

Wire Sizes::write(const Dim& dim, Type type) {
  if (const auto number = dim.integer()) return writer_.constant(Tensor::scalar(*number).cast(type));
  const std::pair key(dim.to_string(), type);
  if (const auto found = written_.find(key); found != written_.end()) return found->second;
  const auto source = sources_.find(key.first);
  const Wire wire = source == sources_.end() ? compute(dim, type) : read(source->second, type);
  return written_[key] = wire;
}

Wire Sizes::read(const Source& source, Type type) {
  const Wire shape = shape_of(source.wire, type);
  Wires& dims = unpacked_[shape];
  if (dims.empty()) dims = writer_.add_all("Unpack", {shape}, {{"num", source.rank}});
  Wire wire = dims[source.axis];
  if (source.intercept != 0) wire = writer_.add("Sub", {wire, write(source.intercept, type)});
  return source.slope == 1 ? wire : writer_.add("FloorDiv", {wire, write(source.slope, type)});
}

// Takes one operation off the expression.
Wire Sizes::compute(const Dim& dim, Type type) {
  const auto apply = [&](std::string_view op, const Dim& a, const Dim& b) {
    const Wire left = write(a, type);
    return writer_.add(op, {left, write(b, type)});
  };
  const Polynomial sum = to_polynomial(dim);
  if (sum.constant != 0) return apply("AddV2", dim - sum.constant, sum.constant);
  const Monomial& last = sum.terms.back();
  if (const Dim term(Polynomial{0, {last}}); sum.terms.size() > 1) return apply("AddV2", dim - term, term);
  if (last.coefficient != 1) return apply("Mul", product_of(last.factors), last.coefficient);
  const Atom& atom = last.factors.back();
  if (last.factors.size() > 1) {
    return apply("Mul", product_of({last.factors.begin(), last.factors.end() - 1}), product_of({atom}));
  }
  switch (atom.kind) {
    case Atom::Kind::FloorDiv: return apply("FloorDiv", atom.left, atom.right);
    case Atom::Kind::Min: return apply("Minimum", atom.left, atom.right);
    case Atom::Kind::Max: return apply("Maximum", atom.left, atom.right);
    case Atom::Kind::Broadcast:
      return writer_.add("SelectV2", {apply("Equal", atom.left, 1), write(atom.right, type), write(atom.left, type)});
    case Atom::Kind::Stretch:
      return writer_.add("SelectV2", {apply("Equal", atom.left, 1), write(atom.right, type), write(Dim(1), type)});
    default:
      fail_with_hint(fmt::format("the size {} cannot be read off the shape of any tensor", atom.symbol),
                     fmt::format("bind it with --set {}=N", atom.symbol));
  }
}

}  // namespace tract::tf
