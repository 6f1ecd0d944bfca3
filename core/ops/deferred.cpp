#include "core/ops/deferred.h"

#include <deque>

#include "core/graph/infer.h"

namespace tract::ops {
namespace {

// Goes through an expansion and keeps nothing but the facts of its tensors.
class Rehearsal : public Builder {
 public:
  enum class Goal { Facts, Cost, Values };

  explicit Rehearsal(Goal goal) : goal_(goal) {}

  Facts run(const Deferred& op, Facts in) {
    Facts results;
    for (const Outlet result : op.expand(*this, keep(std::move(in)))) results.push_back(fact(result));
    return results;
  }

  Outlets add_all(OpPtr op, Outlets inputs) override {
    if (op->purity() != Purity::Pure || !op->has_eval())
      throw NotYetKnown("the model does not tell the types and ranks of its inputs");
    Facts in, out;
    for (const Outlet input : inputs) in.push_back(fact(input));
    if (goal_ == Goal::Values) {
      Tensors values;
      for (const Fact& input : in) values.push_back(input.value);
      for (Tensor& value : evaluate(*op, values)) out.push_back(Fact::constant(std::move(value)));
    } else {
      out = infer(*op, in);
    }
    if (goal_ == Goal::Cost) multiply_adds = multiply_adds + op->multiply_adds(in, out);
    return keep(std::move(out));
  }

  const Fact& fact(Outlet outlet) const override { return facts_[outlet.node][outlet.port]; }

  Dim multiply_adds = 0;

 private:
  Outlets keep(Facts facts) {
    Outlets outlets;
    for (uint32_t port = 0; port < facts.size(); ++port) outlets.push_back({NodeId(facts_.size()), port});
    facts_.push_back(std::move(facts));
    return outlets;
  }

  Goal goal_;
  std::deque<Facts> facts_;
};

}  // namespace

Attributes Deferred::attributes() const { return {{"serial", AttributeValue(description_.serial).hidden()}}; }

void Deferred::rules(Solver& s, Ports in, Ports out) const {
  for (size_t port = 0; port < description_.outputs_of_input_type; ++port) s.equals(out[port].type, in[0].type);
  Facts results;
  try {
    results = Rehearsal(Rehearsal::Goal::Facts).run(*this, in.facts());
  } catch (const NotYetKnown&) {
    return;
  }
  for (size_t port = 0; port < out.size(); ++port) {
    // A constant may be an input that the run only lends.
    if (results[port].value) results[port].value = results[port].value.owned();
    s.equals(out[port], results[port]);
  }
}

void Deferred::eval(const Tensors& in, Tensors& out) const {
  Facts given;
  for (const Tensor& value : in) given.push_back(Fact::constant(value));
  const Facts results = Rehearsal(Rehearsal::Goal::Values).run(*this, std::move(given));
  for (size_t port = 0; port < out.size(); ++port) {
    if (out[port]) {
      out[port].assign(results[port].value);
    } else {
      out[port] = results[port].value.owned();
    }
  }
}

Dim Deferred::multiply_adds(const Facts& in, const Facts& /*out*/) const {
  Rehearsal rehearsal(Rehearsal::Goal::Cost);
  try {
    rehearsal.run(*this, in);
  } catch (const Error&) {
    return 0;
  }
  return rehearsal.multiply_adds;
}

}  // namespace tract::ops
