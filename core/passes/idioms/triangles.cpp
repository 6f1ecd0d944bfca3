#include "core/passes/idioms/triangles.h"

#include <algorithm>
#include <cstring>

#include "core/graph/infer.h"
#include "core/ops/array/repeat.h"
#include "core/ops/define.h"

namespace tract::idioms {
namespace {

using declutter::Value;
using ops::BinaryFn;

// Keeps the search short in a long chain of element-wise ops.
constexpr int kMaxTriangleDepth = 6;

Dim only_element(const Fact& fact) { return fact.size() == 1 && fact.dims() ? fact.dims()->front() : Dim(); }

// The first element of an integer tensor whose elements count up by 1.
Dim ramp_start(Value y, int depth) {
  if (const std::optional<Ints> values = y.fact().ints(); values && !values->empty()) {
    const auto skips = [](int64_t a, int64_t b) { return a == INT64_MAX || b != a + 1; };
    return std::ranges::adjacent_find(*values, skips) == values->end() ? values->front() : Dim();
  }
  if (y.fact().size() == 1) return only_element(y.fact());
  if (depth == 0) return {};
  if (y.as<ops::Range>()) return y[2].fact().integer() == 1 ? only_element(y[0].fact()) : Dim();
  if (y.is_reshaped()) return ramp_start(y[0], depth - 1);
  if (y.is(BinaryFn::Sub)) return ramp_start(y[0], depth - 1) - only_element(y[1].fact());
  if (!y.is(BinaryFn::Add)) return {};
  const size_t ramp = y[0].fact().size() == 1;
  return ramp_start(y[ramp], depth - 1) + only_element(y[1 - ramp].fact());
}

// Twice the element of a tensor whose elements are all the same.
Tensor uniform_pair(Value y) {
  const std::optional<double> value = (y.as<ops::Fill>() ? y[1] : y).uniform();
  return value ? Tensor::filled(*y.fact().type, {2}, *value) : Tensor();
}

class TriangleReader {
 public:
  TriangleReader(const Dim& queries, const Dim& keys) : queries_(queries), keys_(keys) {}

  Tensor read(Value y, int depth) const {
    if (depth == 0 || !same_size(y.fact().dim(-2), queries_) || !same_size(y.fact().dim(-1), keys_)) return {};
    if (y.fact().value) return read_constant(y.fact().value);
    if (y.is_reshaped() || y.as<ops::Tile>() || y.as<ops::BroadcastTo>()) return read(y[0], depth - 1);
    if (const auto* op = y.as<ops::Defined>()) return op->name() == "BandPart" ? read_band(y) : Tensor();
    if (!y.is_elementwise()) return {};
    if (Tensor compared = read_comparison(y)) return compared;
    Tensors operands;
    for (size_t slot = 0; slot < y.node().inputs.size(); ++slot) {
      Tensor& operand = operands.emplace_back(uniform_pair(y[slot]));
      if (!operand && !(operand = read(y[slot], depth - 1))) return {};
    }
    const auto* binary = y.as<ops::Binary>();
    return binary && ops::refuses_some_integers(binary->fn) ? Tensor() : evaluate(*y.node().op, operands)[0];
  }

 private:
  Tensor read_constant(const Tensor& mask) const {
    const int64_t queries = mask.dim(-2), keys = mask.dim(-1);
    if (mask.size() == 0 || queries < 2 || queries > keys || !is_plain(mask.type())) return {};
    Tensor pair(mask.type(), {2});
    copy_elements(pair, 0, mask, 0, 1);
    copy_elements(pair, 1, mask, keys - 1, 1);
    const size_t width = size_of(mask.type());
    for (int64_t i = 0; i < mask.size(); ++i) {
      const bool is_hidden = i % keys > i / keys % queries + keys - queries;
      if (std::memcmp(mask.unaligned_data() + i * width, pair.data() + is_hidden * width, width) != 0) return {};
    }
    return pair;
  }

  Tensor read_band(Value y) const {
    const bool is_lower = y[1].fact().integer().value_or(0) < 0 && y[2].fact().integer() == 0;
    Tensor pair = is_lower && same_size(queries_, keys_) ? uniform_pair(y[0]) : Tensor();
    if (pair) copy_elements(pair, 1, Tensor::zeros(pair.type(), {}), 0, 1);
    return pair;
  }

  // Of a column that counts the queries with a row that counts the keys.
  Tensor read_comparison(Value y) const {
    const bool is_greater = y.is(BinaryFn::Greater) || y.is(BinaryFn::GreaterEqual);
    if (!is_greater && !y.is(BinaryFn::Less) && !y.is(BinaryFn::LessEqual)) return {};
    if (y[0].fact().type != Type::I32 && y[0].fact().type != Type::I64) return {};
    for (const size_t slot : {0, 1}) {
      const Fact &column = y[slot].fact(), &row = y[1 - slot].fact();
      if (!same_size(column.size(), queries_) || !same_size(column.dim(-2), queries_) ||
          !same_size(row.size(), keys_) || !same_size(row.dim(-1), keys_)) {
        continue;
      }
      const bool holds_where_visible = is_greater == (slot == 0);
      const bool is_strict = y.is(BinaryFn::Greater) || y.is(BinaryFn::Less);
      const Dim lead = ramp_start(y[slot], kMaxTriangleDepth) - ramp_start(y[1 - slot], kMaxTriangleDepth) -
                       int64_t(is_strict == holds_where_visible);
      if (same_size(lead, keys_ - queries_)) return Tensor::of<bool>({2}, {holds_where_visible, !holds_where_visible});
    }
    return {};
  }

  Dim queries_, keys_;
};

}  // namespace

Tensor triangle_values(Value mask, const Dim& queries, const Dim& keys) {
  return TriangleReader(queries, keys).read(mask, kMaxTriangleDepth);
}

}  // namespace tract::idioms
