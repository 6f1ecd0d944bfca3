#include "core/ops/array/search.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "core/ops/array/rows.h"
#include "core/ops/copy.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

int64_t order_key(int64_t key) { return key; }
using ops::order_key;

// Appends the positions of the k greatest in order. Once k are known, most elements fail one plain comparison.
template <class T>
void append_greatest(std::span<const T> row, int64_t k, std::vector<std::pair<int64_t, int64_t>>& kept, Ints& best) {
  kept.clear();
  if (k == std::ssize(row)) {
    for (int64_t i = 0; i < k; ++i) kept.emplace_back(~order_key(row[i]), i);
    std::ranges::sort(kept);
    for (const auto& [key, position] : kept) best.push_back(position);
    return;
  }
  for (int64_t i = 0; i < std::ssize(row); ++i) {
    kept.emplace_back(~order_key(row[i]), i);
    if (std::ssize(kept) < k) continue;
    if (std::ssize(kept) == k) {
      std::make_heap(kept.begin(), kept.end());
    } else {
      std::push_heap(kept.begin(), kept.end());
      std::pop_heap(kept.begin(), kept.end());
      kept.pop_back();
    }
    for (const T bar = row[kept[0].second]; i + 1 < std::ssize(row) && row[i + 1] <= bar;) ++i;
  }
  std::sort_heap(kept.begin(), kept.end());
  for (const auto& [key, position] : kept) best.push_back(position);
}

// For each row of the last axis, the positions within it of the k greatest, or least, elements in order.
Ints best_positions(const Tensor& x, int64_t k, bool greatest) {
  const int64_t length = x.dim(-1);
  Ints keys = index_list(length), best;
  std::vector<std::pair<int64_t, int64_t>> kept;
  for (int64_t first = 0; first < x.size(); first += length) {
    if (greatest && x.type() == Type::F32) {
      append_greatest(x.values<float>().subspan(first, length), k, kept, best);
      continue;
    }
    order_keys(x, first, keys);
    for (int64_t& key : keys) key = greatest ? key : ~key;
    append_greatest<int64_t>(keys, k, kept, best);
  }
  return best;
}

Ints positions_in_whole(Ints positions, int64_t per_row, int64_t length) {
  for (int64_t i = 0; i < std::ssize(positions); ++i) positions[i] += i / per_row * length;
  return positions;
}

// Numbers the keys from 0 in order of first appearance, in place. Open addressing, at most a quarter full.
void number_keys(Ints& keys, bool has_nans) {
  Ints distinct, slots(16, kNoRow);
  const auto slot_of = [&](int64_t key) -> int64_t& {
    size_t at = (uint64_t(key) * 0x9e3779b97f4a7c15) >> std::countl_zero(slots.size() - 1);
    while (slots[at] != kNoRow && distinct[slots[at]] != key) at = (at + 1) & (slots.size() - 1);
    return slots[at];
  };
  const auto is_nan = [&](int64_t key) { return has_nans && key == kNanKey; };
  for (int64_t& key : keys) {
    int64_t& slot = slot_of(key);
    if (slot != kNoRow) {
      key = slot;
      continue;
    }
    if (!is_nan(key)) slot = std::ssize(distinct);
    distinct.push_back(std::exchange(key, std::ssize(distinct)));
    if (4 * distinct.size() <= slots.size()) continue;
    slots = index_list(4 * std::ssize(slots));
    for (int64_t number = 0; number < std::ssize(distinct); ++number) {
      if (!is_nan(distinct[number])) slot_of(distinct[number]) = number;
    }
  }
}

