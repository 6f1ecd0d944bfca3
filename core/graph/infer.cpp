#include "core/graph/infer.h"

#include <algorithm>
#include <numeric>

#include "core/graph/leaves.h"

namespace tract {
namespace {

// Analysis computes only the values that could decide a shape. Folding does the rest.
constexpr int64_t kMaxEvaluated = 256;

std::vector<Fact*> pointers_to(Facts& facts) {
  std::vector<Fact*> pointers;
  pointers.reserve(facts.size());
  for (Fact& fact : facts) pointers.push_back(&fact);
  return pointers;
}

bool is_blank(const Fact* fact) { return !fact->type && !fact->shape; }

void run_rules(const Op& op, std::span<Fact* const> in, std::span<Fact* const> out, Solver& solver) {
  if (op.settles_at_once() && std::ranges::all_of(in, &Fact::is_fixed) && std::ranges::all_of(out, is_blank))
    return op.rules(solver, Ports(in), Ports(out));
  size_t lessons = 0;
  do {
    lessons = solver.lesson_count();
    op.rules(solver, Ports(in), Ports(out));
  } while (solver.lesson_count() != lessons);
}

bool is_small(const Fact* fact) { return fact->size().integer().value_or(0) <= kMaxEvaluated; }

// `out` is what the rules make of `in`.
Tensors evaluate_into(const Op& op, const Tensors& in, std::span<Fact* const> out) {
  if (op.is_view()) return {in[0].reshaped(out[0]->fixed_shape().value_or(in[0].shape()))};
  Tensors results;
  for (const Fact* fact : out)
    results.push_back(fact->is_fixed() ? Tensor(*fact->type, *fact->fixed_shape()) : Tensor());
  op.eval(in, results);
  return results;
}

// What the readers need of an output must be checked and not trusted, so it has no say in the evaluation.
void evaluate_constants(const Op& op, std::span<Fact* const> in, std::span<Fact* const> out, bool readers_spoke,
                        Solver& solver) {
  if (!op.is_view() && !(std::ranges::all_of(in, is_small) && std::ranges::all_of(out, is_small))) return;
  Tensors values;
  values.reserve(in.size());
  for (const Fact* fact : in) values.push_back(fact->value);
  const Tensors results = readers_spoke ? evaluate(op, values) : evaluate_into(op, values, out);
  for (size_t i = 0; i < out.size(); ++i) solver.equals(Port(out[i]).value, results[i]);
}

// Numbers the input elements from 1, runs the op on those numbers, and sees where each lands. A 0 is the op's padding.
void move_symbolic_elements(const Op& op, std::span<Fact* const> in, std::span<Fact* const> out, Solver& solver) {
  const auto is_carrier = [](const Fact* fact) { return fact->type && is_integer(*fact->type) && fact->dims(); };
  if (!std::ranges::all_of(out, is_carrier)) return;
  Dims elements = {0};
  Tensors tickets;
  for (size_t i = 0; i < in.size(); ++i) {
    if (!op.moves(i, in.size())) {
      if (!in[i]->value) return;
      tickets.push_back(in[i]->value);
      continue;
    }
    if (!is_carrier(in[i])) return;
    const Dims dims = *in[i]->dims();
    Ints numbers(dims.size());
    std::iota(numbers.begin(), numbers.end(), int64_t(elements.size()));
    tickets.push_back(Tensor::from_ints(Type::I64, *in[i]->fixed_shape(), numbers));
    elements.insert(elements.end(), dims.begin(), dims.end());
  }
  if (std::none_of(elements.begin() + 1, elements.end(), [](const Dim& dim) { return dim.is_known(); })) return;
  const Tensors results = op.is_view() ? Tensors{tickets[0]} : evaluate(op, tickets);
  for (size_t i = 0; i < out.size(); ++i) {
    Dims moved;
    for (const int64_t ticket : results[i].ints()) moved.push_back(elements[ticket]);
    solver.equals(Port(out[i]).value, moved);
  }
}

}  // namespace

void solve(const Op& op, std::span<Fact* const> in, std::span<Fact* const> out, Solver& solver) {
  const bool readers_spoke = !std::ranges::all_of(out, is_blank);
  run_rules(op, in, out, solver);
  const auto is_constant = [](const Fact* fact) { return bool(fact->value); };
  if (in.empty() || op.purity() != Purity::Pure || std::ranges::all_of(out, is_constant)) return;
  if (!std::ranges::all_of(in, is_constant)) {
    if (op.moves(0, in.size()) || op.moves(1, in.size())) move_symbolic_elements(op, in, out, solver);
  } else if (op.has_eval()) {
    evaluate_constants(op, in, out, readers_spoke, solver);
  }
}

namespace {

Facts infer_from(const Op& op, std::span<Fact* const> in) {
  Facts out(op.output_count());
  if (in.empty() && typeid(op) == typeid(Const)) {
    out[0] = Fact::constant(static_cast<const Const&>(op).value);
    return out;
  }
  Solver solver;
  try {
    solve(op, in, pointers_to(out), solver);
  } catch (Conflict& conflict) {
    conflict.sides.clear();  // they point to local variables
    throw;
  }
  return out;
}

}  // namespace

Facts infer(const Op& op, Facts in) { return infer_from(op, pointers_to(in)); }

Facts infer(const Op& op, size_t count, FunctionRef<const Fact&(size_t)> input) {
  Facts copies;
  copies.reserve(count);
  std::vector<Fact*> in(count);
  for (size_t i = 0; i < count; ++i) {
    const Fact& fact = input(i);
    in[i] = fact.is_complete() ? const_cast<Fact*>(&fact) : &copies.emplace_back(fact);  // rules cannot change those
  }
  return infer_from(op, in);
}

Facts infer(const Op& op, const Tensors& in) {
  Facts inputs, out(op.output_count());
  inputs.reserve(in.size());
  for (const Tensor& tensor : in) inputs.push_back(Fact::constant(tensor));
  Solver solver;
  try {
    run_rules(op, pointers_to(inputs), pointers_to(out), solver);
  } catch (Conflict& conflict) {
    conflict.sides.clear();
    throw;
  }
  return out;
}

Tensors evaluate(const Op& op, const Tensors& in) {
  Facts facts = infer(op, in);
  return evaluate_into(op, in, pointers_to(facts));
}

}  // namespace tract
