#include "core/control/scan.h"

#include <cstring>

#include "core/control/frames.h"
#include "core/control/iteration_count.h"
#include "core/runtime/arena.h"

namespace tract::ops {
namespace {

size_t step_bytes(const Fact& fact, bool is_carried) {
  if (!fact.is_fixed()) fail("its steps give {}, whose shape is not fixed", frame_of(fact).to_string());
  return bytes_of(is_carried ? fact : frame_of(fact));
}

}  // namespace

Scan::Scan(std::shared_ptr<const Graph> body, size_t carried, size_t scanned)
    : RegionOp({std::move(body)}, {.carried = carried, .scanned = scanned}) {
  if (scanned == 0 || this->body(0).outputs().size() < carried) fail("its body lacks a frame or a carried value");
}

Attributes Scan::attributes() const { return {{"carried", layout.carried}, {"scanned", layout.scanned}}; }

Facts Scan::arguments(const Facts& in) const {
  Facts facts = in;
  for (size_t i = 0; i < layout.carried + layout.scanned; ++i) {
    facts[i] = i < layout.carried ? Fact(in[i].type, in[i].shape) : frame_of(in[i]);
  }
  return facts;
}

void Scan::rules(Solver& s, Ports in, Ports out) const {
  require_inputs(in);
  const Port first = in[layout.carried];
  for (size_t i = 0; i < layout.carried + layout.scanned; ++i) {
    s.require(in[i].type, is_plain, "numbers or booleans");
    if (i < layout.carried) continue;
    s.require_rank(in[i], 1);
    s.equals(in[i].shape[0], first.shape[0], "frames");
  }
  Facts facts;
  try {
    facts = results(0, arguments(in.facts()));
  } catch (const Error&) {
    // With no frames, the body asks nothing of its inputs.
    if (const Dim length = first->dim(0); length.is_known() && length.integer() != 0) throw;
    for (const NamedOutlet& output : body(0).outputs()) {
      const Fact& fact = facts.size() < layout.carried ? *in[facts.size()] : body(0).fact(output.outlet);
      facts.emplace_back(fact.type, fact.shape);
    }
  }
  for (size_t i = 0; i < facts.size(); ++i) {
    if (i < layout.carried) s.alike(out[i], in[i]);
    s.equals(out[i], i < layout.carried ? Fact(facts[i].type, facts[i].shape) : stacked(first->dim(0), facts[i]));
    s.require(out[i].type, is_plain, "numbers or booleans");
  }
}

std::unique_ptr<Kernel> Scan::prepare(const Preparation& preparation) const {
  return std::make_unique<ScanKernel>(*this, preparation);
}

OpPtr Scan::rebuilt(Bodies bodies, Layout layout) const {
  return make_op<Scan>(bodies.at(0), layout.carried, layout.scanned);
}

ScanKernel::ScanKernel(const Scan& op, const Preparation& preparation)
    : RegionKernel(op, preparation), layout_(op.layout), length_(*op.iterations(0, preparation.in).integer()) {
  for (size_t i = 0; i < layout_.carried + layout_.scanned; ++i) {
    bytes_in_.push_back(step_bytes(preparation.in[i], i < layout_.carried));
  }
  for (size_t i = 0; i < preparation.out.size(); ++i) {
    bytes_out_.push_back(step_bytes(preparation.out[i], i < layout_.carried));
  }
}

std::unique_ptr<KernelState> ScanKernel::make_state(Session& session) const {
  std::unique_ptr<KernelState> state = RegionKernel::make_state(session);
  if (length_ > 0) body(state.get(), 0);  // so that not even the first run allocates
  return state;
}

void ScanKernel::run_frames(const Call& call, int64_t begin, int64_t end) const {
  const size_t carried = layout_.carried, varying = bytes_in_.size();
  IterationCount::add_frames(end - begin);
  const Tensors* latest = &call.in;
  if (begin < end) body(call.state, 0).feed(varying, call.in.size(), call.in, varying);
  for (int64_t frame = begin; frame < end; ++frame) {
    RunningBody& step = body(call.state, 0);
    for (size_t i = 0; i < varying; ++i) {
      std::byte* memory = step.memory(i);
      if (!memory) continue;
      const std::byte* value = i < carried ? (*latest)[i].data() : call.in[i].data() + frame * bytes_in_[i];
      if (value != memory) std::memcpy(memory, value, bytes_in_[i]);
    }
    latest = &step.run();
    for (size_t i = 0; i < bytes_out_.size(); ++i) {
      const Tensor& result = (*latest)[i];
      if (result.byte_size() != bytes_out_[i])
        fail("a step gives {}, unlike the others", Fact::like(result).to_string());
      if (i >= carried) std::memcpy(call.out[i].mutable_data() + frame * bytes_out_[i], result.data(), bytes_out_[i]);
    }
  }
  for (size_t i = 0; i < carried; ++i) call.out[i].assign((*latest)[i]);
}

}  // namespace tract::ops
