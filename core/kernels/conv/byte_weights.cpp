#include "core/kernels/conv/byte_weights.h"

#include <cmath>

namespace tract::kernels {
namespace {

constexpr float kTopLevel = 127;

struct Column {
  float largest() const {
    float found = 0;
    for (size_t row = 0; row < rows; ++row) found = std::max(found, std::abs(weights[row * stride]));
    return found;
  }

  /// `top` is what the top level would stand for. Dividing it may miss the file's scale by a last bit.
  std::optional<float> encode(float top, int8_t* levels) const {
    const float guess = top == 0 ? 1 : top / kTopLevel;
    for (const float scale : {guess, std::nextafter(guess, 0.0F), std::nextafter(guess, top)}) {
      size_t row = 0;
      for (; row < rows; ++row) {
        const float weight = weights[row * stride], steps = weight / scale;
        if (!(std::abs(steps) < kTopLevel + 0.5F)) break;
        levels[row * stride] = static_cast<int8_t>(steps + std::copysign(0.5F, steps));
        if (static_cast<float>(levels[row * stride]) * scale != weight) break;
      }
      if (row == rows) return scale;
    }
    return std::nullopt;
  }

  const float* weights;
  size_t rows, stride;
};

}  // namespace

std::optional<ByteWeights> ByteWeights::of(const Panels& panels) {
  const size_t depth = panels.layout.depth, width = panels.layout.width;
  const size_t columns = panels.layout.whole_panels() * width;
  // Where one scale serves the whole matrix, any column may hold its top level.
  const float top = Column{panels.data, panels.layout.size(), 1}.largest();
  ByteWeights bytes;
  for (size_t index = 0; index < columns; ++index) {
    const size_t start = index / width * width * depth + index % width;
    if (index % width == 0) bytes.levels.resize((index + width) * depth);
    const Column column = {panels.data + start, depth, width};
    std::optional<float> scale = column.encode(top, &bytes.levels[start]);
    if (!scale) scale = column.encode(column.largest(), &bytes.levels[start]);
    if (!scale) return std::nullopt;
    bytes.scales.push_back(*scale);
  }
  return bytes;
}

}  // namespace tract::kernels
