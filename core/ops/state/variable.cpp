#include "core/ops/state/variable.h"

#include "core/graph/infer.h"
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

const Tensor& value_of(const Variable& variable, const Session& session) {
  const auto assigned = session.variables.find(variable.name);
  const Tensor& value = assigned == session.variables.end() ? variable.initial : assigned->second;
  if (!value) throw Error(variable.problem);
  return value;
}

struct ReadKernel : Kernel {
  explicit ReadKernel(bool shares) : shares(shares) {}

  void run(const Call& call) const override {
    const Tensor& value = value_of(required_variable(call.in[0]), call.session);
    Tensor& result = call.out[0];
    if (!shares && result && result.type() == value.type() && result.shape() == value.shape()) {
      result.assign(value);
    } else {
      result = value;
    }
  }

  const bool shares;
};

struct UpdateKernel : Kernel {
  explicit UpdateKernel(OpPtr update) : update(std::move(update)) {}

  void run(const Call& call) const override {
    const Variable& variable = required_variable(call.in[0]);
    // A frozen state, an earlier read or the model itself may share the old value.
    if (const Tensor& old = value_of(variable, call.session); !old.is_sole_owner() || &old == &variable.initial) {
      call.session.variables[variable.name] = old.clone();
    }
    Tensors in = call.in, out = {call.session.variables[variable.name]};
    in[0] = out[0];
    infer(*update, in);
    update->eval(in, out);
    call.session.variables[variable.name] = std::move(out[0]);
  }

  const OpPtr update;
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

bool is_read_in_place(const Fact& value) {
  // Sharing takes a few allocations, which cost as much as copying this many elements.
  constexpr int64_t kMinShared = 4096;
  return value.size().is_at_least(kMinShared);
}

void ReadVariable::rules(Solver& s, Ports in, Ports out) const {
  s.equals(in[0].type, Type::Variant);
  s.equals(out[0].type, type);
  const Variable* variable = Variable::behind(*in[0]);
  if (!variable) return;
  s.equals(out[0], variable->fact);
  if (!variable->is_assigned && variable->initial) s.equals(out[0].value, variable->initial);
}

std::unique_ptr<Kernel> ReadVariable::prepare(const Preparation& preparation) const {
  return std::make_unique<ReadKernel>(is_read_in_place(preparation.out[0]));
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

void UpdateVariable::rules(Solver& s, Ports in, Ports /*out*/) const { s.equals(in[0].type, Type::Variant); }

std::unique_ptr<Kernel> UpdateVariable::prepare(const Preparation& /*preparation*/) const {
  return std::make_unique<UpdateKernel>(update);
}

}  // namespace tract::ops
