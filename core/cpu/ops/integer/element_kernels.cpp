#include <algorithm>
#include <array>

#include "core/cpu/ops/floats.h"
#include "core/cpu/ops/integer/integer_kernels.h"
#include "core/kernels/integer/elements.h"
#include "core/kernels/integer/tuning.h"
#include "core/kernels/sizes.h"
#include "core/kernels/split_work.h"
#include "core/kernels/strided_copy.h"
#include "core/ops/copy.h"
#include "core/ops/quant/integer_binary.h"
#include "core/ops/quant/lookup.h"

namespace tract::ops {
namespace {

using kernels::BytePairs;
using kernels::kCacheLine;
using kernels::Stored;

// Calls `body(first, count)` on the threads, for whole cache lines of bytes.
template <class Body>
void split_elements(const Call& call, size_t cycles_per_line, Body body) {
  const size_t count = call.out[0].size();
  kernels::split_work(&call.session.threads, kernels::divide_up(count, kCacheLine), cycles_per_line,
                      [&](size_t begin, size_t end, int /*worker*/) {
                        body(begin * kCacheLine, std::min(end * kCacheLine, count) - begin * kCacheLine);
                      });
}

void store_value(std::byte* data, size_t bytes, size_t index, int32_t value) {
  if (bytes == 1) data[index] = std::byte(value);
  if (bytes == 2) reinterpret_cast<int16_t*>(data)[index] = int16_t(value);
  if (bytes == 4) reinterpret_cast<int32_t*>(data)[index] = value;
}

class QuantizeKernel final : public Kernel {
 public:
  QuantizeKernel(Stored type, bool ties_to_even) : type_(type), ties_to_even_(ties_to_even) {}

  void run(const Call& call) const override {
    const int32_t zero_point = stored_value(type_, call.in[2].data());
    split_elements(call, kernels::tuning::kVectorLineCycles, [&](size_t first, size_t count) {
      kernels::quantise_floats(floats_of(call.in[0]) + first, count, *floats_of(call.in[1]), zero_point, ties_to_even_,
                               type_, call.out[0].mutable_data() + first * bytes_of(type_));
    });
  }

 private:
  Stored type_;
  bool ties_to_even_;
};

// The scales run along one axis, with `inner` elements to each position.
class DequantizeKernel final : public Kernel {
 public:
  DequantizeKernel(Stored type, size_t inner) : type_(type), inner_(inner) {}

  void run(const Call& call) const override {
    const int32_t zero_point = stored_value(type_, call.in[2].data());
    const size_t scales = call.in[1].size(), run = inner_ == 1 ? scales : inner_;
    split_elements(call, kernels::tuning::kVectorLineCycles, [&](size_t first, size_t count) {
      for (const size_t end = first + count; first < end; first += count) {
        count = scales == 1 ? count : std::min(run - first % run, end - first);
        kernels::dequantise_integers(type_, call.in[0].data() + first * bytes_of(type_), count,
                                     floats_of(call.in[1]) + first / inner_ % scales, inner_ == 1 && scales > 1,
                                     zero_point, mutable_floats(call.out[0].mutable_data()) + first);
      }
    });
  }

 private:
  Stored type_;
  size_t inner_;
};

class LookupKernel final : public Kernel {
 public:
  LookupKernel(Stored from, Tensor table) : from_(from), table_(std::move(table)) {}

  void run(const Call& call) const override {
    split_elements(call, kernels::tuning::kVectorLineCycles, [&](size_t first, size_t count) {
      kernels::look_up(from_, table_.data(), size_of(table_.type()), call.in[0].data() + first * bytes_of(from_), count,
                       call.out[0].mutable_data() + first * size_of(table_.type()));
    });
  }

 private:
  Stored from_;
  Tensor table_;
};

// Gives each operand in the shape of the result: a constant is repeated once, and another tensor in each run.
class BroadcastKernel : public Kernel {
 public:
  explicit BroadcastKernel(const Preparation& preparation) {
    const Shape shape = *preparation.out[0].fixed_shape();
    for (size_t i = 0; i < operands_.size(); ++i) {
      const Fact& fact = preparation.in[i];
      if (fact.size() == volume(shape)) continue;
      if (fact.value) {
        operands_[i].constant = broadcast_to(fact.value, shape);
        continue;
      }
      const size_t bytes = size_of(*fact.type);
      operands_[i].copy.emplace(bytes, shape, strides_of(shape), broadcast_strides(*fact.fixed_shape(), shape));
      operands_[i].offset = scratch_bytes_;
      scratch_bytes_ += kernels::round_up(volume(shape) * bytes, kCacheLine);
    }
  }

  size_t scratch_bytes(int /*threads*/) const final { return scratch_bytes_; }

 protected:
  const std::byte* operand(const Call& call, size_t index) const {
    const Operand& operand = operands_[index];
    if (!operand.copy) return (operand.constant ? operand.constant : call.in[index]).data();
    operand.copy->run(call.scratch + operand.offset, call.in[index].data(), &call.session.threads);
    return call.scratch + operand.offset;
  }

 private:
  struct Operand {
    Tensor constant;
    std::optional<kernels::StridedCopy> copy;
    size_t offset = 0;
  };
  std::array<Operand, 2> operands_;
  size_t scratch_bytes_ = 0;
};

class BytePairsKernel final : public BroadcastKernel {
 public:
  BytePairsKernel(const BytePairs& pairs, const Preparation& preparation)
      : BroadcastKernel(preparation), pairs_(pairs) {}

