#include "tf/keras/functions/operands.h"

#include <algorithm>

#include "core/ops/array/join.h"
#include "core/ops/array/slice.h"

namespace tract::keras {
namespace {

bool has_tensors(const Config& argument) {
  return std::ranges::any_of(argument.leaves(), [](const Config& leaf) { return leaf.input().has_value(); });
}

int kind_of(Type type) { return type == Type::Bool ? 0 : is_integer(type) ? 1 : 2; }

Type promoted(Type a, Type b) {
  if (kind_of(a) != kind_of(b)) return kind_of(a) > kind_of(b) ? a : b;
  if (a != b && size_of(a) == size_of(b) && is_float(a)) return Type::F32;
  if (is_unsigned(a) != is_unsigned(b)) {
    const auto [without_sign, with_sign] = is_unsigned(a) ? std::pair(a, b) : std::pair(b, a);
    if (size_of(with_sign) > size_of(without_sign)) return with_sign;
    return without_sign == Type::U8 ? Type::I16 : without_sign == Type::U16 ? Type::I32 : Type::I64;
  }
  return size_of(a) >= size_of(b) ? a : b;
}

}  // namespace

Outlet operand(LayerCall& call, const Config& argument, std::optional<Type> type) {
  if (!argument) fail("an argument is missing");
  if (const std::optional<size_t> input = argument.input()) {
    const Outlet x = call.inputs.at(*input).tensor;
    return type ? ops::cast(call, x, *type) : x;
  }
  if (argument.is_list() && has_tensors(argument)) {
    const Outlet packed = call.add(make_op<ops::Pack>(0), operands(call, argument.items()));
    return type ? ops::cast(call, packed, *type) : packed;
  }
  const Tensor value = argument.tensor();
  if (value.type() == Type::String) return call.constant(value);
  return call.constant(value.cast(type.value_or(value.type() == Type::I64   ? Type::I32
                                                : value.type() == Type::F64 ? Type::F32
                                                                            : Type::Bool)));
}

Outlets operands(LayerCall& call, const std::vector<Config>& arguments) {
  Outlets given;
  std::optional<Type> common;
  for (const Config& argument : arguments) {
    const Type own = type_of(call, given.emplace_back(operand(call, argument)));
    if (has_tensors(argument)) common = promoted(common.value_or(own), own);
  }
  // TensorFlow converts a constant to the tensor's type, whatever that is.
  for (const Outlet x : given) {
    const Type own = type_of(call, x);
    if (!common || (call.generation >= 3 && kind_of(own) > kind_of(*common))) common = own;
  }
  for (size_t i = 0; i < given.size(); ++i)
    given[i] = has_tensors(arguments[i]) ? ops::cast(call, given[i], *common) : operand(call, arguments[i], common);
  return given;
}

Outlets all_arguments(LayerCall& call, size_t spared) {
  std::vector<Config> given = call.arguments.items();
  given.resize(given.size() - std::min(spared, given.size()));
  call.use_arguments(given.size());
  return operands(call, given);
}

Outlet subject(LayerCall& call) { return operand(call, call.argument(0, {"x", "x1", "inputs"})); }

Type type_of(const LayerCall& call, Outlet x) { return call.fact(x).type.value_or(Type::F32); }

Outlet as_floats(LayerCall& call, Outlet x) { return is_inexact(type_of(call, x)) ? x : ops::cast(call, x, Type::F32); }

bool is_ellipsis(const Config& entry) { return entry["class_name"] == "__ellipsis__"; }

// Keras 3 wraps the bounds, and Keras 2 has them bare.
Config slice_bounds(const Config& entry) {
  return entry["class_name"] == "__slice__" ? entry["config"] : entry.has("start") ? entry : Config();
}

Outlet subscript(LayerCall& call, Outlet x, const Config& key) {
  const std::vector<Config> entries = key ? key.items() : std::vector<Config>(1);
  if (entries.empty()) return x;
  if (entries.size() > 2 * kMaxRank) fail("its subscript has too many entries");
  ops::StridedSlice::Masks masks;
  const Math m = {call, Type::I32};
  Outlets begin, end, strides;
  for (const Config& entry : entries) {
    const int64_t bit = int64_t{1} << begin.size();
    const auto bound = [&](const Config& value, double otherwise) {
      const Outlet index = value ? operand(call, value, Type::I32) : m(otherwise);
      if (call.rank(index) != 0) fail("tract does not support an array as an index; use take or gather");
      return index;
    };
    const Config bounds = slice_bounds(entry);
    const bool is_index = entry && !bounds && !is_ellipsis(entry);
    begin.push_back(bound(is_index ? entry : bounds["start"], 0));
    end.push_back(is_index ? m(ops::BinaryFn::Add, begin.back(), 1.) : bound(bounds["stop"], 0));
    strides.push_back(bound(bounds["step"], 1));
    if (!entry) masks.new_axis |= bit;
    if (is_ellipsis(entry)) masks.ellipsis |= bit;
    if (is_index) masks.shrink |= bit;
    if (bounds && !bounds["start"]) masks.begin |= bit;
    if (bounds && !bounds["stop"]) masks.end |= bit;
  }
  const OpPtr pack = make_op<ops::Pack>(0);
  return call.add(make_op<ops::StridedSlice>(masks),
                  {x, call.add(pack, begin), call.add(pack, end), call.add(pack, strides)});
}

}  // namespace tract::keras
