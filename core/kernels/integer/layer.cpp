#include "core/kernels/integer/layer.h"

#include "core/kernels/dot_product.h"
#include "core/kernels/integer/tuning.h"

namespace tract::kernels {
namespace {

// The products of this many steps of i16 by 9-bit weights fit in 32 bits.
constexpr size_t kMaxShortSteps = 128;
// The sum of as many weights fits in 32 bits.
constexpr size_t kMaxDepth = size_t{1} << 23;

// Bands are cut by rows, so a line of pixels becomes a column.
IntegerConvolution by_rows(IntegerConvolution conv) {
  WindowGeometry& window = conv.window;
  if (window.y.is_identity() && window.x.is_identity() && conv.spread_y * conv.spread_x == 1) {
    const size_t pixels = window.output_pixels();
    window = {1, {pixels, pixels}, {}};
  }
  return is_single_pixel(window.y) ? conv.with_axes_swapped() : conv;
}

Staging staging_for(const IntegerConvolution& conv, bool dots_bytes) {
  const int to_unsigned = sign_bit_of(conv.input);
  return {.isa = dot_product_isa(),
          .window = conv.window,
          .channels = conv.input_channels(),
          .type = conv.input,
          .offset = dots_bytes ? to_unsigned - 128 + kDotByteOffset : to_unsigned,
          .widens = !dots_bytes && bytes_of(conv.input) == 1,
          .spread_y = conv.spread_y,
          .spread_x = conv.spread_x};
}

template <class T>
void store_as(const int64_t* values, size_t count, std::byte* to) {
  std::transform(values, values + count, reinterpret_cast<T*>(to), [](int64_t value) { return static_cast<T>(value); });
}

}  // namespace

class IntegerLayer::Worker {
 public:
  Worker(const IntegerLayer& layer, const IntegerPanels& weights, const int32_t* starts, const IntegerRun& run,
         size_t index)
      : layer_(layer),
        weights_(weights),
        starts_(starts),
        run_(run),
        outputs_(layer.conv_.weights.outputs),
        staged_(run.scratch + index * layer.worker_bytes_),
        sums_(reinterpret_cast<int32_t*>(staged_ + layer.sums_offset_)),
        corrections_(reinterpret_cast<int32_t*>(staged_ + layer.corrections_offset_)),
        totals_(reinterpret_cast<int64_t*>(staged_ + layer.totals_offset_)) {}

  void run(Interval all_rows, Interval strips) const {
    const WindowGeometry& window = layer_.conv_.window;
    const size_t pixel_bytes = outputs_ * bytes_of(layer_.conv_.result), chunk = layer_.chunk_pixels_;
    layer_.staging_.for_each_band(all_rows, layer_.band_rows_, [&](size_t image, Interval rows) {
      layer_.staging_.run(run_.input, image, rows, run_.zero_point, staged_);
      const size_t count = rows.size() * window.x.output;
      std::byte* out = run_.output + (image * window.y.output + rows.begin) * window.x.output * pixel_bytes;
      if (layer_.form_.excess != 0) find_corrections(count);
      for (size_t strip = strips.begin; strip < strips.end; ++strip) {
        for (size_t first = 0; first < count; first += chunk)
          run_chunk(strip, {first, std::min(first + chunk, count)}, out + first * pixel_bytes);
      }
    });
  }

 private:
  void find_corrections(size_t count) const {
    static constexpr int32_t kZeros[sum_lanes(Isa::Avx512)] = {};
    const size_t lanes = sum_lanes(layer_.form_.isa);
    const IntegerTiles tiles{staged_,       std::span(layer_.pixels_).first(count),
                             layer_.steps_, weights_.excess_panel(layer_.form_),
                             lanes,         kZeros,
                             nullptr,       corrections_,
                             lanes};
    tiles.run(layer_.form_.isa, true);
  }

  // `sums` is for the strip's first output.
  void multiply(size_t strip, Interval pixels, Interval steps, int32_t* sums, size_t stride) const {
    const IntegerPanels::Form& form = layer_.form_;
    const size_t lanes = sum_lanes(form.isa), first = strip * layer_.strip_panels_;
    for (size_t i = first; i < std::min(first + layer_.strip_panels_, form.panels.size()); ++i) {
      const IntegerPanels::Panel& panel = form.panels[i];
      const size_t width = (panel.outputs + lanes - 1) & ~(lanes - 1);
      const IntegerTiles tiles{.staged = staged_ + panel.first_input * layer_.staging_.element_bytes(),
                               .pixels = std::span(layer_.pixels_).subspan(pixels.begin, pixels.size()),
                               .steps = std::span(layer_.steps_).subspan(steps.begin, steps.size()),
                               .panel = weights_.data() + panel.offset + steps.begin * width,
                               .columns = panel.outputs,
                               .starts = starts_ + panel.first_output,
                               .corrections = form.excess != 0 ? corrections_ + pixels.begin * lanes : nullptr,
                               .sums = sums + (panel.first_output - strip * layer_.strip_outputs_),
                               .sums_stride = stride};
      tiles.run(form.isa, form.dots_bytes);
    }
  }