// A number for each entry of the first axis, shared by equal entries and counted up in order of first appearance.
Ints number_entries(const Tensor& x) {
  Ints elements;
  if (x.type() == Type::String) {
    std::unordered_map<std::string_view, int64_t> numbers;
    for (const std::string& text : x.values<std::string>()) {
      elements.push_back(numbers.try_emplace(text, numbers.size()).first->second);
    }
  } else {
    elements = order_keys(x);
    number_keys(elements, is_float(x.type()));
  }
  const int64_t width = row_width(x);
  if (width == 1) return elements;
  Ints entries = index_list(x.dim(0), 0);
  for (int64_t column = 0; column < width; ++column) {
    for (int64_t i = 0; i < x.dim(0); ++i) entries[i] = elements[i * width + column] * x.dim(0) + entries[i];
    number_keys(entries, false);
  }
  return entries;
}

bool is_comparable(Type type) { return is_real(type) || type == Type::Bool || type == Type::String; }

void unique_rules(Solver& s, Ports in, Ports out, Type index_type) {
  s.require(in[0].type, is_comparable, "real numbers or strings");
  s.equals(out[0].type, in[0].type);
  s.equals(out[0].rank, in[0].rank);
  for (size_t i = 1; i < out.size(); ++i) expect(s, out[i], index_type, {Dim()});
  if (in.size() > 1) expect_integers(s, in[1], 1);
  const std::optional<Ints> axes = in.size() > 1 ? in[1]->ints() : Ints{};
  if (axes && axes->size() > 1) fail("it takes one axis at most, and gets {}", to_string(*axes));
  if (axes && axes->empty()) s.equals(in[0].rank, 1);
  if (!axes || !in[0]->shape) return;
  const int axis = axes->empty() ? 0 : resolve_axis(axes->front(), *in[0]->rank());
  s.equals(out[1].shape[0], in[0].shape[axis]);
  for (int other = 0; other < *in[0]->rank(); ++other) {
    if (other != axis) s.equals(out[0].shape[other], in[0].shape[other]);
  }
}

void find_unique(const Tensors& in, Tensors& out, Type index_type) {
  Ints order = count_up(in[0].rank());
  if (in.size() > 1 && in[1].size() > 0) std::swap(order[0], order[resolve_axis(in[1].ints()[0], in[0].rank())]);
  const Tensor entries = transposed(in[0], order);
  const Ints numbers = number_entries(entries);
  Ints firsts, counts;
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    if (numbers[i] == std::ssize(firsts)) firsts.push_back(i);
  }
  out[0] = transposed(taken(entries, firsts), order);
  out[1].assign(numbers);
  if (out.size() < 3) return;
  counts.resize(firsts.size());
  for (const int64_t number : numbers) ++counts[number];
  out[2] = vector_of(index_type, counts);
}

void find_nonzero(const Tensors& in, Tensors& out) {
  const Tensor mask = in[0].cast(Type::Bool);
  const auto* is_set = reinterpret_cast<const uint8_t*>(mask.data());
  const int rank = mask.rank();
  out[0] = Tensor(Type::I64, {mask.size() - std::count(is_set, is_set + mask.size(), 0), rank});
  if (out[0].size() == 0) return;
  int64_t* next = out[0].mutable_values<int64_t>().data();
  Ints row(rank - 1), columns = index_list(mask.dim(-1));
  do {
    int64_t found = 0;
    for (int64_t column = 0; column < std::ssize(columns); ++column) {
      columns[found] = column;
      found += *is_set++ != 0;
    }
    for (int64_t i = 0; i < found; ++i) next[i * rank + rank - 1] = columns[i];
    for (int axis = 0; axis + 1 < rank; ++axis) {
      for (int64_t i = 0; i < found; ++i) next[i * rank + axis] = row[axis];
    }
    next += found * rank;
  } while (next_index(row, std::span(mask.shape()).first(rank - 1)));
}

// `std::partition_point`, step for step, so that a row that is not sorted gives TensorFlow's answer too. But the values
// decide no branch, which a CPU could not predict.
template <class T, class Test>
int64_t count_leading(std::span<const T> row, Test holds) {
  size_t first = 0;
  for (size_t length = row.size(); length > 0;) {
    const size_t half = length / 2, passes = holds(row[first + half]);
    first += passes * (half + 1);
    length = (length - passes) / 2;
  }
  return int64_t(first);
}

