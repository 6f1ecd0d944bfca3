#pragma once

#include <deque>
#include <mutex>

#include "core/control/region_op.h"
#include "core/runtime/plan.h"

namespace tract::ops {

/// The plan of a body. It is made when it is first needed, so that a fault in a body counts only if that runs.
class BodyPlan {
 public:
  BodyPlan(std::shared_ptr<const Graph> body, Facts arguments, PlanOptions options);
  std::shared_ptr<const Plan> get() const;

 private:
  std::shared_ptr<const Graph> body_;
  Facts arguments_;
  PlanOptions options_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Plan> plan_;
};

/// A body that is ready to run. An input keeps its value from run to run.
class RunningBody {
 public:
  RunningBody(const BodyPlan& plan, Session& session);

  /// Where an input of fixed shape lies. Null for any other, and for one that need not be given.
  std::byte* memory(size_t input) const { return inputs_[input].memory; }
  /// Gives the inputs `begin` to `end` the values from `values[first]` on.
  void feed(size_t begin, size_t end, const Tensors& values, size_t first);
  /// The outputs last until the next run, and may be fed back.
  const Tensors& run() { return state.run(); }

  State state;

 private:
  struct Input {
    /// Null if the body does not read it, or takes it as a constant.
    Tensor* tensor = nullptr;
    std::byte* memory = nullptr;
  };
  std::vector<Input> inputs_;
};

/// What the kernels of all region ops share: a plan per body, and nested states that freeze and thaw with the outer
/// one.
class RegionKernel : public Kernel {
 public:
  RegionKernel(const RegionOp& op, const Preparation& preparation);
  std::unique_ptr<KernelState> make_state(Session& session) const override;

 protected:
  /// `state` is one that `make_state` gave.
  static RunningBody& body(KernelState* state, size_t index);
  /// Makes `values` the call's outputs.
  static void give(const Call& call, const Tensors& values);

 private:
  std::deque<BodyPlan> plans_;
};

}  // namespace tract::ops
