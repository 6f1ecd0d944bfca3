#pragma once

#include "core/graph/op.h"

namespace tract::ops {

enum class ReduceFn { Sum, Mean, Prod, Max, Min, All, Any };

/// (x, axes).
class Reduce : public Op {
 public:
  Reduce(ReduceFn fn, bool keep_dims) : fn(fn), keep_dims(keep_dims) {}
  std::string name() const override;
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  void eval(const Tensors& in, Tensors& out) const override;

  const ReduceFn fn;
  const bool keep_dims;
};

/// For each axis, whether `axes` lists it.
std::vector<bool> listed_axes(const Ints& axes, size_t rank);
/// The same, where it is an error to list an axis twice.
std::vector<bool> distinct_axes(const Ints& axes, size_t rank);

/// (x, axis): the position of the first greatest or least element.
class ArgExtreme : public Op {
 public:
  ArgExtreme(bool greatest, Type index_type) : greatest(greatest), index_type(index_type) {}
  std::string name() const override { return greatest ? "ArgMax" : "ArgMin"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  void eval(const Tensors& in, Tensors& out) const override;

  const bool greatest;
  const Type index_type;
};

enum class RunningFn { Sum, Prod, LogSumExp };
/// (x, axis): running totals. An exclusive one leaves out each element's own part.
OpPtr running_total(RunningFn fn, bool exclusive, bool reverse);

}  // namespace tract::ops