Attributes with_k(std::optional<int64_t> k, Attributes attributes) {
  if (k) attributes.emplace_back("k", *k);
  return attributes;
}

}  // namespace

OpPtr top_k(std::optional<int64_t> k, Type index_type) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    const Dim count = k ? *k : expect_count(s, in[1]);
    s.require(in[0].type, is_real, "real numbers");
    s.equals(out[0].type, in[0].type);
    s.equals(out[1].type, index_type);
    share_leading_axes(s, out[0], 1, in[0], 1);
    s.equals(out[0].shape[-1], count);
    s.equals(out[1].shape, out[0].shape);
    if ((in[0]->dim(-1) - count).is_at_most(-1)) fail("it cannot take {} of {}", count.to_string(), in[0]->to_string());
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    const int64_t count = out[0].dim(-1);
    const Ints positions = best_positions(in[0], count, true);
    take_rows(out[0], in[0], positions_in_whole(positions, count, in[0].dim(-1)), 1);
    out[1].assign(positions);
  };
  return define({.name = "TopK",
                 .attributes = with_k(k, {{"index_type", index_type}}),
                 .outputs = 2,
                 .axis_map = mixes_last_axes(1),
                 .rules = rules,
                 .eval = eval});
}

OpPtr in_top_k(std::optional<int64_t> k) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    expect(s, in[0], Type::F32, {Dim(), Dim()});
    expect_integers(s, in[1], 1);
    if (!k) expect_integers(s, in[2], 0);
    s.equals(in[1].shape[0], in[0].shape[0]);
    expect(s, out[0], Type::Bool, {in[0]->dim(0)});
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const int64_t classes = in[0].dim(1), places = k ? *k : in[2].ints()[0];
    const Ints targets = in[1].ints();
    for (size_t i = 0; i < targets.size(); ++i) {
      const auto scores = in[0].values<float>().subspan(i * classes, classes);
      out[0].mutable_values<bool>()[i] =
          targets[i] >= 0 && targets[i] < classes &&
          std::ranges::all_of(scores, [](float score) { return std::isfinite(score); }) &&
          std::ranges::count_if(scores, [&](float score) { return score > scores[targets[i]]; }) < places;
    }
  };
  return define({.name = "InTopK", .attributes = with_k(k, {}), .rules = rules, .eval = eval});
}

OpPtr nth_element(bool descending) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_real, "real numbers");
    expect_count(s, in[1]);
    s.equals(out[0].type, in[0].type);
    share_leading_axes(s, out[0], 0, in[0], 1);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const int64_t n = checked_index(in[1].ints()[0], in[0].dim(-1));
    const Ints best = best_positions(in[0], n + 1, descending);
    Ints picks(out[0].size());
    for (size_t i = 0; i < picks.size(); ++i) picks[i] = best[i * (n + 1) + n];
    take_rows(out[0], in[0], positions_in_whole(picks, 1, in[0].dim(-1)), 1);
  };
  return define({.name = "NthElement",
                 .attributes = {{"descending", descending}},
                 .axis_map = mixes_last_axes(1),
                 .rules = rules,
                 .eval = eval});
}

OpPtr search_sorted(bool after, Type index_type) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_real, "real numbers");
    s.equals(in[1].type, in[0].type);
    s.equals(in[0].rank, 2);
    share_leading_axes(s, in[1], 1, in[0], 1);
    s.equals(out[0].type, index_type);
    s.equals(out[0].shape, in[1].shape);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const Ints sorted = order_keys(in[0]);
    Ints places = order_keys(in[1]);
    for (int64_t i = 0; i < std::ssize(places); ++i) {
      const std::span row = std::span(sorted).subspan(i / in[1].dim(1) * in[0].dim(1), in[0].dim(1));
      const int64_t key = places[i];
      const bool is_nan = is_float(in[0].type()) && key == kNanKey;
      places[i] = after    ? count_leading(row, [=](int64_t other) { return other <= key; })
                  : is_nan ? 0
                           : count_leading(row, [=](int64_t other) { return other < key; });
    }
    out[0].assign(places);
  };
  return define({.name = after ? "UpperBound" : "LowerBound",
                 .attributes = {{"index_type", index_type}},
                 .rules = rules,
                 .eval = eval});
}