  void run_chunk(size_t strip, Interval pixels, std::byte* out) const {
    const Interval steps = {0, layer_.steps_.size()};
    const size_t width = layer_.strip_outputs_;
    if (layer_.requantiser_) {
      multiply(strip, pixels, steps, sums_, width);
      auto* bytes = reinterpret_cast<uint8_t*>(out);
      if (width == outputs_) return layer_.requantiser_->run(sums_, pixels.size() * width, bytes);
      return layer_.requantiser_->run_block(strip, sums_, pixels.size(), bytes);
    }
    if (layer_.conv_.requantisation || layer_.conv_.input == Stored::I16) return run_wide_chunk(pixels, out);
    multiply(strip, pixels, steps, reinterpret_cast<int32_t*>(out) + strip * width, outputs_);
  }

  // For all the outputs at once.
  void run_wide_chunk(Interval pixels, std::byte* out) const {
    const IntegerConvolution& conv = layer_.conv_;
    const size_t count = pixels.size() * outputs_, steps = layer_.steps_.size();
    const bool is_short = conv.input == Stored::I16;
    for (size_t output = 0; output < outputs_; ++output) {
      const uint64_t bias = conv.bias.empty() ? 0 : conv.bias[output];
      totals_[output] = is_short ? static_cast<int64_t>(bias - int64_t{weights_.sums()[output]} * run_.zero_point) : 0;
    }
    for (size_t row = 1; row < pixels.size(); ++row) std::copy_n(totals_, outputs_, totals_ + row * outputs_);
    for (size_t first = 0, part = is_short ? kMaxShortSteps : steps; first < steps; first += part) {
      multiply(0, pixels, {first, std::min(first + part, steps)}, sums_, outputs_);
      for (size_t i = 0; i < count; ++i)
        totals_[i] = static_cast<int64_t>(static_cast<uint64_t>(totals_[i]) + sums_[i]);
    }
    for (size_t output = 0; conv.requantisation && output < outputs_; ++output)
      conv.requantisation->apply(output, totals_ + output, pixels.size(), outputs_);
    const size_t bytes = bytes_of(conv.result);
    (bytes == 1 ? store_as<uint8_t> : bytes == 2 ? store_as<int16_t> : store_as<int32_t>)(totals_, count, out);
  }

