#include "core/control/branch.h"

#include <exception>

#include "core/control/list.h"
#include "core/control/region_kernel.h"

namespace tract::ops {
namespace {

size_t choose(Branch::Kind kind, const Tensor& selector, size_t count) {
  if (kind == Branch::Kind::If) return is_true(selector) ? 0 : 1;
  if (selector.size() != 1) fail("its index should be a scalar, and is {}", Fact::like(selector).to_string());
  const int32_t index = selector.values<int32_t>()[0];
  return index >= 0 && size_t(index) < count ? index : count - 1;
}

class BranchKernel : public RegionKernel {
 public:
  BranchKernel(const Branch& op, const Preparation& preparation)
      : RegionKernel(op, preparation), kind_(op.kind), count_(op.bodies().size()) {}

  void run(const Call& call) const override {
    RunningBody& taken = body(call.state, choose(kind_, call.in[0], count_));
    taken.feed(0, call.in.size() - 1, call.in, 1);
    give(call, taken.run());
  }

 private:
  Branch::Kind kind_;
  size_t count_;
};

}  // namespace

bool is_true(const Tensor& predicate) {
  if (predicate.rank() > 0) return predicate.size() > 0;
  if (predicate.type() == Type::Bool) return predicate.values<bool>()[0];
  if (predicate.type() == Type::String) return !predicate.values<std::string>()[0].empty();
  return predicate.doubles()[0] != 0;
}

Branch::Branch(Kind kind, Bodies bodies) : RegionOp(std::move(bodies), {.selectors = 1}), kind(kind) {
  const Bodies all = this->bodies();
  if (kind == Kind::If ? all.size() != 2 : all.empty()) fail("it has {} branches", all.size());
  for (const auto& other : all) {
    if (other->outputs().size() != all[0]->outputs().size()) fail("its branches give different numbers of results");
  }
}

void Branch::rules(Solver& s, Ports in, Ports out) const {
  require_inputs(in);
  if (kind == Kind::Case) s.equals(in[0].type, Type::I32);
  const Facts given = arguments(in.facts());
  const std::optional<size_t> only = chosen(*in[0]);
  std::optional<Facts> common;
  std::exception_ptr fault;
  for (size_t index = 0, count = bodies().size(); index < count; ++index) {
    if (only.value_or(index) != index) continue;
    Facts facts;
    try {
      facts = results(index, given);
    } catch (const Error&) {
      if (!fault) fault = std::current_exception();
      continue;
    }
    for (size_t i = 0; common && i < facts.size(); ++i) facts[i] = either_value((*common)[i], facts[i]);
    common = std::move(facts);
  }
  if (!common) std::rethrow_exception(fault);
  // A run may take the branch that conflicts, and must then fail. With a known value or shape, it could skip this op.
  for (size_t i = 0; i < common->size(); ++i) s.equals(out[i], fault ? Fact((*common)[i].type, {}) : (*common)[i]);
}

std::unique_ptr<Kernel> Branch::prepare(const Preparation& preparation) const {
  return std::make_unique<BranchKernel>(*this, preparation);
}

OpPtr Branch::rebuilt(Bodies bodies, Layout /*layout*/) const { return make_op<Branch>(kind, std::move(bodies)); }

std::string Branch::label(size_t body) const {
  return kind == Kind::Case ? fmt::format("case {}", body) : body == 0 ? "then" : "else";
}

Dim Branch::iterations(size_t body, const Facts& in) const {
  const std::optional<size_t> only = chosen(in[0]);
  return only ? Dim(int64_t(*only == body)) : Dim();
}

std::optional<size_t> Branch::chosen(const Fact& selector) const {
  return selector.value ? std::optional(choose(kind, selector.value, bodies().size())) : std::nullopt;
}

}  // namespace tract::ops
