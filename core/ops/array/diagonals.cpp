#include <algorithm>
#include <cstring>

#include "core/ops/array/rows.h"
#include "core/ops/define.h"
#include "core/ops/math/matrices.h"

namespace tract::ops {
namespace {

struct Band {
  explicit Band(const Ints& k = {0}) {
    if (k.empty() || k.size() > 2 || k[0] > k.back() || k[0] < INT32_MIN || k.back() > INT32_MAX) {
      fail("{} is not a diagonal or a range of them", to_string(k));
    }
    low = k[0];
    high = k.back();
  }
  int64_t count() const { return high - low + 1; }
  /// The axes that the packed diagonals of one matrix take.
  int axes() const { return low == high ? 1 : 2; }
  Dim longest(const Dim& rows, const Dim& columns) const {
    return min(rows + std::min<int64_t>(high, 0), columns - std::max<int64_t>(low, 0));
  }

  int64_t low, high;
};

std::optional<Band> known_band(Solver& s, Ports in, size_t slot) {
  if (slot >= in.size()) return Band();
  expect_integers(s, in[slot]);
  return in[slot]->value ? std::optional(Band(*in[slot]->ints())) : std::nullopt;
}

Band given_band(const Tensors& in, size_t slot) { return slot < in.size() ? Band(in[slot].ints()) : Band(); }

void relate_diagonals(Solver& s, const Band& band, const Port& matrices, const Port& packed) {
  share_leading_axes(s, matrices, 2, packed, band.axes());
  if ((band.low < 0 && matrices->dim(-2).is_at_most(-band.low)) ||
      (band.high > 0 && matrices->dim(-1).is_at_most(band.high)))
    fail("its diagonals {} to {} lie outside {}", band.low, band.high, matrices->to_string());
  if (band.axes() == 2) s.equals(packed.shape[-2], band.count(), "diagonals");
  s.equals(packed.shape[-1], band.longest(matrices->dim(-2), matrices->dim(-1)));
}

void expect_padding(Solver& s, const Port& padding, const Port& x) {
  s.equals(padding.type, x.type);
  s.equals(padding.rank, 0);
}

// For each element of the packed diagonals, its position among the matrices.
Ints diagonal_places(const Band& band, DiagonalAlignment alignment, const Tensor& matrices, const Tensor& packed) {
  const int64_t rows = matrices.dim(-2), columns = matrices.dim(-1), longest = packed.dim(-1);
  Ints places = index_list(packed.size());
  for (int64_t line = 0; line * longest < packed.size(); ++line) {
    const int64_t k = band.high - line % band.count(), row = std::max<int64_t>(-k, 0), column = row + k;
    const int64_t length = std::min(rows - row, columns - column);
    const bool to_right = k > 0 ? alignment.upper_to_right : alignment.lower_to_right;
    for (int64_t i = 0; i < length; ++i) {
      places[line * longest + (to_right ? longest - length : 0) + i] =
          (line / band.count() * rows + row + i) * columns + column + i;
    }
  }
  return places;
}

void make_diagonals_rules(Solver& s, Ports in, Ports out) {
  s.equals(out[0].type, in[0].type);
  Dim rows = -1, columns = -1;
  if (in.size() > 1) {
    for (const size_t slot : {2, 3}) expect_integers(s, in[slot], 0);
    rows = in[2].value[0].get();
    columns = in[3].value[0].get();
    expect_padding(s, in[4], in[0]);
  }
  const std::optional<Band> band = known_band(s, in, 1);
  if (!band) return;
  relate_diagonals(s, *band, out[0], in[0]);
  if (!rows.is_known() || !columns.is_known()) return;
  Dim fewest_rows = in[0]->dim(-1) - std::min<int64_t>(band->high, 0);
  Dim fewest_columns = in[0]->dim(-1) + std::max<int64_t>(band->low, 0);
  if (rows == -1 && columns == -1) fewest_rows = fewest_columns = max(fewest_rows, fewest_columns);
  s.equals(out[0].shape[-2], rows == -1 ? fewest_rows : rows);
  s.equals(out[0].shape[-1], columns == -1 ? fewest_columns : columns);
}

Attributes attributes_of(DiagonalAlignment alignment) {
  return {{"upper_to_right", alignment.upper_to_right}, {"lower_to_right", alignment.lower_to_right}};
}

Tensor padding_at(const Tensors& in, size_t slot) {
  return slot < in.size() ? in[slot] : Tensor::zeros(in[0].type(), {});
}

}  // namespace

OpPtr band_part() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_plain, "numbers or booleans");
    s.require_rank(in[0], 2);
    s.alike(out[0], in[0]);
    for (const size_t slot : {1, 2}) expect_integers(s, in[slot], 0);
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    const int64_t rows = in[0].dim(-2), columns = in[0].dim(-1), lower = in[1].ints()[0], upper = in[2].ints()[0];
    if (lower > rows || upper > columns)
      fail("its band of {} diagonals below and {} above is wider than {} by {}", lower, upper, rows, columns);
    const size_t size = size_of(in[0].type());
    for (int64_t line = 0; line < in[0].size() / columns; ++line) {
      const int64_t row = line % rows;
      const int64_t begin = lower < 0 ? 0 : std::clamp<int64_t>(row - lower, 0, columns);
      const int64_t end = upper < 0 ? columns : std::min(row + std::min(upper, columns) + 1, columns);
      std::byte* to = out[0].mutable_data() + line * columns * size;
      std::memset(to, 0, begin * size);
      copy_elements(out[0], line * columns + begin, in[0], line * columns + begin, end - begin);
      std::memset(to + end * size, 0, (columns - end) * size);
    }
  };
  return define({.name = "BandPart", .axis_map = mixes_last_axes(2), .rules = rules, .eval = eval});
}

