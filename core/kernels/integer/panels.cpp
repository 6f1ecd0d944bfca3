#include "core/kernels/integer/panels.h"

#include <array>
#include <cstring>
#include <type_traits>

#include "core/kernels/dot_product.h"
#include "core/kernels/integer/tiles.h"

namespace tract::kernels {
namespace {

constexpr size_t kMaxPanelOutputs = 64;

size_t excess_words(const IntegerPanels::Form& form) {
  return form.excess == 0 ? 0 : form.steps() * sum_lanes(form.isa);
}

// Calls `visit(offset in the weights, position along the packed depth)` for the first input of each tap.
template <class Visit>
void for_each_tap(const IntegerPanels::Form& form, Visit visit) {
  const size_t run_values = form.steps_per_run() * form.values_per_word();
  for (size_t tap = 0; tap < form.height * form.width; ++tap) {
    const auto y = static_cast<ptrdiff_t>(tap / form.width), x = static_cast<ptrdiff_t>(tap % form.width);
    visit(y * form.layout.y_stride + x * form.layout.x_stride,
          tap / form.taps_per_run * run_values + tap % form.taps_per_run * form.inputs);
  }
}

// Joins the bytes of four consecutive inputs into a word for each output, and adds them to that output's sum.
template <class Stride>
void pack_words(const uint8_t* from, ptrdiff_t input_stride, Stride output_stride, ptrdiff_t outputs, uint8_t flip,
                uint32_t* words, int32_t* sums) {
#pragma omp simd
  for (ptrdiff_t i = 0; i < outputs; ++i) {
    const uint8_t* first = from + i * output_stride;
    const uint8_t a = first[0] ^ flip, b = first[input_stride] ^ flip;
    const uint8_t c = first[2 * input_stride] ^ flip, d = first[3 * input_stride] ^ flip;
    words[i] = a | uint32_t{b} << 8 | uint32_t{c} << 16 | uint32_t{d} << 24;
    sums[i] += int8_t(a) + int8_t(b) + int8_t(c) + int8_t(d);
  }
}

}  // namespace

IntegerPanels::Form::Form(const IntegerConvolution& conv)
    : isa(dot_product_isa()),
      layout(conv.weights),
      height(conv.window.y.kernel),
      width(conv.window.x.kernel),
      dots_bytes(has_byte_dot(isa) && bytes_of(conv.input) == 1) {
  const int32_t off_centre = layout.zero_point(0) + sign_bit_of(layout.type) - 128;
  const bool is_uniform =
      std::ranges::count(layout.zero_points, layout.zero_point(0)) == std::ssize(layout.zero_points);
  dots_bytes = dots_bytes && is_uniform && (off_centre == 0 || layout.groups == 1);
  if (dots_bytes) excess = off_centre;

  const size_t lanes = sum_lanes(isa), group_outputs = layout.outputs / layout.groups;
  size_t joined = std::clamp<size_t>(lanes / group_outputs, 1, layout.groups);
  while (layout.groups % joined != 0) --joined;
  inputs = joined * layout.inputs;
  if (joined == layout.groups && conv.window.x.dilation == 1) taps_per_run = width;

  const size_t outputs = joined * group_outputs, widest = IntegerTiles::panel_vectors(isa) * lanes;
  for (size_t group = 0; group < layout.groups / joined; ++group) {
    for (size_t first = 0; first < outputs; first += widest) {
      const size_t count = std::min(widest, outputs - first);
      panels.push_back({group * outputs + first, count, group * inputs, words});
      words += steps() * round_up(count, lanes);
    }
  }
}

IntegerPanels::IntegerPanels(const Form& form)
    : words_((form.words + excess_words(form)) * sizeof(int32_t)), sums_(form.layout.outputs) {
  std::memset(words_.data(), 0, (form.words + excess_words(form)) * sizeof(int32_t));
  if (form.excess == 0) return;
  const size_t lanes = sum_lanes(form.isa);
  std::byte* panel = words_.data() + form.words * sizeof(int32_t);
  for_each_tap(form, [&](ptrdiff_t /*offset*/, size_t first) {
    for (size_t depth = first; depth < first + form.inputs; ++depth) {
      for (size_t lane = 0; lane < lanes; ++lane)
        panel[(depth / 4 * lanes + lane) * 4 + depth % 4] = static_cast<std::byte>(form.excess);
    }
  });
}

template <class T>
void IntegerPanels::pack_panel(const Form& form, const Panel& panel, const uint8_t* weights) {
  constexpr size_t kPerWord = sizeof(int32_t) / sizeof(T);
  const WeightLayout& layout = form.layout;
  const size_t step_values = round_up(panel.outputs, sum_lanes(form.isa)) * kPerWord;
  const size_t group_outputs = layout.outputs / layout.groups, joined = form.inputs / layout.inputs;
  const size_t count = joined == 1 ? panel.outputs : group_outputs;
  const ptrdiff_t stride = layout.output_stride;
  const uint8_t sign_bit = sign_bit_of(layout.type);
  T* const packed = reinterpret_cast<T*>(words_.data()) + panel.offset * kPerWord;

  for (size_t group = 0; group < joined; ++group) {
    const size_t first_output = panel.first_output + group * count;
    std::array<int32_t, kMaxPanelOutputs> centres{}, sums{};
    for (size_t i = 0; i < count; ++i) centres[i] = layout.zero_point(first_output + i) + sign_bit - form.excess;
    for_each_tap(form, [&](ptrdiff_t offset, size_t first) {
      const uint8_t* tap = weights + offset + static_cast<ptrdiff_t>(first_output) * stride;
      for (size_t input = 0; input < layout.inputs;) {
        const uint8_t* from = tap + static_cast<ptrdiff_t>(input) * layout.input_stride;
        const size_t depth = first + group * layout.inputs + input;
        T* to = packed + depth / kPerWord * step_values + group * count * kPerWord + depth % kPerWord;
        if (kPerWord == 4 && depth % 4 == 0 && input + 4 <= layout.inputs) {
          // The centre of bytes is always 128, and taking that away flips the top bit.
          const auto pack = [&](auto output_stride) {
            pack_words(from, layout.input_stride, output_stride, static_cast<ptrdiff_t>(count), sign_bit ^ 0x80,
                       reinterpret_cast<uint32_t*>(to), sums.data());
          };
          stride == 1 ? pack(std::integral_constant<ptrdiff_t, 1>()) : pack(stride);
          input += 4;
          continue;
        }
        for (size_t i = 0; i < count; ++i) {
          const int32_t weight = (from[static_cast<ptrdiff_t>(i) * stride] ^ sign_bit) - centres[i];
          to[i * kPerWord] = static_cast<T>(weight);
          sums[i] += weight;
        }
        ++input;
      }
    });
    const auto depth = static_cast<int32_t>(form.height * form.width * layout.inputs);
    for (size_t i = 0; i < count; ++i) sums_[first_output + i] = sums[i] - form.excess * depth;
  }
}

void IntegerPanels::pack(const Form& form, const std::byte* weights) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(weights);
  for (const Panel& panel : form.panels)
    form.dots_bytes ? pack_panel<int8_t>(form, panel, bytes) : pack_panel<int16_t>(form, panel, bytes);
}

}  // namespace tract::kernels
