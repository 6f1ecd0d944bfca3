// The fast path of element-wise ops, fused or alone.

#include "core/cpu/ops/fused_elementwise.h"

#include <algorithm>
#include <array>

#include "core/cpu/ops/element_steps.h"
#include "core/cpu/ops/op_kernels.h"
#include "core/graph/kernel.h"
#include "core/ops/array/select.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/unary.h"

namespace tract::ops {
namespace {

using Definition = FusedElementwise::Definition;

bool is_dense(const Walk& walk) {
  Dim stride = 1;
  for (size_t axis = walk.shape.size(); axis-- > 0; stride = stride * walk.shape[axis]) {
    if (walk.shape[axis] != 1 && walk.strides[axis] != stride) return false;
  }
  return walk.offset == 0;
}

// A loop of its own needs only the size of its elements.
kernels::Storage storage_for(const Fact& fact) {
  return fact.type == Type::C64 ? kernels::Storage::F64 : *element_storage(*fact.type);
}

std::vector<kernels::ElementInput> element_inputs(const Definition& d, const Facts& in) {
  std::vector<kernels::ElementInput> inputs;
  for (const Walk& walk : d.inputs) {
    inputs.push_back({*to_ints(walk.strides), *walk.offset.integer(), storage_for(in[inputs.size()])});
  }
  return inputs;
}

std::vector<kernels::Storage> storages_of(const Facts& facts) {
  std::vector<kernels::Storage> storages;
  for (const Fact& fact : facts) storages.push_back(storage_for(fact));
  return storages;
}

class ElementwiseKernel : public Kernel {
 public:
  ElementwiseKernel(const Definition& d, const Facts& in)
      : ElementwiseKernel(d, in, {d.program, *to_ints(d.shape), element_inputs(d, in), storages_of(d.results)}) {}
  ElementwiseKernel(const Definition& d, const Facts& in, kernels::Elementwise loop) : loop_(std::move(loop)) {
    for (size_t i = 0; i < in.size(); ++i) {
      overwritable_.push_back(d.results.size() == 1 && size_of(*in[i].type) == size_of(*d.results[0].type) &&
                              is_dense(d.inputs[i]));
    }
  }

  void run(const Call& call) const override {
    std::array<const void*, FusedElementwise::kMaxOperands> in;
    std::array<void*, FusedElementwise::kMaxOperands> out;
    auto next_in = in.begin();
    auto next_out = out.begin();
    for (const Tensor& tensor : call.in) *next_in++ = tensor.data();
    for (Tensor& tensor : call.out) *next_out++ = tensor.mutable_data();
    loop_.run(in.data(), out.data(), call.scratch, &call.session.threads);
  }

  size_t scratch_bytes(int threads) const override { return loop_.scratch_bytes(threads); }
  bool may_overwrite(size_t input) const override { return overwritable_[input]; }

 private:
  kernels::Elementwise loop_;
  std::vector<bool> overwritable_;
};

/// Leaves to plain evaluation the integer divisions that fail or overflow.
class DivisionKernel : public Kernel {
 public:
  DivisionKernel(const Binary& op, std::unique_ptr<Kernel> fast) : op_(op), fast_(std::move(fast)) {}

  void run(const Call& call) const override {
    const Tensor& divisors = call.in[1];
    const auto is_awkward = [](int64_t divisor) { return divisor == 0 || divisor == -1; };
    const bool awkward = divisors.type() == Type::I32 ? std::ranges::any_of(divisors.values<int32_t>(), is_awkward)
                                                      : std::ranges::any_of(divisors.values<int64_t>(), is_awkward);
    awkward ? op_.eval(call.in, call.out) : fast_->run(call);
  }

  size_t scratch_bytes(int threads) const override { return fast_->scratch_bytes(threads); }

 private:
  Binary op_;
  std::unique_ptr<Kernel> fast_;
};

std::unique_ptr<Kernel> prepare_alone(const Op& op, const Preparation& preparation) {
  Definition alone{.shape = *preparation.out[0].shape, .results = preparation.out};
  std::vector<int> operands;
  for (size_t slot = 0; slot < preparation.in.size(); ++slot) operands.push_back(alone.program.input(int(slot)));
  const Type type = *preparation.in.back().type;
  const TypedLoop typed = typed_loop_for(op, type);
  // Booleans are a quarter the size of the floats that a program would turn them into.
  const bool keeps_bytes = type == Type::Bool && typed.loop && dynamic_cast<const Binary*>(&op);
  const std::optional<int> result =
      keeps_bytes ? std::nullopt : add_element_steps(alone.program, op, preparation.in, operands);
  if (!result && !typed.loop) return nullptr;
  const Facts& in = preparation.in;
  for (const Fact& fact : in)
    alone.inputs.push_back(operand_walk(op, alone.inputs.size(), Walk::dense(*fact.shape), alone.shape));
  if (!result) {
    return std::make_unique<ElementwiseKernel>(
        alone, in,
        kernels::Elementwise(typed.loop, typed.operands, *to_ints(alone.shape), element_inputs(alone, in),
                             storages_of(alone.results)[0]));
  }
  alone.program.outputs = {*result};
  return std::make_unique<ElementwiseKernel>(alone, in);
}

}  // namespace

Attributes FusedElementwise::attributes() const {
  Attributes attributes = {{"formula", definition.formula}, {"over", to_string(definition.shape)}};
  for (size_t i = 0; i < definition.inputs.size(); ++i) {
    const Walk& input = definition.inputs[i];
    if (is_dense(input)) continue;
    attributes.emplace_back(fmt::format("x{}", i),
                            fmt::format("{} + strides {}", input.offset.to_string(), to_string(input.strides)));
  }
  return attributes;
}

void FusedElementwise::rules(Solver& s, Ports /*in*/, Ports out) const {
  for (size_t port = 0; port < out.size(); ++port) s.equals(out[port], definition.results[port]);
}

std::unique_ptr<Kernel> FusedElementwise::prepare(const Preparation& preparation) const {
  return std::make_unique<ElementwiseKernel>(definition, preparation.in);
}

OpPtr FusedElementwise::bind(const Bindings& bindings) const {
  if (to_ints(definition.shape) && std::ranges::all_of(definition.inputs, &Walk::is_fixed)) return nullptr;
  Definition bound = definition;
  for (Dim& dim : bound.shape) dim = dim.bind(bindings);
  for (Walk& input : bound.inputs) input = input.bind(bindings);
  for (Fact& result : bound.results) result = result.bind(bindings);
  return make_op<FusedElementwise>(std::move(bound));
}

std::unique_ptr<Kernel> kernel_for(const Unary& op, const Preparation& preparation) {
  return prepare_alone(op, preparation);
}
std::unique_ptr<Kernel> kernel_for(const Cast& op, const Preparation& preparation) {
  return prepare_alone(op, preparation);
}
std::unique_ptr<Kernel> kernel_for(const Binary& op, const Preparation& preparation) {
  std::unique_ptr<Kernel> kernel = prepare_alone(op, preparation);
  const bool divides =
      (op.fn == BinaryFn::FloorDiv || op.fn == BinaryFn::FloorMod) && is_integer(*preparation.in[0].type);
  return kernel && divides ? std::make_unique<DivisionKernel>(op, std::move(kernel)) : std::move(kernel);
}
std::unique_ptr<Kernel> kernel_for(const Select& op, const Preparation& preparation) {
  return prepare_alone(op, preparation);
}

}  // namespace tract::ops
