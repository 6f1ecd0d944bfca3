#include "core/ops/math/equality.h"

#include <algorithm>

namespace tract::ops {

std::optional<bool> do_broadcast(const Fact& a, const Fact& b) {
  if (a.size() == 1 || b.size() == 1) return true;
  if (!a.shape || !b.shape) return std::nullopt;
  std::optional<bool> verdict = true;
  for (int axis = -std::min(*a.rank(), *b.rank()); axis < 0; ++axis) {
    const Dim left = a.dim(axis), right = b.dim(axis);
    if (always_differ(left, right) && always_differ(left, 1) && always_differ(right, 1)) return false;
    if (!same_size(left, right) && left != 1 && right != 1) verdict.reset();
  }
  return verdict;
}

void LenientEquality::rules(Solver& s, Ports in, Ports out) const {
  s.equals(in[1].type, in[0].type);
  s.equals(out[0].type, Type::Bool);
  const std::optional<bool> broadcasts = do_broadcast(*in[0], *in[1]);
  if (broadcasts) *broadcasts ? strict.rules(s, in, out) : s.equals(out[0].rank, 0);
}

void LenientEquality::eval(const Tensors& in, Tensors& out) const {
  if (do_broadcast(Fact::like(in[0]), Fact::like(in[1])).value_or(false)) return strict.eval(in, out);
  out[0].assign(Tensor::scalar(strict.fn == BinaryFn::NotEqual));
}

}  // namespace tract::ops
