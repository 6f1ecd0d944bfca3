// Ops that make a tensor from attributes or sizes.
#include <bit>

#include "core/ops/array/repeat.h"
#include "core/ops/state/random.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"

namespace tract::onnx {
namespace {

using enum BinaryFn;

Terms import_constant(Import& node) {
  return {node.constant(node.attrs.any_tensor({"value", "sparse_value", "value_float", "value_floats", "value_int",
                                               "value_ints", "value_string", "value_strings"}))};
}

Terms import_constant_of_shape(Import& node) {
  const Tensor value = node.attrs.tensor("value");
  return {filled(node.input(0), value ? node.constant(value).scalar() : node.constant(Type::F32, 0))};
}

// A step that leads away from the limit gives no elements.
Terms import_range(Import& node) {
  node.attrs.ignore({"stash_type"});
  const Term start = node.input(0).scalar(), limit = node.input(1).scalar(), step = node.input(2).scalar();
  const Term reached = step.fact().value
                           ? limit.apply(step.value().doubles().at(0) > 0 ? Maximum : Minimum, start)
                           : step.apply(Greater, 0).select(limit.apply(Maximum, start), limit.apply(Minimum, start));
  return {start.then(make_op<ops::Range>(), {reached, step})};
}

Type type_or_inputs(const Import& node) {
  const std::optional<Type> type = node.attrs.type("dtype");
  return type ? *type : node.input(0).type();
}

Terms import_eye_like(Import& node) {
  const Term x = node.input(0);
  const Term diagonal = count_up_to(x.size(1)) - count_up_to(x.size(0)).unsqueeze(1);
  return {diagonal.apply(Equal, node.attrs.integer("k", 0)).cast(type_or_inputs(node))};
}

OpPtr generator(const Import& node, ops::Distribution distribution, Type type) {
  ops::Seeding seeding{.name = node.origin->name};
  if (node.attrs.has("seed")) {
    seeding.seeds[0] = std::bit_cast<uint32_t>(node.attrs.real("seed"));
    seeding.seeds[1] = 1;  // two zeros would mean no seed
  }
  return ops::random(distribution, type, seeding);
}

Term random_numbers(const Import& node, bool is_normal, const Term& shape, Type type) {
  const Term drawn =
      shape.then(generator(node, is_normal ? ops::Distribution::Normal : ops::Distribution::Uniform, type));
  const float offset = node.attrs.real(is_normal ? "mean" : "low", 0);
  return drawn * (is_normal ? node.attrs.real("scale", 1) : node.attrs.real("high", 1) - offset) + offset;
}

Terms import_bernoulli(Import& node) {
  const Term chance = node.input(0);
  const Term drawn = chance.shape().then(generator(node, ops::Distribution::Uniform, chance.type()));
  return {drawn.apply(Less, chance).cast(type_or_inputs(node))};
}

Terms import_multinomial(Import& node) {
  const OpPtr op = generator(node, ops::Distribution::Categorical, node.attrs.type("dtype").value_or(Type::I32));
  return {node.input(0).then(op, {node.constant(Type::I32, node.attrs.integer("sample_size", 1))})};
}

}  // namespace

Term filled(const Term& shape, const Term& scalar) { return shape.then(make_op<ops::Fill>(), {scalar}); }

void register_sources(Registry& r) {
  r.add("Constant", import_constant).changes_type();
  r.add("ConstantOfShape", import_constant_of_shape).changes_type();
  r.add("Range", import_range);
  r.add("EyeLike", import_eye_like).changes_type();

  const auto add_random = [&](const std::string& op, Registry::Importer import) {
    r.add(op, std::move(import)).changes_type().limited_to("draws other numbers than ONNX Runtime does");
  };
  for (const bool is_normal : {false, true}) {
    const std::string op = is_normal ? "RandomNormal" : "RandomUniform";
    add_random(op, [=](Import& node) {
      const Term shape = node.ints(node.attrs.ints("shape"));
      return Terms{random_numbers(node, is_normal, shape, node.attrs.type("dtype").value_or(Type::F32))};
    });
    add_random(op + "Like", [=](Import& node) {
      return Terms{random_numbers(node, is_normal, node.input(0).shape(), type_or_inputs(node))};
    });
  }
  add_random("Bernoulli", import_bernoulli);
  add_random("Multinomial", import_multinomial);
}

}  // namespace tract::onnx
