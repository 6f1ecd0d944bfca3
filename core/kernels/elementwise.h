#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/kernels/element_loops.h"
#include "core/kernels/strided_copy.h"

namespace tract::kernels {

/// Straight-line arithmetic on f32 elements. A value is the index of the step that makes it.
struct ElementProgram {
  /// A program may have no more steps than this.
  static constexpr size_t kMaxSteps = 96;

  struct Step {
    ElementFn fn = ElementFn::Constant;
    /// Earlier values; for `Input`, the number of the input.
    std::array<int, 3> args{};
    float constant = 0;
  };

  /// Appends one step, of a function that has a vector form.
  int add(ElementFn fn, int a, int b = 0, int c = 0);
  /// Appends the one step or the several that compute an op's function. Nothing if its row has neither form.
  std::optional<int> add_function(ElementFn fn, int a, int b = 0);
  int input(int number) { return add(ElementFn::Input, number); }
  int constant(float value);

  std::vector<Step> steps;
  std::vector<int> outputs;
};

/// Where an input's element lies for each index of the outputs' shape. In elements; a stride of 0 broadcasts.
struct ElementInput {
  std::vector<int64_t> strides;
  int64_t offset = 0;
  Storage storage = Storage::F32;
};

/// A program made ready for one shape. It runs step by step over blocks that stay in the L1 cache.
class Elementwise {
 public:
  /// The outputs are dense. The only output of a program may lie on a dense input of its own storage.
  Elementwise(ElementProgram program, std::span<const int64_t> shape, std::vector<ElementInput> inputs,
              std::span<const Storage> outputs);

  /// A single loop on the elements as they are stored. `operands` are the numbers of its inputs.
  Elementwise(ElementLoop loop, std::span<const int> operands, std::span<const int64_t> shape,
              std::vector<ElementInput> inputs, Storage output);

  size_t scratch_bytes(int threads) const { return threads * buffer_count_ * block_ * sizeof(float); }
  void run(const void* const* inputs, void* const* outputs, std::byte* scratch, Threads* threads = nullptr) const;

 private:
  /// The operands of instructions are slots, each a pointer to the current block of some value.
  static constexpr size_t kMaxSlots = 3 * ElementProgram::kMaxSteps;
  using Slot = uint16_t;

  struct Instruction {
    ElementLoop loop;
    Slot out;
    std::array<Slot, 3> in;
    uint8_t moving;
  };
  enum class Access : uint8_t {
    InPlace,   // the block is dense in the input
    Uniform,   // one float serves the whole block
    Gathered,  // copied to a buffer, unless the last block had the same elements
  };
  struct Reader {
    int input;
    Access access;
    Slot slot;
    int64_t offset;                // in bytes, as are the strides
    std::vector<int64_t> strides;  // one per axis of `grid_`
    size_t copy;                   // for whole blocks; the next one is for the last block of a row
  };
  struct Writer {
    Slot slot;
    uint8_t element_size;
  };
  struct alignas(64) Splat {
    std::array<float, kWidestVector> lanes;
  };

  void cut_into_blocks(const std::vector<int64_t>& shape, size_t most);
  Slot add_reader(int number, const ElementInput& input, const std::vector<int64_t>& shape, bool may_stand);
  void run_blocks(const void* const* inputs, void* const* outputs, float* buffers, size_t begin, size_t end) const;

  std::vector<Instruction> instructions_;
  std::vector<Reader> readers_;
  std::vector<Writer> writers_;
  std::vector<StridedCopy> copies_;
  std::vector<Splat> constants_;
  std::vector<Slot> constant_slots_;
  std::vector<Slot> buffer_slots_;
  Slot slot_count_ = 0;

  /// The blocks form this grid. Along its last axis they are pieces of a row, all but the last of `piece_` elements.
  std::vector<int64_t> grid_;
  size_t blocks_ = 0;
  size_t row_ = 0;
  size_t piece_ = 0;
  size_t tail_ = 0;   // the elements under the axis that is cut
  size_t block_ = 0;  // the floats that a buffer has room for
  size_t buffer_count_ = 0;
  size_t cycles_per_block_ = 0;
};

}  // namespace tract::kernels
