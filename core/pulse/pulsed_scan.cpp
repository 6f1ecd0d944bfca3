#include "core/pulse/pulsed_scan.h"

#include "core/control/scan.h"
#include "core/graph/infer.h"
#include "core/runtime/arena.h"

#include <algorithm>

namespace tract::ops {
namespace {

Facts without_clock(const Facts& in) { return {in.begin(), in.end() - 1}; }

struct Carry : KernelState {
  void freeze(const std::string& key, FrozenState& frozen) const override {
    for (size_t i = 0; i < carried; ++i) frozen[fmt::format("{}/state_{}", key, i)] = in[i].clone();
  }
  void thaw(const std::string& key, const FrozenState& frozen) override {
    for (size_t i = 0; i < carried; ++i) in[i].assign(frozen.at(fmt::format("{}/state_{}", key, i)));
  }

  size_t carried = 0;
  /// Of the Scan. Both start with the carried values, which they share.
  Tensors in, out;
  std::unique_ptr<KernelState> body;
};

class PulsedScanKernel : public Kernel {
 public:
  PulsedScanKernel(const Scan& scan, Extent extent, const Preparation& preparation)
      : in_(without_clock(preparation.in)),
        out_(infer(scan, in_)),
        carried_(scan.layout.carried),
        frames_(*in_[carried_].dim(0).integer()),
        extent_(extent),
        scan_(scan, {in_, out_, preparation.weights, preparation.options}) {}

  size_t scratch_bytes(int threads) const override { return scan_.scratch_bytes(threads); }

  std::unique_ptr<KernelState> make_state(Session& session) const override {
    auto carry = std::make_unique<Carry>();
    carry->carried = carried_;
    for (size_t i = 0; i < carried_; ++i) carry->in.push_back(Tensor::zeros(*in_[i].type, *in_[i].fixed_shape()));
    carry->out = carry->in;
    carry->in.resize(in_.size());
    carry->out.resize(out_.size());
    carry->body = scan_.make_state(session);
    return carry;
  }

  void run(const Call& call) const override {
    Carry& carry = *static_cast<Carry*>(call.state);
    const Tensor& clock = call.in.back();
    for (size_t i = 0; i < carried_ && extent_.elapsed(clock) <= 0; ++i) carry.in[i].assign(call.in[i]);
    std::copy(call.in.begin() + ptrdiff_t(carried_), call.in.end() - 1, carry.in.begin() + ptrdiff_t(carried_));
    std::ranges::copy(call.out, carry.out.begin() + ptrdiff_t(carried_));
    const auto [begin, end] = extent_.valid(clock, frames_);
    // Padding frames must not depend on what the arena held, or a resumed stream could round differently.
    for (size_t i = 0; end - begin < frames_ && i < call.out.size(); ++i)
      std::fill_n(call.out[i].mutable_data(), call.out[i].byte_size(), std::byte{});
    if (begin < end) scan_.run_frames({carry.in, carry.out, call.scratch, carry.body.get(), call.session}, begin, end);
  }

 private:
  Facts in_, out_;
  size_t carried_;
  int64_t frames_;
  Extent extent_;
  ScanKernel scan_;
};

}  // namespace

const Scan& PulsedScan::scan() const { return static_cast<const Scan&>(*scan_); }

size_t PulsedScan::output_count() const { return scan().output_count() - scan().layout.carried; }

void PulsedScan::rules(Solver& s, Ports in, Ports out) const {
  const Facts results = infer(scan(), without_clock(in.facts()));
  for (size_t i = 0; i < out.size(); ++i) s.equals(out[i], results[scan().layout.carried + i]);
}

std::unique_ptr<Kernel> PulsedScan::prepare(const Preparation& preparation) const {
  return std::make_unique<PulsedScanKernel>(scan(), extent_, preparation);
}

Dim PulsedScan::multiply_adds(const Facts& in, const Facts& out) const {
  return scan().multiply_adds(without_clock(in), out);
}

OpPtr PulsedScan::with_bodies(Bodies bodies) const {
  return make_op<PulsedScan>(scan().with_bodies(std::move(bodies)), extent_);
}

size_t PulsedScan::state_bytes(const Facts& in) const {
  size_t bytes = 0;
  for (size_t i = 0; i < scan().layout.carried; ++i) bytes += bytes_of(in[i]);
  return bytes;
}

}  // namespace tract::ops
