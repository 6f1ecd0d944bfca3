#pragma once

#include "core/kernels/integer/rescale.h"
#include "core/ops/image/resize.h"
#include "core/ops/math/reduce.h"
#include "core/ops/nn/pool.h"
#include "core/ops/quant/quantize.h"

// Averages of quantised elements, plain and weighted. Each takes the inputs of the ordinary op that it holds.
namespace tract::ops {

/// The mean of the stored integers, with ties away from zero.
class IntegerAveragePool : public Op {
 public:
  IntegerAveragePool(Ints kernel, Window window) : pool(PoolFn::Average, std::move(kernel), std::move(window)) {}
  std::string name() const override { return "Integer" + pool.name(); }
  Attributes attributes() const override { return pool.attributes(); }
  void rules(Solver& s, Ports in, Ports out) const override { pool.rules(s, in, out); }
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  void eval(const Tensors& in, Tensors& out) const override;

  const Pool pool;
};

/// A sum or a mean in TFLite's fixed-point arithmetic.
class IntegerReduce : public Op {
 public:
  IntegerReduce(ReduceFn fn, bool keep_dims, Quantisation x, Quantisation result)
      : reduce(fn, keep_dims), x(std::move(x)), result(std::move(result)) {}
  std::string name() const override { return "Integer" + reduce.name(); }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  void eval(const Tensors& in, Tensors& out) const override;

  /// For sums of `count` elements less their zero points. `count` is at least 1.
  kernels::Requantisation requantisation(int64_t count) const;

  const Reduce reduce;
  const Quantisation x, result;
};

/// Bilinear, with ties away from zero. Signed types have positions with 10 bits of fraction, and u8 is weighed in f32.
class IntegerResize : public Op {
 public:
  /// A position between two inputs. `weight` is the second's.
  struct Sample {
    int64_t first, second;
    float weight;
  };

  explicit IntegerResize(ResizeGrid grid) : grid(grid) {}
  std::string name() const override { return "IntegerResizeBilinear"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;

  /// For an axis that goes from `from` elements to `to`. Neither is 0.
  std::vector<Sample> samples(Type type, int64_t from, int64_t to) const;

  const ResizeGrid grid;
};

}  // namespace tract::ops
