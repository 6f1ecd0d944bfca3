#include <cmath>

#include "core/control/assertion.h"
#include "core/ops/array/reorder.h"
#include "core/ops/array/rows.h"
#include "core/ops/state/table.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"
#include "onnx/ops/ml/scores.h"

namespace tract::onnx {
namespace {

using enum BinaryFn;
using enum UnaryFn;

Terms import_scaler(Import& node) {
  const Term x = node.input(0).cast(Type::F32);
  return {(x - listed_floats(node, "offset")) * listed_floats(node, "scale")};
}

Terms import_imputer(Import& node) {
  const Term x = node.input(0);
  const Term imputed = node.constant(node.attrs.any_tensor({"imputed_value_floats", "imputed_value_int64s"}));
  const float real = node.attrs.real("replaced_value_float", 0);
  const int64_t integer = node.attrs.integer("replaced_value_int64", 0);
  const Term is_missing = !is_float(x.type()) ? x.apply(Equal, integer)
                          : std::isnan(real)  ? x.apply(IsNan)
                                              : x.apply(Equal, real);
  return {is_missing.select(imputed.cast(x.type()), x)};
}

Terms import_normalizer(Import& node) {
  const Term x = node.input(0).cast(Type::F32);
  const size_t kind = node.attrs.choice("norm", {"MAX", "L1", "L2"});
  const Term norm = kind == 0   ? x.reduce(ReduceFn::Max, {-1})
                    : kind == 1 ? x.apply(Abs).reduce(ReduceFn::Sum, {-1})
                                : x.apply(Square).reduce(ReduceFn::Sum, {-1}).apply(Sqrt);
  return {norm.apply(Equal, 0).select(x, x / norm)};
}

Terms import_one_hot_encoder(Import& node) {
  const Term categories = node.constant(node.attrs.any_tensor({"cats_strings", "cats_int64s"}));
  const Term matches = node.input(0).cast(categories.type()).unsqueeze(-1).apply(Equal, categories);
  if (!node.attrs.flag("zeros", true)) {
    const Term is_known = matches.reduce(ReduceFn::Any, {-1}).reshape({-1}).reduce(ReduceFn::All, {0}, false);
    node.add_all(make_op<ops::Assert>(1),
                 {is_known, node.constant(Tensor::scalar<std::string>("an unknown category"))});
  }
  return {matches.cast(Type::F32)};
}

Tensor default_label(const Import& node, Type type) {
  const Tensor text = Tensor::scalar(node.attrs.text("default_string", "_Unused"));
  const Tensor integer = Tensor::scalar(node.attrs.integer("default_int64", -1));
  const Tensor real = Tensor::scalar(node.attrs.real("default_float", -0.F));
  if (const Tensor given = node.attrs.tensor("default_tensor")) return given;
  return (type == Type::String ? text : is_float(type) ? real : integer).cast(type);
}

// Strings become integers, and integers strings.
Terms either_way(const Import& node, const Tensor& strings, const Tensor& integers) {
  const Term x = node.input(0);
  if (x.type() == Type::String) return {look_up(x, strings, integers, default_label(node, Type::I64))};
  return {look_up(x, integers, strings, default_label(node, Type::String))};
}

Terms import_label_encoder(Import& node) {
  if (node.opset < 2) {
    const Tensor classes = node.attrs.any_tensor({"classes_strings"});
    return either_way(node, classes, ops::vector_of(Type::I64, ops::count_up(classes.size())));
  }
  const Tensor keys = node.attrs.any_tensor({"keys_tensor", "keys_strings", "keys_int64s", "keys_floats"});
  const Tensor values = node.attrs.any_tensor({"values_tensor", "values_strings", "values_int64s", "values_floats"});
  return {look_up(node.input(0), keys, values, default_label(node, values.type()))};
}

Terms import_category_mapper(Import& node) {
  return either_way(node, node.attrs.any_tensor({"cats_strings"}), node.attrs.any_tensor({"cats_int64s"}));
}

Terms import_feature_vectorizer(Import& node) {
  const Ints widths = node.attrs.ints("inputdimensions");
  if (widths.empty() || widths.size() != node.input_count())
    fail("its attribute 'inputdimensions' does not fit its inputs");
  Terms parts;
  for (size_t slot = 0; slot < widths.size(); ++slot) {
    const Term x = node.input(slot).cast(Type::F32);
    const Term kept = (x.rank() == 1 ? x.unsqueeze(0) : flattened(x, 1)).slice(1, 0, widths[slot]);
    parts.push_back(padded(kept, {0, 0, 0, widths[slot] - kept.size(1)}));
  }
  return {concat(parts, 1)};
}

}  // namespace

Term look_up(const Term& x, const Tensor& keys, const Tensor& values, const Tensor& otherwise) {
  Builder& builder = x.builder();
  // A float is known by its bits, with one pattern for both zeros and one for all NaNs.
  const auto as_key = [](const Term& key) {
    if (!is_float(key.type())) return key.type() == Type::String ? key : key.cast(Type::I64);
    const Term wide = key.cast(Type::F64);
    return wide.apply(IsNan).select(-1, wide.apply(Equal, 0).select(0, wide.then(ops::bitcast(Type::I64))));
  };
  const Term table = as_key({builder, builder.constant(keys)}).then(ops::make_table(), {builder.constant(values)});
  return table.then(make_op<ops::LookUp>(true), {as_key(x), Term(builder, builder.constant(otherwise)).scalar()});
}

void register_preprocessing(Registry& r) {
  const auto add = [&](std::string_view op, Registry::Importer import) {
    r.add(kMlDomain, op, std::move(import)).changes_type();
  };
  add("Scaler", import_scaler);
  add("Imputer", import_imputer);
  add("Normalizer", import_normalizer);
  add("OneHotEncoder", import_one_hot_encoder);
  add("LabelEncoder", import_label_encoder);
  add("CategoryMapper", import_category_mapper);
  add("FeatureVectorizer", import_feature_vectorizer);
  add("Binarizer", [](Import& node) {
    const Term x = node.input(0);
    return Terms{x.cast(Type::F64).apply(Greater, node.attrs.real("threshold", 0)).cast(x.type())};
  });
  add("ArrayFeatureExtractor",
      [](Import& node) { return Terms{feature_rows(node).gather(node.input(1).reshape({-1}), -1)}; });
}

}  // namespace tract::onnx
