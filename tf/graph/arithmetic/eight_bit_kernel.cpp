#include "tf/graph/arithmetic/eight_bit_kernel.h"

#include <utility>

#include "core/cpu/ops/choose_kernel.h"
#include "core/ops/quant/integer_product.h"
#include "core/ops/quant/quantize.h"
#include "tf/graph/arithmetic/quantise.h"

namespace tract::ops {
namespace {

CodeRange range_of(Type type, const Tensor& low, const Tensor& high) {
  return {type, low.values<float>()[0], high.values<float>()[0]};
}

// Nothing if it lies outside the type.
std::optional<int64_t> code_of_zero(Type type, const Tensor& low, const Tensor& high) {
  const auto code = double(range_of(type, low, high).exact_code(0));
  const auto [least, greatest] = integer_range(storage_of(type));
  return code >= double(least) && code <= double(greatest) ? std::optional(int64_t(code)) : std::nullopt;
}

class EightBitKernel final : public Kernel {
 public:
  EightBitKernel(const Op& plain, std::unique_ptr<Kernel> sums) : plain_(plain), sums_(std::move(sums)) {}

  size_t scratch_bytes(int threads) const override { return sums_->scratch_bytes(threads); }

  std::unique_ptr<KernelState> make_state(Session& session) const override {
    auto state = std::make_unique<Operands>();
    state->inner = sums_->make_state(session);
    return state;
  }

  void run(const Call& call) const override {
    const std::optional<int64_t> zero = code_of_zero(call.in[0].type(), call.in[2], call.in[3]);
    if (!zero) return plain_.eval(call.in, call.out);
    auto& state = *static_cast<Operands*>(call.state);
    state.tensors[IntegerProduct::kX] = call.in[0];
    state.tensors[IntegerProduct::kWeights] = call.in[1];
    *state.tensors[IntegerProduct::kXZeroPoint].mutable_data() = std::byte(*zero);
    sums_->run({state.tensors, call.out, call.scratch, state.inner.get(), call.session});
    give_product_range(call.in, call.out);
  }

 private:
  struct Operands : KernelState {
    Tensors tensors = {{}, {}, Tensor(Type::U8, {}), {}};
    std::unique_ptr<KernelState> inner;
  };

  const Op& plain_;
  std::unique_ptr<Kernel> sums_;
};

class EightBitProduct final : public Op {
 public:
  EightBitProduct(Definition definition, OpPtr product) : plain_(std::move(definition)), sums_(std::move(product)) {}

  std::string name() const override { return plain_.name(); }
  Attributes attributes() const override { return plain_.attributes(); }
  size_t output_count() const override { return plain_.output_count(); }
  void rules(Solver& s, Ports in, Ports out) const override { plain_.rules(s, in, out); }
  void eval(const Tensors& in, Tensors& out) const override { plain_.eval(in, out); }
  Dim multiply_adds(const Facts& in, const Facts& out) const override { return plain_.multiply_adds(in, out); }

  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override {
    const Facts& in = preparation.in;
    const std::optional<int64_t> zero =
        in[4].value && in[5].value ? code_of_zero(*in[1].type, in[4].value, in[5].value) : std::nullopt;
    if (!zero) return nullptr;
    const Facts operands = {in[0], in[1], Fact(in[0].type, Dims()),
                            Fact::constant(Tensor::filled(storage_of(*in[1].type), {}, double(*zero)))};
    std::unique_ptr<Kernel> sums =
        choose_kernel(sums_, {operands, preparation.out, preparation.weights, preparation.options});
    return sums ? std::make_unique<EightBitKernel>(plain_, std::move(sums)) : nullptr;
  }

 private:
  Defined plain_;
  IntegerProduct sums_;
};

}  // namespace

OpPtr with_integer_kernel(Definition definition, OpPtr product) {
  return make_op<EightBitProduct>(std::move(definition), std::move(product));
}

void give_product_range(const Tensors& in, Tensors& out) {
  const float step = range_of(in[0].type(), in[2], in[3]).step() * range_of(in[1].type(), in[4], in[5]).step();
  out[1].mutable_values<float>()[0] = step * -0x1p31F;
  out[2].mutable_values<float>()[0] = step * 0x1p31F;
}

}  // namespace tract::ops
