#include "core/kernels/sparse_rows.h"

#include <array>
#include <bit>
#include <cstdint>

#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/sparse_rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/math-inl.h"
#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;

// One row is multiplied by a group of panels at a time. That takes a load for each multiply-add, so the group's
// weights must be in L1, and the depth is cut into slabs that fit.
constexpr size_t kWidth = kPanelVectors * kLanes;
constexpr size_t kFewestPanels = 8 / kPanelVectors;  // enough sums to hide the latency of a multiply-add
constexpr size_t kMostPanels = 12 / kPanelVectors;
constexpr size_t kFewestRows = 12;

/// How many of `panels` make the next group. Any that are left over take the dense product.
size_t next_group(size_t panels) {
  if (panels < kFewestPanels) return 0;
  const size_t groups = divide_up(panels, kMostPanels);
  return groups * kFewestPanels > panels ? kMostPanels : divide_up(panels, groups);
}

struct Slabs {
  Slabs(const PanelLayout& layout, size_t taps) : tap_depth(layout.depth / taps) {
    const size_t group_bytes = next_group(layout.whole_panels()) * kWidth * sizeof(float);
    const size_t most = std::max(cache_sizes().l1 * 3 / 4 / group_bytes / kLanes, size_t{1}) * kLanes;
    depth = round_up(divide_up(tap_depth, divide_up(tap_depth, most)), kLanes);
    count = taps * divide_up(tap_depth, depth);
  }

  size_t tap_depth;
  size_t depth;
  size_t count;
};

/// For each slab and within it each row: the values that are not zero, and where in the slab their weights are.
struct Lists {
  static size_t most_entries(size_t rows, size_t depth) { return round_up(rows * depth + kLanes, kLineFloats); }
  static size_t floats(size_t rows, size_t depth, size_t slabs) {
    return rows * kMostPanels * kWidth + 2 * most_entries(rows, depth) + round_up(rows * slabs + 1, kLineFloats);
  }

  Lists(float* scratch, size_t rows, size_t depth) {
    const size_t entries = most_entries(rows, depth);
    sums = scratch;
    values = sums + rows * kMostPanels * kWidth;
    offsets = reinterpret_cast<uint32_t*>(values + entries);
    ends = offsets + entries;
  }

  float* sums;  ///< of a group, between slabs
  float* values;
  uint32_t* offsets;  ///< in bytes
  uint32_t* ends;     ///< after a leading 0
};

HWY_INLINE const float* row_start(const Product& p, size_t row) {
  return p.a + (p.row_offsets != nullptr ? p.row_offsets[row] : row * p.a_stride);
}

HWY_INLINE auto is_not_zero(Vector values) { return hn::Not(hn::Eq(values, splat(0))); }

float sample_density(const Product& p, size_t tap_depth) {
  const size_t tap = p.tap_offsets != nullptr ? p.tap_offsets[p.taps / 2] : 0;
  const size_t depth = std::min<size_t>(tap_depth, 256) / kLanes * kLanes;
  size_t count = 0;
  for (size_t eighth = 1; eighth < 8; eighth += 2) {
    const float* row = row_start(p, p.rows * eighth / 8) + tap;
    for (size_t k = 0; k < depth; k += kLanes) count += hn::CountTrue(Floats(), is_not_zero(load(row + k)));
  }
  return static_cast<float>(count) / static_cast<float>(4 * depth);
}

using Words = hn::RebindToUnsigned<Floats>;

/// The lanes that `mask` selects, then any. Highway 1.0's Compress copies its table to the stack at each call.
template <class D>
HWY_INLINE hn::Vec<Words> selected_lanes(D d, hn::Mask<D> mask) {
  if constexpr (hn::MaxLanes(D()) > 8) {
    return hn::Compress(hn::Iota(Words(), 0), hn::RebindMask(Words(), mask));
  } else {
    static constexpr auto kTable = [] {
      std::array<std::array<uint8_t, 8>, 256> table = {};
      for (size_t bits = 0; bits < table.size(); ++bits) {
        for (uint8_t lane = 0, count = 0; lane < 8; ++lane) {
          if (bits >> lane & 1) table[bits][count++] = lane;
        }
      }
      return table;
    }();
    uint8_t bits[8];
    hn::StoreMaskBits(d, mask, bits);
    return hn::PromoteTo(Words(), hn::LoadU(hn::Rebind<uint8_t, D>(), kTable[bits[0]].data()));
  }
}