  void run(const Call& call) const override {
    const auto* a = reinterpret_cast<const uint8_t*>(operand(call, 0));
    const auto* b = reinterpret_cast<const uint8_t*>(operand(call, 1));
    split_elements(call, kernels::tuning::kVectorLineCycles, [&](size_t first, size_t count) {
      pairs_.run(a + first, b + first, count, mutable_bytes_in(call.out[0]) + first);
    });
  }

 private:
  BytePairs pairs_;
};

// For the functions and types that have no vector form. Many pairs of bytes repay a table of all their results.
class EachPairKernel final : public BroadcastKernel {
 public:
  EachPairKernel(const IntegerBinary& op, Stored x, Stored y, const Preparation& preparation)
      : BroadcastKernel(preparation), op_(op), x_(x), y_(y), result_bytes_(size_of(*preparation.out[0].type)) {
    const bool are_bytes = bytes_of(x) == 1 && bytes_of(y) == 1 && result_bytes_ == 1;
    if (!are_bytes || !preparation.out[0].size().is_at_least(kernels::tuning::kMinPairsForTable)) return;
    table_.resize(1 << 16);
    for (size_t pair = 0; pair < table_.size(); ++pair) {
      const std::byte bytes[] = {std::byte(pair), std::byte(pair >> 8)};
      table_[pair] = uint8_t(op.combine(stored_value(x, bytes, 0), stored_value(y, bytes, 1)));
    }
  }

  void run(const Call& call) const override {
    const std::byte *a = operand(call, 0), *b = operand(call, 1);
    std::byte* out = call.out[0].mutable_data();
    split_elements(call, kernels::tuning::kScalarLineCycles, [&](size_t first, size_t count) {
      if (!table_.empty()) return kernels::look_up_pairs(table_.data(), a + first, b + first, count, out + first);
      for (size_t i = first; i < first + count; ++i)
        store_value(out, result_bytes_, i, op_.combine(stored_value(x_, a, i), stored_value(y_, b, i)));
    });
  }

 private:
  IntegerBinary op_;
  Stored x_, y_;
  size_t result_bytes_;
  std::vector<uint8_t> table_;
};

std::optional<BytePairs> byte_pairs_of(const IntegerBinary& op, Stored x, Stored y) {
  using enum BytePairs::Kind;
  const std::optional<Stored> result = stored_as(op.result.type, 1);
  const bool has_vector_form = op.fn == BinaryFn::Add || op.fn == BinaryFn::Sub || op.fn == BinaryFn::Mul;
  if (!has_vector_form || !result || bytes_of(x) > 1 || bytes_of(y) > 1) return std::nullopt;
  const auto operand = [&](Stored type, const Quantisation& tensor, kernels::FixedFactor factor) {
    return BytePairs::Operand{type, int32_t(tensor.zero_point()),
                              op.in_f32 ? kernels::Factor(tensor.scale()) : kernels::Factor(factor)};
  };
  const BytePairs::Kind fixed = op.fn == BinaryFn::Add ? Add : op.fn == BinaryFn::Sub ? Subtract : Multiply;
  return BytePairs{.kind = !op.in_f32               ? fixed
                           : op.fn == BinaryFn::Add ? AddF32
                                                    : MultiplyF32,
                   .headroom = op.arithmetic.headroom,
                   .x = operand(x, op.x, op.arithmetic.x),
                   .y = operand(y, op.y, op.arithmetic.y),
                   .result = operand(*result, op.result, op.arithmetic.result),
                   .low = op.range.first,
                   .high = op.range.second};
}

bool is_one_value(const Fact& fact) {
  if (!fact.value) return fact.size() == 1;
  const Ints values = fact.value.ints();
  return std::ranges::count(values, values[0]) == std::ssize(values);
}

}  // namespace

std::unique_ptr<Kernel> kernel_for(const Quantize& op, const Preparation& preparation) {
  const Facts& in = preparation.in;
  const std::optional<Stored> type = stored_as(*in[2].type, 2);
  if (!type || in[0].type != Type::F32 || in[1].type != Type::F32 || in[1].size() != 1 || in[2].size() != 1)
    return nullptr;
  return std::make_unique<QuantizeKernel>(*type, op.ties == Ties::ToEven);
}

std::unique_ptr<Kernel> kernel_for(const Dequantize& /*op*/, const Preparation& preparation) {
  const Facts& in = preparation.in;
  const std::optional<Stored> type = stored_as(*in[0].type, 2);
  if (!type || in[1].type != Type::F32 || !is_one_value(in[2])) return nullptr;
  const Shape x = *in[0].fixed_shape(), scales = *in[1].fixed_shape();
  const auto varying = std::ranges::find(scales, volume(scales));
  if (volume(scales) == 1) return std::make_unique<DequantizeKernel>(*type, 1);
  if (varying == scales.end()) return nullptr;
  return std::make_unique<DequantizeKernel>(*type, volume(std::span(x).last(scales.end() - varying - 1)));
}

std::unique_ptr<Kernel> kernel_for(const Lookup& op, const Preparation& /*preparation*/) {
  const std::optional<Stored> from = stored_as(op.from, 2);
  return from && size_of(op.table.type()) <= 4 ? std::make_unique<LookupKernel>(*from, op.table) : nullptr;
}

std::unique_ptr<Kernel> kernel_for(const IntegerBinary& op, const Preparation& preparation) {
  const std::optional<Stored> x = stored_as(op.x.type, 4), y = stored_as(op.y.type, 4);
  if (!x || !y || *preparation.out[0].rank() > int(kernels::StridedCopy::kMaxRank)) return nullptr;
  if (const std::optional<BytePairs> pairs = byte_pairs_of(op, *x, *y))
    return std::make_unique<BytePairsKernel>(*pairs, preparation);
  return std::make_unique<EachPairKernel>(op, *x, *y, preparation);
}

}  // namespace tract::ops
