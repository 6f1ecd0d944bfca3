#pragma once

#include "core/kernels/aligned_memory.h"
#include "core/kernels/integer/convolution.h"

namespace tract::kernels {

/// The weights of an `IntegerLayer`, as `IntegerTiles` reads them.
class IntegerPanels {
 public:
  /// A few vectors of consecutive outputs, which read the same inputs.
  struct Panel {
    size_t first_output, outputs;
    size_t first_input;
    /// In words.
    size_t offset;
  };

  /// How they are cut. It depends on the weights and the instruction set, and not on the image's size.
  struct Form {
    explicit Form(const IntegerConvolution& conv);

    size_t values_per_word() const { return dots_bytes ? 4 : 2; }
    size_t steps_per_run() const { return divide_up(taps_per_run * inputs, values_per_word()); }
    size_t steps() const { return height * width / taps_per_run * steps_per_run(); }

    Isa isa;
    WeightLayout layout;
    size_t height, width;
    /// Otherwise the weights are widened to 16 bits, which hold them less their zero points.
    bool dots_bytes;
    /// What the bytes exceed those differences by. The layer takes that many times the sum of each window away.
    int32_t excess = 0;
    /// The channels that a panel reads. Narrow groups are joined, with zeros between, so that they fill a vector.
    size_t inputs = 0;
    /// How many taps lie end to end in the staged image. Each such run takes whole words.
    size_t taps_per_run = 1;
    std::vector<Panel> panels;
    size_t words = 0;
  };

  explicit IntegerPanels(const Form& form);

  /// May be called again for other weights.
  void pack(const Form& form, const std::byte* weights);

  const int32_t* data() const { return reinterpret_cast<const int32_t*>(words_.data()); }
  /// If there is an excess: a panel of one vector that has it for every weight.
  const int32_t* excess_panel(const Form& form) const { return data() + form.words; }
  /// Of each output's weights, less their zero points.
  const std::vector<int32_t>& sums() const { return sums_; }

 private:
  template <class T>
  void pack_panel(const Form& form, const Panel& panel, const uint8_t* weights);

  AlignedBytes words_;
  std::vector<int32_t> sums_;
};

}  // namespace tract::kernels
