#include "core/ops/state/variable.h"

#include "core/graph/kernel.h"

namespace tract::ops {
namespace {

const Variable* variable_in(const Tensor& handle) {
  if (handle.size() != 1 || handle.type() != Type::Variant) return nullptr;
  return dynamic_cast<const Variable*>(handle.values<Handle>()[0].get());
}

const Variable& required_variable(const Tensor& handle) {
  const Variable* variable = variable_in(handle);
  if (!variable) fail("its first input is not a variable");
  return *variable;
}

struct ReadKernel : Kernel {
  void run(const Call& call) const override {
    const Variable& variable = required_variable(call.in[0]);
    const auto assigned = call.session.variables.find(variable.name);
    const Tensor& value = assigned == call.session.variables.end() ? variable.initial : assigned->second;
    if (!value) throw Error(variable.problem);
    Tensor& result = call.out[0];
    if (result && result.type() == value.type() && result.shape() == value.shape()) {
      result.assign(value);
    } else {
      result = value;
    }
  }
};

struct WriteKernel : Kernel {
  // Never in place, since a frozen state may share the old value.
  void run(const Call& call) const override {
    call.session.variables[required_variable(call.in[0]).name] = call.in[1].owned();
  }
};

struct IsSetKernel : Kernel {
  void run(const Call& call) const override {
    const Variable& variable = required_variable(call.in[0]);
    call.out[0].assign(Tensor::scalar(variable.initial || call.session.variables.contains(variable.name)));
  }
};

}  // namespace

const Variable* Variable::behind(const Fact& handle) { return variable_in(handle.value); }

void ReadVariable::rules(Solver& s, Ports in, Ports out) const {
  s.equals(in[0].type, Type::Variant);
  s.equals(out[0].type, type);
  const Variable* variable = Variable::behind(*in[0]);
  if (!variable) return;
  s.equals(out[0], variable->fact);
  if (!variable->is_assigned && variable->initial) s.equals(out[0].value, variable->initial);
}

std::unique_ptr<Kernel> ReadVariable::prepare(const Preparation& /*preparation*/) const {
  return std::make_unique<ReadKernel>();
}

void WriteVariable::rules(Solver& s, Ports in, Ports /*out*/) const {
  s.equals(in[0].type, Type::Variant);
  if (const Variable* variable = Variable::behind(*in[0])) s.equals(in[1], variable->fact);
}

std::unique_ptr<Kernel> WriteVariable::prepare(const Preparation& /*preparation*/) const {
  return std::make_unique<WriteKernel>();
}

void IsVariableSet::rules(Solver& s, Ports in, Ports out) const {
  s.equals(in[0].type, Type::Variant);
  s.equals(out[0], Fact(Type::Bool, Dims{}));
}

std::unique_ptr<Kernel> IsVariableSet::prepare(const Preparation& /*preparation*/) const {
  return std::make_unique<IsSetKernel>();
}

}  // namespace tract::ops
