// The kernels of ops that move or resample elements.

#include <algorithm>
#include <array>

#include "core/cpu/ops/op_kernels.h"
#include "core/kernels/strided_copy.h"
#include "core/ops/copy.h"
#include "core/ops/image/resizer.h"

namespace tract::ops {
namespace {

// As wide as the widest plain element.
alignas(16) constexpr std::array<std::byte, 16> kZeroBytes{};

class CopyKernel : public Kernel {
 public:
  CopyKernel(const std::vector<Copy>& copies, size_t element_size) {
    for (const Copy& copy : copies) {
      if (volume(copy.shape) == 0) continue;
      parts_.push_back({copy.input, copy.output, copy.from * element_size, copy.to * element_size,
                        kernels::StridedCopy(element_size, copy.shape, copy.to_strides, copy.from_strides)});
    }
  }

  void run(const Call& call) const override {
    for (const Part& part : parts_) {
      std::byte* to = call.out[part.output].mutable_data();
      const std::byte* from = part.input >= 0               ? call.in[part.input].data()
                              : part.input == Copy::kOutput ? to
                                                            : kZeroBytes.data();
      part.copy.run(to + part.to, from + part.from, &call.session.threads);
    }
  }

 private:
  struct Part {
    int input, output;
    size_t from, to;
    kernels::StridedCopy copy;
  };
  std::vector<Part> parts_;
};

class InPlaceKernel : public Kernel {
 public:
  explicit InPlaceKernel(const Op& op) : op_(op) {}

  void run(const Call& call) const override { op_.eval(call.in, call.out); }
  bool may_overwrite(size_t input) const override { return input == 0; }

 private:
  const Op& op_;
};

class ResizeKernel : public Kernel {
 public:
  explicit ResizeKernel(Resizer resizer) : resizer_(std::move(resizer)) {}

  size_t scratch_bytes(int threads) const override { return resizer_.scratch_bytes(threads); }
  void run(const Call& call) const override {
    resizer_.run(call.in[0], call.out[0], call.scratch, &call.session.threads);
  }

 private:
  Resizer resizer_;
};

}  // namespace

std::unique_ptr<Kernel> kernel_for(const CopyOp& op, const Preparation& preparation) {
  const Facts &in = preparation.in, &out = preparation.out;
  for (size_t i = 0; i < in.size(); ++i) {
    if (!op.moves(i, in.size()) && !in[i].value) return nullptr;
  }
  const auto is_empty = [](const Fact& fact) { return fact.size().integer() == 0; };
  if (std::ranges::all_of(out, is_empty) || !is_plain(*out[0].type)) return nullptr;
  return std::make_unique<CopyKernel>(op.copies(in, out), size_of(*out[0].type));
}

std::unique_ptr<Kernel> in_place_kernel(const Op& op) { return std::make_unique<InPlaceKernel>(op); }

std::unique_ptr<Kernel> kernel_for(const Resize& op, const Preparation& preparation) {
  const Fact &x = preparation.in[0], &y = preparation.out[0];
  if (op.method > ResizeMethod::Bilinear || x.type != y.type || !y.is_fixed() || y.size() == 0) return nullptr;
  return std::make_unique<ResizeKernel>(Resizer(op, *x.fixed_shape(), *y.fixed_shape()));
}

}  // namespace tract::ops