  const IntegerLayer& layer_;
  const IntegerPanels& weights_;
  const int32_t* starts_;
  const IntegerRun& run_;
  size_t outputs_;
  std::byte* staged_;
  int32_t *sums_, *corrections_;
  int64_t* totals_;
};

bool IntegerLayer::supports(const IntegerConvolution& conv) {
  return conv.window.y.kernel * conv.window.x.kernel * conv.weights.inputs < kMaxDepth &&
         staging_for(by_rows(conv), false).is_compact();
}

IntegerLayer::IntegerLayer(const IntegerConvolution& conv)
    : conv_(by_rows(conv)), form_(conv_), staging_(staging_for(conv_, form_.dots_bytes)) {
  const WindowAxis &y = conv_.window.y, &x = conv_.window.x;
  const size_t outputs = conv_.weights.outputs, block = 4 * sum_lanes(form_.isa);

  // Larger weights come from further away, so they should meet more pixels each time.
  const CacheSizes caches = cache_sizes();
  const bool has_large_weights = form_.words * sizeof(int32_t) > tuning::kIntegerBandOfL2.of(caches.l2);
  band_rows_ = staging_.band_rows(has_large_weights ? tuning::kIntegerBandOfL2.of(caches.l2)
                                                    : tuning::kIntegerBandOfL1.of(caches.l1));
  band_rows_ = std::min(band_rows_, divide_up(tuning::kMaxIntegerBandPixels, x.output));
  if (x.output == 1) band_rows_ = std::min(round_up(band_rows_, tuning::kIntegerChunkGrain), y.output);

  const bool is_vectorised = bytes_of(conv_.input) == 1 &&
                             (!conv_.requantisation || Requantiser::supports(*conv_.requantisation, conv_.result));
  // Lines of several pixels are for outputs that would leave many lanes of a block idle.
  const bool wastes_lanes = 4 * round_up(outputs, block) > 5 * outputs;
  const size_t line =
      wastes_lanes && conv_.requantisation ? pixels_per_line(outputs, band_rows_ * x.output, form_.isa) : 1;
  const bool has_strips = is_vectorised && line == 1 && outputs > block && conv_.weights.groups == 1;
  strip_outputs_ = has_strips ? block : outputs;
  strip_panels_ = has_strips ? 4 / IntegerTiles::panel_vectors(form_.isa) : form_.panels.size();
  if (is_vectorised && conv_.requantisation)
    requantiser_.emplace(*conv_.requantisation, outputs, line * outputs, LaneOrder::Natural, form_.isa);
  const size_t fitting = tuning::kIntegerSumsOfL1.of(caches.l1) / (strip_outputs_ * sizeof(int32_t));
  chunk_pixels_ = std::max<size_t>(fitting / tuning::kIntegerChunkGrain, 1) * tuning::kIntegerChunkGrain;
  chunk_pixels_ = std::min({chunk_pixels_, tuning::kIntegerChunkLines * line, band_rows_ * x.output});

  const size_t row_step = y.stride * staging_.row_bytes(), column_step = x.stride * staging_.pixel_bytes();
  pixels_.reserve(band_rows_ * x.output);
  for (size_t row = 0; row < band_rows_; ++row) {
    for (size_t column = 0; column < x.output; ++column)
      pixels_.push_back(static_cast<uint32_t>(row * row_step + column * column_step));
  }
  steps_.reserve(form_.steps());
  for (size_t tap = 0, count = form_.steps_per_run(); tap < y.kernel * x.kernel; tap += form_.taps_per_run) {
    const size_t offset = staging_.tap_offset(tap / x.kernel, tap % x.kernel);
    for (size_t step = 0; step < count; ++step)
      steps_.push_back(static_cast<uint32_t>(offset + step * sizeof(int32_t)));
  }
  lay_out_scratch();
  strips_ = divide_up(outputs, strip_outputs_);
  pixel_cycles_ = form_.words / sum_lanes(form_.isa) / tuning::kMultiplyAddsPerCycle +
                  divide_up(outputs * tuning::kRequantiseBlockCycles, block);
}

void IntegerLayer::lay_out_scratch() {
  // The requantiser reads whole blocks.
  const size_t sums = chunk_pixels_ * strip_outputs_ + 4 * sum_lanes(form_.isa);
  const size_t sums_bytes = round_up(sums * sizeof(int32_t), kCacheLine);
  sums_offset_ = round_up(staging_.band_bytes(band_rows_) + Staging::kSlack, kCacheLine);
  corrections_offset_ = sums_offset_ + sums_bytes;
  totals_offset_ = corrections_offset_ + (form_.excess != 0 ? pixels_.size() * kCacheLine : 0);
  worker_bytes_ = totals_offset_ + (requantiser_ ? 0 : 2 * sums_bytes);
}

void IntegerLayer::find_starts(const IntegerPanels& weights, int32_t zero_point, std::vector<int32_t>& starts) const {
  const size_t outputs = conv_.weights.outputs;
  starts.resize(outputs + sum_lanes(form_.isa));
  if (conv_.input == Stored::I16) return;  // its sums get both terms later, in 64 bits
  const int64_t staged_zero = zero_point + staging_.offset;
  for (size_t i = 0; i < outputs; ++i) {
    const uint64_t bias = conv_.bias.empty() ? 0 : conv_.bias[i];
    starts[i] = static_cast<int32_t>(bias - staged_zero * weights.sums()[i]);
  }
}

void IntegerLayer::run(const IntegerPanels& weights, const std::vector<int32_t>& starts, const IntegerRun& run) const {
  const WindowGeometry& window = conv_.window;
  const size_t rows = window.batch * window.y.output, pixels = window.output_pixels();
  const size_t workers = run.threads == nullptr ? 1 : run.threads->available();
  const auto work = [&](int worker, Interval some_rows, Interval strips) {
    Worker(*this, weights, starts.data(), run, worker).run(some_rows, strips);
  };
  if (workers == 1) return work(0, {0, rows}, {0, strips_});
  if (strips_ >= workers && cuts_channels(pixels, conv_.weights.outputs, workers)) {
    return split_work(run.threads, strips_, pixel_cycles_ * pixels / strips_,
                      [&](size_t begin, size_t end, int worker) {
                        work(worker, {0, rows}, {begin, end});
                      });
  }
  // Whole tiles for each task.
  const size_t grain = window.x.output == 1 ? tuning::kIntegerChunkGrain : 1;
  split_work(run.threads, divide_up(rows, grain), pixel_cycles_ * window.x.output * grain,
             [&](size_t begin, size_t end, int worker) {
               work(worker, {begin * grain, std::min(end * grain, rows)}, {0, strips_});
             });
}

}  // namespace tract::kernels
