#include "core/ops/array/view.h"

#include <algorithm>

#include "core/ops/index_type.h"
#include "core/ops/math/reduce.h"

namespace tract::ops {
namespace {

// Where one dim of `open` is unknown, it is what the other tensor's size leaves.
void solve_last_dim(Solver& s, const Port& open, const Port& whole) {
  if (!open->shape || std::ranges::count(*open->shape, Dim()) != 1) return;
  Dims others = *open->shape;
  const auto axis = std::ranges::find(others, Dim()) - others.begin();
  others[axis] = 1;
  const Dim size = whole->size(), rest = product(others);
  if (rest.integer() != 0 && (!size.integer() || !rest.integer() || (size % rest).integer() == 0)) {
    s.equals(open.shape[axis], size / rest);
  }
}

// TensorFlow leaves zeros out on both sides when it works out -1 for an empty tensor.
Dim inferred_dim(Dims from, Dims to) {
  std::erase(to, Dim(-1));
  if (std::erase(to, Dim(0)) > 0) std::erase(from, Dim(0));
  // Dims that stand on both sides cancel, which keeps a quotient of polynomials short.
  std::erase_if(to, [&](const Dim& dim) {
    const auto same = dim.is_symbolic() ? std::ranges::find(from, dim) : from.end();
    return same != from.end() && (from.erase(same), true);
  });
  return product(from) / product(to);
}

// The axes of `wide` that are not `dropped` are those of `narrow`; the others have size 1.
void relate_unit_axes(Solver& s, const Port& wide, const Port& narrow, const std::vector<bool>& dropped) {
  s.equals(narrow.rank, std::count(dropped.begin(), dropped.end(), false));
  for (int axis = 0, kept = 0; axis < int(dropped.size()); ++axis) {
    dropped[axis] ? s.equals(wide.shape[axis], 1) : s.equals(wide.shape[axis], narrow.shape[kept++]);
  }
}

}  // namespace

void Identity::rules(Solver& s, Ports in, Ports out) const { s.equals(out[0], in[0]); }

Attributes Ensure::attributes() const { return {{"fact", fact.to_string()}}; }

void Ensure::rules(Solver& s, Ports in, Ports out) const {
  s.equals(in[0], fact);
  s.equals(out[0], in[0]);
}

void Reshape::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, in[0].type);
  require_index_type(s, in[1], "an integer shape");
  if (in[1]->rank() > 1) s.equals(in[1].rank, 1);
  if (in[1]->rank() == 1) s.equals(out[0].rank, in[1].shape[0], "dims");
  const std::optional<Dims> target = in[1]->dims();
  if (!target) return;
  s.equals(out[0].rank, int64_t(target->size()));
  if (std::ranges::count(*target, Dim(-1)) > 1)
    fail("it cannot reshape to {}: only one dim may be -1", to_string(*target));
  for (int axis = 0; axis < int(target->size()); ++axis) {
    const Dim& dim = (*target)[axis];
    if (dim.integer() != -1) {
      s.equals(out[0].shape[axis], dim);
    } else if (in[0]->shape) {
      s.equals(out[0].shape[axis], inferred_dim(*in[0]->shape, *target));
    }
  }
  solve_last_dim(s, out[0], in[0]);
  solve_last_dim(s, in[0], out[0]);
  const bool is_stuck = in[0]->size().integer() && to_ints(*target) && !out[0]->size().is_known();
  if (is_stuck || always_differ(in[0]->size(), out[0]->size())) {
    Conflict conflict(fmt::format("it cannot reshape the {} elements of {} to {}", in[0]->size().to_string(),
                                  in[0]->to_string(), to_string(*target)));
    for (int axis = 0; axis < *in[0]->rank(); ++axis) conflict.sides.push_back(in[0].shape[axis]);
    throw conflict;
  }
}

void ExpandDims::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, in[0].type);
  require_index_type(s, in[1], "an integer axis");
  s.equals(in[1]->size(), 1, "axis");
  s.equals(out[0].rank, in[0].rank + 1);
  if (in[1]->integer() && out[0]->shape)
    relate_unit_axes(s, out[0], in[0], listed_axes(*in[1]->ints(), *out[0]->rank()));
}

Attributes Squeeze::attributes() const { return {{"axes", axes}}; }

void Squeeze::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, in[0].type);
  if (axes.size() == 1) s.equals(in[0].rank, out[0].rank + 1);
  if (!in[0]->shape) return;
  std::vector<bool> dropped = listed_axes(axes, *in[0]->rank());
  for (int axis = 0; axes.empty() && axis < *in[0]->rank(); ++axis) {
    dropped[axis] = in[0]->dim(axis).integer() == 1;
    if (!dropped[axis] && !always_differ(in[0]->dim(axis), 1)) return;  // the rank depends on this dim
  }
  relate_unit_axes(s, in[0], out[0], dropped);
}

void OptionalInput::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, in[0].type);
  s.equals(out[0], declared);
}

}  // namespace tract::ops
