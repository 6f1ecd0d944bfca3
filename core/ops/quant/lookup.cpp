#include "core/ops/quant/lookup.h"

#include <algorithm>
#include <numeric>

#include "core/ops/quant/quantize.h"

namespace tract::ops {

Attributes Lookup::attributes() const {
  const std::string_view bytes(reinterpret_cast<const char*>(table.data()), table.byte_size());
  return {{"function", function},
          {"type", AttributeValue(table.type()).hidden()},
          {"table", AttributeValue(bytes).hidden()}};
}

void Lookup::rules(Solver& s, Ports in, Ports out) const {
  s.equals(in[0].type, from);
  s.equals(out[0].type, table.type());
  s.equals(out[0].shape, in[0].shape);
}

void Lookup::eval(const Tensors& in, Tensors& out) const {
  const int64_t least = integer_range(from).first;
  const Ints values = in[0].ints();
  for (int64_t i = 0; i < std::ssize(values); ++i) copy_elements(out[0], i, table, values[i] - least, 1);
}

Tensor all_values(Type type) {
  if (!is_integer(type) || size_of(type) > 2) fail("it takes integers of 8 or 16 bits, not {}", name_of(type));
  const auto [low, high] = integer_range(type);
  std::vector<int32_t> values(high - low + 1);
  std::iota(values.begin(), values.end(), int32_t(low));
  return Tensor::of({std::ssize(values)}, values).cast(type);
}

Outlet lookup(Builder& b, std::string function, Outlet x, Type from, Tensor table) {
  if (table == all_values(from)) return x;
  return b.add(make_op<Lookup>(std::move(function), from, std::move(table)), {x});
}

Outlet lookup(Builder& b, std::string function, Outlet x, Type from, Type to, FunctionRef<int64_t(int32_t)> entry) {
  const auto [low, high] = integer_range(to);
  Ints table = all_values(from).ints();
  for (int64_t& value : table) value = std::clamp(entry(int32_t(value)), low, high);
  return lookup(b, std::move(function), x, from, Tensor::from_ints(to, {std::ssize(table)}, table));
}

}  // namespace tract::ops
