#include "core/cpu/ops/choose_kernel.h"

#include <array>

#include "core/cpu/ops/integer/integer_kernels.h"
#include "core/cpu/ops/op_kernels.h"
#include "core/ops/array/gather.h"
#include "core/ops/array/select.h"
#include "core/ops/copy.h"
#include "core/ops/image/resize.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/matmul.h"
#include "core/ops/math/reduce.h"
#include "core/ops/math/unary.h"
#include "core/ops/nn/attention.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/normalise.h"
#include "core/ops/nn/pool.h"

namespace tract {
namespace {

using namespace ops;

template <class T>
std::unique_ptr<Kernel> kernel_if(const Op& op, const Preparation& preparation) {
  const T* found = op_as<T>(&op);
  return found ? kernel_for(*found, preparation) : nullptr;
}

constexpr std::array kChoices = {
    kernel_if<ArgExtreme>,    kernel_if<Attention>, kernel_if<Binary>,    kernel_if<Cast>,    kernel_if<Conv>,
    kernel_if<ConvTranspose>, kernel_if<Gather>,    kernel_if<LayerNorm>, kernel_if<MatMul>,  kernel_if<Pool>,
    kernel_if<Reduce>,        kernel_if<Resize>,    kernel_if<Select>,    kernel_if<Softmax>, kernel_if<Unary>,
};

}  // namespace

std::unique_ptr<Kernel> choose_kernel(const Op& op, const Preparation& preparation) {
  for (const auto choice : kChoices) {
    if (auto kernel = choice(op, preparation)) return kernel;
  }
  if (auto kernel = integer_kernel(op, preparation)) return kernel;
  if (const auto* copy = dynamic_cast<const CopyOp*>(&op)) return kernel_for(*copy, preparation);
  std::unique_ptr<Kernel> own = op.prepare(preparation);
  return own || !op.updates_first_input() ? std::move(own) : in_place_kernel(op);
}

}  // namespace tract