HWY_NOINLINE void make_lists(const Product& p, const Slabs& slabs, const Lists& lists) {
  constexpr int kRowShift = std::countr_zero(kWidth * sizeof(float));
  float* const kept_values = lists.values;
  uint32_t* const kept_offsets = lists.offsets;
  uint32_t* end = lists.ends;
  *end++ = 0;
  size_t size = 0;
  auto offsets = hn::Zero(Words());
  const auto append = [&](Vector values) HWY_ATTR {
    const auto kept = is_not_zero(values);
    const auto chosen = selected_lanes(Floats(), kept);
    store(hn::TableLookupLanes(values, hn::IndicesFromVec(Floats(), chosen)), kept_values + size);
    hn::StoreU(hn::Add(hn::ShiftLeft<kRowShift>(chosen), offsets), Words(), kept_offsets + size);
    size += hn::CountTrue(Floats(), kept);
    offsets = hn::Add(offsets, hn::Set(Words(), kLanes << kRowShift));
  };
  for (size_t tap = 0; tap < p.taps; ++tap) {
    for (size_t first = 0; first < slabs.tap_depth; first += slabs.depth) {
      const size_t depth = std::min(slabs.depth, slabs.tap_depth - first);
      const size_t start = first + (p.tap_offsets != nullptr ? p.tap_offsets[tap] : 0);
      for (size_t row = 0; row < p.rows; ++row) {
        const float* from = row_start(p, row) + start;
        const float* ahead = row_start(p, std::min(row + 4, p.rows - 1)) + start;
        offsets = hn::Zero(Words());
        size_t k = 0;
        for (; k + kLanes <= depth; k += kLanes) {
          __builtin_prefetch(ahead + k);
          append(load(from + k));
        }
        if (k < depth) append(load_first(from + k, depth - k));
        *end++ = static_cast<uint32_t>(size);
      }
    }
  }
}

struct SlabWork {
  const uint32_t* ends;
  const float* weights;
  size_t panel_stride;
  size_t column;
  bool first;
  bool last;
  const float* next_weights;  ///< null if they need no prefetch
  size_t next_depth;
};

template <size_t Panels>
HWY_NOINLINE void multiply_slab(const Product& p, const Lists& lists, const SlabWork& work) {
  constexpr size_t kVectors = Panels * kPanelVectors;
  HWY_ALIGN static constexpr float kZeros[kVectors * kLanes] = {};
  const float* bias = p.bias != nullptr ? p.bias + work.column : kZeros;
  const size_t lines_ahead = work.next_weights != nullptr ? work.next_depth * kWidth / kLineFloats : 0;
  const size_t lines_per_row = divide_up(lines_ahead, p.rows);
  const char* panels[Panels];
  TRACT_UNROLL for (size_t i = 0; i < Panels; ++i) panels[i] =
      reinterpret_cast<const char*>(work.weights + i * work.panel_stride);

  for (size_t row = 0, line = 0; row < p.rows; ++row) {
    for (const size_t end = std::min(lines_ahead, line + lines_per_row); line < end; ++line) {
      TRACT_UNROLL for (size_t i = 0; i < Panels; ++i) {
        __builtin_prefetch(work.next_weights + i * work.panel_stride + line * kLineFloats, 0, 2);
      }
    }
    float* saved = lists.sums + row * kVectors * kLanes;
    float* c = p.c + row * p.c_stride + work.column;
    const float* addend = p.addend != nullptr ? p.addend + row * p.addend_stride + work.column : nullptr;
    if (work.last && row + 1 < p.rows) {
      TRACT_UNROLL for (size_t i = 0; i < kVectors * kLanes; i += kLineFloats) {
        __builtin_prefetch(c + p.c_stride + i, 1);
        if (addend != nullptr) __builtin_prefetch(addend + p.addend_stride + i);
      }
    }

    const float* start = work.first ? bias : saved;
    Vector sums[kVectors];
    TRACT_UNROLL for (size_t v = 0; v < kVectors; ++v) sums[v] = load(start + v * kLanes);
    for (size_t entry = work.ends[row], end = work.ends[row + 1]; entry < end; ++entry) {
      const Vector value = splat(lists.values[entry]);
      const size_t offset = lists.offsets[entry];
      TRACT_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const auto* weights = reinterpret_cast<const float*>(panels[v / kPanelVectors] + offset);
        sums[v] = hn::MulAdd(value, load(weights + v % kPanelVectors * kLanes), sums[v]);
      }
    }
    if (work.last) {
      if (addend != nullptr) {
        TRACT_UNROLL for (size_t v = 0; v < kVectors; ++v) sums[v] = hn::Add(sums[v], load(addend + v * kLanes));
      }
      TRACT_UNROLL for (size_t v = 0; v < kVectors; ++v) sums[v] = math::clamp(sums[v], splat(p.min), splat(p.max));
    }
    float* to = work.last ? c : saved;
    TRACT_UNROLL for (size_t v = 0; v < kVectors; ++v) store(sums[v], to + v * kLanes);
  }
}

