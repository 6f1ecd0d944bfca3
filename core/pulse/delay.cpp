#include "core/pulse/delay.h"

#include <algorithm>
#include <cstring>

#include "core/base/checked.h"
#include "core/graph/kernel.h"
#include "core/ops/array/rows.h"

namespace tract::ops {
namespace {

// The latest frames of each row of a tensor, where a row is what lies under one index of the axes before time.
class Ring : public KernelState {
 public:
  Ring(const Delay& op, const Fact& x)
      : history_shape_(*x.fixed_shape()),
        split_(split_at(history_shape_, op.axis)),
        frame_bytes_(split_.inner * size_of(*x.type)) {
    history_ = history_shape_[op.axis] = std::max<int64_t>(op.reach.back, 0);
    capacity_ = checked_add(history_, split_.length);
    const Tensor blank = op.padding ? op.padding->value : Tensor::zeros(*x.type, {});
    frames_ = repeated(blank, {split_.outer, capacity_, split_.inner});
    if (op.padding) blank_ = repeated(blank, {split_.length, split_.inner});
  }

  // Adds a pulse, with blanks in place of the frames outside `valid`, and gives the frames that `reach` asks for.
  void advance(const std::byte* in, Extent::Range valid, const Delay::Reach& reach, std::byte* out) {
    const int64_t pulse = split_.length;
    for (int64_t row = 0; row < split_.outer; ++row, in += pulse * frame_bytes_) {
      if (valid.begin > 0) write(row, 0, valid.begin, blank_.data());
      write(row, valid.begin, valid.end - valid.begin, in + valid.begin * frame_bytes_);
      if (valid.end < pulse) write(row, valid.end, pulse - valid.end, blank_.data());
      for (int64_t block = 0; block < reach.blocks; ++block, out += reach.width * frame_bytes_)
        read(row, block * reach.spacing - reach.back, reach.width, out);
    }
    head_ = wrapped(pulse);
  }

  void freeze(const std::string& key, FrozenState& frozen) const override {
    if (history_ == 0) return;
    Tensor& history = frozen[key] = Tensor(frames_.type(), history_shape_);
    for (int64_t row = 0; row < split_.outer; ++row)
      read(row, -history_, history_, history.mutable_data() + row * history_ * frame_bytes_);
  }

  void thaw(const std::string& key, const FrozenState& frozen) override {
    for (int64_t row = 0; history_ > 0 && row < split_.outer; ++row)
      write(row, -history_, history_, frozen.at(key).data() + row * history_ * frame_bytes_);
  }

 private:
  static Tensor repeated(const Tensor& scalar, Shape shape) {
    Tensor tensor(scalar.type(), std::move(shape));
    fill_from(tensor, scalar);
    return tensor;
  }

  // `frame` counts from the start of the pulse.
  int64_t wrapped(int64_t frame) const {
    const int64_t place = head_ + frame;
    return place < 0 ? place + capacity_ : place >= capacity_ ? place - capacity_ : place;
  }

  void write(int64_t row, int64_t frame, int64_t count, const std::byte* from) {
    std::byte* line = frames_.mutable_data() + row * capacity_ * frame_bytes_;
    const int64_t place = wrapped(frame), straight = std::min(count, capacity_ - place);
    std::memcpy(line + place * frame_bytes_, from, straight * frame_bytes_);
    if (straight < count) std::memcpy(line, from + straight * frame_bytes_, (count - straight) * frame_bytes_);
  }

  void read(int64_t row, int64_t frame, int64_t count, std::byte* to) const {
    const std::byte* line = frames_.data() + row * capacity_ * frame_bytes_;
    const int64_t place = wrapped(frame), straight = std::min(count, capacity_ - place);
    std::memcpy(to, line + place * frame_bytes_, straight * frame_bytes_);
    if (straight < count) std::memcpy(to + straight * frame_bytes_, line, (count - straight) * frame_bytes_);
  }

  Shape history_shape_;
  AxisSplit split_;
  int64_t frame_bytes_, history_ = 0, capacity_ = 0;
  /// Where the next pulse starts.
  int64_t head_ = 0;
  Tensor frames_, blank_;
};

class DelayKernel : public Kernel {
 public:
  DelayKernel(const Delay& op, const Fact& x) : op_(op), x_(x), frames_(*x.dim(op.axis).integer()) {}

  std::unique_ptr<KernelState> make_state(Session& /*session*/) const override {
    return std::make_unique<Ring>(op_, x_);
  }

  void run(const Call& call) const override {
    if (call.out[0].size() == 0) return;
    const Extent::Range valid =
        op_.padding ? op_.padding->extent.valid(call.in[1], frames_) : Extent::Range{0, frames_};
    static_cast<Ring*>(call.state)->advance(call.in[0].data(), valid, op_.reach, call.out[0].mutable_data());
  }

 private:
  Delay op_;
  Fact x_;
  int64_t frames_;
};

}  // namespace

Attributes Delay::attributes() const {
  Attributes attributes = {{"axis", axis}, {"back", reach.back}};
  if (reach.blocks > 1) attributes.emplace_back("taps", fmt::format("{}, {} apart", reach.blocks, reach.spacing));
  if (padding) attributes.emplace_back("padding", element_text(padding->value, 0));
  return attributes;
}

void Delay::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, in[0].type);
  if (!in[0]->shape) return;
  Dims shape = *in[0]->shape;
  shape[axis] = Dim(reach.blocks) * reach.width;
  s.equals(out[0], Fact(in[0]->type, std::move(shape)));
}

std::unique_ptr<Kernel> Delay::prepare(const Preparation& preparation) const {
  return std::make_unique<DelayKernel>(*this, preparation.in[0]);
}

size_t Delay::state_bytes(const Facts& in) const {
  Shape shape = *in[0].fixed_shape();
  shape[axis] = std::max<int64_t>(reach.back, 0);
  return checked_mul(volume(shape), int64_t(size_of(*in[0].type)));
}

}  // namespace tract::ops