OpPtr take_diagonals(DiagonalAlignment alignment) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.equals(out[0].type, in[0].type);
    if (in.size() > 1) expect_padding(s, in[2], in[0]);
    if (const std::optional<Band> band = known_band(s, in, 1)) relate_diagonals(s, *band, in[0], out[0]);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    fill_from(out[0], padding_at(in, 2));
    take_rows(out[0], in[0], diagonal_places(given_band(in, 1), alignment, in[0], out[0]), 1);
  };
  return define({.name = "TakeDiagonals", .attributes = attributes_of(alignment), .rules = rules, .eval = eval});
}

OpPtr make_diagonals(DiagonalAlignment alignment) {
  const auto eval = [=](const Tensors& in, Tensors& out) {
    fill_from(out[0], padding_at(in, 4));
    combine_rows(Combine::Assign, out[0], in[0], diagonal_places(given_band(in, 1), alignment, out[0], in[0]), 1);
  };
  return define(
      {.name = "MakeDiagonals", .attributes = attributes_of(alignment), .rules = make_diagonals_rules, .eval = eval});
}

OpPtr set_diagonals(DiagonalAlignment alignment) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.alike(out[0], in[0]);
    s.equals(in[1].type, in[0].type);
    if (const std::optional<Band> band = known_band(s, in, 2)) relate_diagonals(s, *band, in[0], in[1]);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    out[0].assign(in[0]);
    combine_rows(Combine::Assign, out[0], in[1], diagonal_places(given_band(in, 2), alignment, in[0], in[1]), 1);
  };
  return define({.name = "SetDiagonals",
                 .attributes = attributes_of(alignment),
                 .rules_check_values = true,
                 .rules = rules,
                 .eval = eval});
}

OpPtr tensor_diagonal(bool inverse) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    const Port square = inverse ? in[0] : out[0], line = inverse ? out[0] : in[0];
    s.require(in[0].type, is_number, "numbers");
    s.equals(out[0].type, in[0].type);
    s.equals(square.rank, line.rank * 2);
    starts_with_axes(s, square, line);
    if (line->shape) share_trailing_axes(s, square, *line->rank(), line, 0);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    Ints places = count_up(inverse ? out[0].size() : in[0].size());
    for (int64_t& place : places) place *= std::ssize(places) + 1;
    if (inverse) return take_rows(out[0], in[0], places, 1);
    fill_from(out[0], Tensor::zeros(in[0].type(), {}));
    combine_rows(Combine::Assign, out[0], in[0], places, 1);
  };
  return define({.name = inverse ? "DiagPart" : "Diag", .rules = rules, .eval = eval});
}

}  // namespace tract::ops
