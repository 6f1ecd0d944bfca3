#pragma once

#include "core/control/region_kernel.h"

namespace tract::ops {

/// (carried..., scanned..., invariants...): runs its body once for each frame of the scanned inputs, along their
/// first axis, from the first frame to the last. There is at least one, and they are equally long.
///
/// The body takes (carried..., a frame of each scanned input..., invariants...), where a frame lacks that axis. It
/// gives (the next carried values..., frames...), and the op gives (the last carried values..., those frames stacked
/// along a new first axis...). Carried values keep their shapes. They and the frames are of plain types.
class Scan : public RegionOp {
 public:
  Scan(std::shared_ptr<const Graph> body, size_t carried, size_t scanned);
  std::string name() const override { return "Scan"; }
  Attributes attributes() const override;
  size_t output_count() const override { return body(0).outputs().size(); }
  void rules(Solver& s, Ports in, Ports out) const override;
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override;

  OpPtr rebuilt(Bodies bodies, Layout layout) const override;
  std::string label(size_t /*body*/) const override { return "step"; }
  Dim iterations(size_t /*body*/, const Facts& in) const override { return in[layout.carried].dim(0); }
  Facts arguments(const Facts& in) const override;
};

/// A step costs its body's kernels and a copy of each carried value and frame. It allocates nothing.
class ScanKernel : public RegionKernel {
 public:
  /// Every output of `preparation` must be fixed.
  ScanKernel(const Scan& op, const Preparation& preparation);
  std::unique_ptr<KernelState> make_state(Session& session) const override;
  void run(const Call& call) const override { run_frames(call, 0, length_); }
  /// Only the frames `begin` to `end`; the others of the stacked outputs stay as they are. The carried outputs may
  /// lie on the carried inputs.
  void run_frames(const Call& call, int64_t begin, int64_t end) const;

 private:
  RegionOp::Layout layout_;
  int64_t length_;
  /// Of each carried value and then each frame: as the body takes them, and as it gives them.
  std::vector<size_t> bytes_in_, bytes_out_;
};

}  // namespace tract::ops