OpPtr bucketize(std::vector<float> boundaries) {
  if (!std::ranges::is_sorted(boundaries)) fail("its boundaries are not in ascending order");
  const Tensor borders = Tensor::of({std::ssize(boundaries)}, boundaries);
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_real, "real numbers");
    s.equals(out[0].type, Type::I32);
    s.equals(out[0].shape, in[0].shape);
  };
  const auto eval = [borders](const Tensors& in, Tensors& out) {
    const auto sorted = borders.values<float>();
    int32_t* bucket = out[0].mutable_values<int32_t>().data();
    for (const double x : (is_float(in[0].type()) ? in[0] : in[0].cast(Type::F32)).doubles()) {
      *bucket++ = int32_t(count_leading(sorted, [=](float border) { return !(x < border); }));
    }
  };
  return define({.name = "Bucketize",
                 .attributes = {{"boundaries", boundaries}},
                 .axis_map = mixes_last_axes(0),
                 .rules = rules,
                 .eval = eval});
}

OpPtr unique(Type index_type, bool with_counts) {
  return define({.name = with_counts ? "UniqueWithCounts" : "Unique",
                 .attributes = {{"index_type", index_type}},
                 .outputs = with_counts ? 3u : 2u,
                 .rules = [=](Solver& s, Ports in, Ports out) { unique_rules(s, in, out, index_type); },
                 .eval = [=](const Tensors& in, Tensors& out) { find_unique(in, out, index_type); }});
}

OpPtr list_difference(Type index_type) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_comparable, "real numbers or strings");
    for (const Port& list : {in[0], in[1], out[0]}) {
      s.equals(list.type, in[0].type);
      s.equals(list.rank, 1);
    }
    expect(s, out[1], index_type, {Dim()});
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const int64_t banned = in[1].size();
    Tensor both(in[0].type(), {banned + in[0].size()});
    copy_elements(both, 0, in[1], 0, banned);
    copy_elements(both, banned, in[0], 0, in[0].size());
    const Ints numbers = number_entries(both);
    const int64_t last_banned = banned ? *std::max_element(numbers.begin(), numbers.begin() + banned) : -1;
    Ints kept = count_up(in[0].size());
    std::erase_if(kept, [&](int64_t i) { return numbers[banned + i] <= last_banned; });
    out[0] = taken(in[0], kept);
    out[1] = vector_of(index_type, kept);
  };
  return define(
      {.name = "ListDiff", .attributes = {{"index_type", index_type}}, .outputs = 2, .rules = rules, .eval = eval});
}

OpPtr where() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_plain, "numbers or booleans");
    expect(s, out[0], Type::I64, {Dim(), Dim()});
    s.equals(out[0].shape[1], in[0].rank);
  };
  return define({.name = "Where", .rules = rules, .eval = find_nonzero});
}

OpPtr invert_permutation() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    expect_integers(s, in[0], 1);
    s.alike(out[0], in[0]);
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    const Ints order = in[0].ints();
    Ints inverse = index_list(in[0].size());
    for (int64_t i = 0; i < in[0].size(); ++i) {
      if (std::exchange(inverse[checked_index(order[i], in[0].size())], i) != kNoRow) fail("{} stands twice", order[i]);
    }
    out[0].assign(inverse);
  };
  return define({.name = "InvertPermutation", .rules = rules, .eval = eval});
}

}  // namespace tract::ops