template <size_t Panels = kMostPanels>
void multiply_slab(size_t panels, const Product& p, const Lists& lists, const SlabWork& work) {
  if constexpr (Panels > kFewestPanels) {
    if (panels < Panels) return multiply_slab<Panels - 1>(panels, p, lists, work);
  }
  multiply_slab<Panels>(p, lists, work);
}

/// The share of values that are not zero below which skipping the others is faster.
float break_even_density(size_t columns) {
  // Measured with AVX2. Wider vectors have shallower slabs, and some Arm cores do fewer loads than multiply-adds.
  constexpr float kAtBest = HWY_TARGET == HWY_AVX2 ? 0.67F : 0.58F;
  return kAtBest - static_cast<float>(kLanes) / static_cast<float>(columns);
}

}  // namespace

size_t sparse_scratch(const PanelLayout& layout, size_t taps, size_t rows) {
  if (!HWY_NATIVE_FMA || rows < kFewestRows || layout.depth < 32 * taps) return 0;
  if (layout.panels == 0 || next_group(layout.whole_panels()) == 0 || rows * layout.depth > UINT32_MAX) return 0;
  // The narrowest slabs, since a task may have any slice of the panels.
  const PanelLayout widest_group(layout.depth, kMostPanels * kWidth, layout.isa);
  return Lists::floats(rows, layout.depth, Slabs(widest_group, taps).count);
}

/// Gives the number of panels that it has done.
size_t multiply_sparse(const Product& p, const Panels& b, float* scratch) {
  const size_t panels = b.layout.whole_panels();
  if (p.rows < kFewestRows || next_group(panels) == 0) return 0;
  const Slabs slabs(b.layout, p.taps);
  if (sample_density(p, slabs.tap_depth) > break_even_density(panels * kWidth)) return 0;
  const Lists lists(scratch, p.rows, b.layout.depth);
  make_lists(p, slabs, lists);

  const size_t panel_stride = b.layout.depth * kWidth;
  size_t panel = 0;
  while (const size_t group = next_group(panels - panel)) {
    SlabWork work = {lists.ends, b.data + panel * panel_stride, panel_stride, panel * kWidth};
    panel += group;
    for (size_t slab = 0, first = 0; slab < slabs.count; ++slab) {
      const size_t depth = std::min(slabs.depth, slabs.tap_depth - first);
      first = first + depth == slabs.tap_depth ? 0 : first + depth;
      work.first = slab == 0;
      work.last = slab + 1 == slabs.count;
      const float* next = work.last ? b.data + panel * panel_stride : work.weights + depth * kWidth;
      work.next_weights = p.prefetch ? next : nullptr;
      work.next_depth = slabs.depth;
      multiply_slab(group, p, lists, work);
      work.weights = next;
      work.ends += p.rows;
    }
  }
  return panel;
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

size_t sparse_scratch_floats(const PanelLayout& layout, size_t taps, size_t rows) {
  return TRACT_DISPATCH_TO(layout.isa, sparse_scratch)(layout, taps, rows);
}

void multiply_skipping_zeros(const Product& product, const Panels& b, float* scratch) {
  multiply_from_panel(TRACT_DISPATCH_TO(b.layout.isa, multiply_sparse)(product, b, scratch), product, b);
}

}  // namespace tract::kernels
#endif
