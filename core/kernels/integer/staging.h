#pragma once

#include "core/kernels/conv/layer.h"
#include "core/kernels/integer/stored.h"

namespace tract::kernels {

/// Copies rows of an NHWC image into the form that integer layers read: padded with the zero point, and in the type
/// that the dot product takes. Their loops then have no edges, and may read past a pixel's end.
struct Staging {
  /// Bytes beyond the staged rows that may be written.
  static constexpr size_t kSlack = 128;

  /// Whether the padding, which a dilation can make as large as it likes, stays in proportion to the image.
  bool is_compact() const;

  size_t element_bytes() const { return widens ? 2 : bytes_of(type); }
  size_t pixel_bytes() const { return channels * element_bytes(); }
  size_t phase_bytes() const { return divide_up(window.x.reach(), phases) * pixel_bytes(); }
  size_t row_bytes() const { return phases * phase_bytes(); }
  /// Of the rows under that many rows of the output.
  size_t band_bytes(size_t rows) const { return rows_under(rows) * row_bytes(); }
  size_t rows_under(size_t rows) const {
    return (rows - 1) * window.y.stride + (window.y.kernel - 1) * window.y.dilation + 1;
  }
  /// How many rows of the output have about that many bytes under them.
  size_t band_rows(size_t bytes) const;
  /// From a window's first pixel to that tap.
  size_t tap_offset(size_t y, size_t x) const;

  /// Calls `body(image, rows)` for bands of at most `band` rows that cover `rows`, which count through the batch.
  template <class Body>
  void for_each_band(Interval rows, size_t band, Body&& body) const {
    for (size_t at = rows.begin; at < rows.end;) {
      const size_t first = at % window.y.output, count = std::min({band, rows.end - at, window.y.output - first});
      body(at / window.y.output, Interval{first, first + count});
      at += count;
    }
  }

  /// Stages what lies under those rows of the output. `images` is the whole batch.
  void run(const std::byte* images, size_t image, Interval rows, int32_t zero_point, std::byte* to) const;

  Isa isa;
  WindowGeometry window;
  size_t channels = 1;
  Stored type = Stored::I8;
  /// What is added to each byte: 0 or ±128.
  int offset = 0;
  /// Whether bytes become 16 bits. `offset` must make them unsigned.
  bool widens = false;
  /// Column c goes to part c % phases of its row, so that a tap of a strided window reads consecutive pixels.
  size_t phases = 1;
  /// The input's pixels lie this far apart, with padding between, as for a transposed convolution. `window` counts
  /// positions in that spread image, but its `input` sizes are the stored ones. There is then one phase.
  size_t spread_y = 1, spread_x = 1;
};

}  // namespace tract::kernels
