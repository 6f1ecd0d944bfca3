#include "core/graph/op.h"

#include "core/graph/axis_map.h"
#include "core/graph/kernel.h"

namespace tract {

Op::~Op() = default;

Attributes Op::attributes() const { return {}; }

void Op::eval(const Tensors& /*in*/, Tensors& /*out*/) const { fail("{} runs only as part of a plan", name()); }

std::unique_ptr<Kernel> Op::prepare(const Preparation& /*preparation*/) const { return nullptr; }

AxisMap Op::axis_map(size_t input, const Facts& in, const Facts& out) const {
  return is_elementwise() ? broadcast_axes(in[input], out[0]) : AxisMap();
}

std::optional<double> Op::harmless_value(size_t /*input*/, const Facts& /*in*/) const { return std::nullopt; }

Dim Op::multiply_adds(const Facts& /*in*/, const Facts& /*out*/) const { return 0; }

Tensors Op::parameters() const { return {}; }

Bodies Op::bodies() const { return {}; }

OpPtr Op::with_bodies(Bodies /*bodies*/) const { fail("{} holds no graph", name()); }

OpPtr Op::bind(const Bindings& /*bindings*/) const { return nullptr; }

}  // namespace tract
