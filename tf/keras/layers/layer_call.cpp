#include "tf/keras/layers/layer_call.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/graph/infer.h"
#include "core/ops/array/select.h"

namespace tract::keras {
namespace {

// It matters only for building or training a layer.
bool is_idle_option(std::string_view key) {
  constexpr std::string_view kEndings[] = {"initializer", "regularizer", "constraint", "dropout"};
  constexpr std::string_view kKeys[] = {"name",      "trainable",    "dtype",       "seed",    "batch_input_shape",
                                        "input_dim", "input_length", "input_shape", "autocast"};
  return std::ranges::any_of(kEndings, [&](std::string_view ending) { return key.ends_with(ending); }) ||
         std::ranges::count(kKeys, key) > 0;
}

// Later releases add options that are off by default.
bool is_off(const Config& value) { return !value || ((value.is_flag() || value.is_list()) && !value.is_true()); }

Values with_remaining_masks(Values values, const ImportState& state) {
  for (Value& value : values) {
    if (state.unmasked.contains(value.tensor)) value.mask.reset();
  }
  return values;
}

// Some layers name the type of their integer inputs or outputs there.
Type compute_type(const Layer& layer) {
  const Type named = layer.is_operation ? Type::F32 : layer.config["dtype"].type(Type::F32);
  return is_float(named) ? named : Type::F32;
}

}  // namespace

Outlet Math::operator()(Operand x) const {
  return std::holds_alternative<Outlet>(x) ? std::get<Outlet>(x) : b.constant(type, std::get<double>(x));
}

Outlet Math::operator()(ops::BinaryFn fn, Operand x, Operand y) const {
  return b.add(make_op<ops::Binary>(fn), {(*this)(x), (*this)(y)});
}

Outlet Math::select(Outlet condition, Operand if_true, Operand if_false) const {
  return b.add(make_op<ops::Select>(), {condition, (*this)(if_true), (*this)(if_false)});
}

Outlet Math::clip(Outlet x, Operand least, Operand most) const {
  return (*this)(ops::BinaryFn::Minimum, (*this)(ops::BinaryFn::Maximum, x, least), most);
}

LayerCall::LayerCall(const ImportSite& site, const Layer& layer, Values inputs, Config arguments, Config keywords)
    : site(site),
      layer(layer),
      generation(site.generation),
      inputs(with_remaining_masks(std::move(inputs), site.state)),
      arguments(std::move(arguments)),
      keywords(std::move(keywords)),
      type(compute_type(layer)) {}

Outlets LayerCall::add_all(OpPtr op, Outlets operands) {
  Facts facts = infer(*op, operands.size(), [&](size_t slot) -> const Fact& { return fact(operands[slot]); });
  const Outlets outputs = site.builder.add_all(std::move(op), std::move(operands));
  for (size_t port = 0; port < outputs.size(); ++port) site.state.facts[outputs[port]] = std::move(facts[port]);
  return outputs;
}

const Fact& LayerCall::fact(Outlet outlet) const {
  // A copy stays valid when the graph grows.
  const auto [known, is_new] = site.state.facts.try_emplace(outlet);
  if (is_new) known->second = site.builder.fact(outlet);
  return known->second;
}

int LayerCall::rank(Outlet x) const {
  if (!fact(x).rank()) fail("the rank of its input is not known; cut the model above it, and give a shape with -i");
  return *fact(x).rank();
}

Config LayerCall::option(std::string_view key) {
  read_keys_.insert(key);
  return layer.config[key];
}

Ints LayerCall::per_axis(std::string_view key, std::optional<int64_t> otherwise) {
  const Config value = option(key);
  Ints numbers = value.is_list() ? value.ints() : Ints{value || !otherwise ? value.integer() : *otherwise};
  if (numbers.size() == 1) numbers.resize(spatial_rank(), numbers[0]);
  if (numbers.size() != spatial_rank()) fail("'{}' should have {} numbers", key, spatial_rank());
  if (std::ranges::any_of(numbers, [](int64_t number) { return number < 0 || number > INT32_MAX; }))
    fail("'{}' is out of range: {}", key, to_string(numbers));
  return numbers;
}

Config LayerCall::argument(size_t position, std::initializer_list<std::string_view> names) {
  read_positions_.insert(position);
  ignore(names);
  const std::vector<Config> given = arguments.items();
  return position < given.size() ? given[position] : named(names);
}

Config LayerCall::named(std::initializer_list<std::string_view> names) {
  ignore(names);
  for (const Config& source : {keywords, layer.config}) {
    for (const std::string_view name : names) {
      if (source[name]) return source[name];
    }
  }
  return Config()[names.size() > 0 ? *names.begin() : "argument"];
}

Config LayerCall::keyword(std::string_view name) {
  read_keys_.insert(name);
  return keywords[name];
}

void LayerCall::ignore(std::initializer_list<std::string_view> keys) { read_keys_.insert(keys); }

void LayerCall::use_arguments(size_t count) {
  for (size_t position = 0; position < count; ++position) read_positions_.insert(position);
}

void LayerCall::ignore_all_options() { ignores_options_ = true; }

Values LayerCall::values(const Config& argument) const {
  Values found;
  for (const Config& leaf : argument.leaves()) {
    if (!leaf) continue;
    if (!leaf.input()) fail("it is given {} in place of a tensor", leaf.describe());
    found.push_back(inputs.at(*leaf.input()));
  }
  return found;
}

Values LayerCall::first_argument() {
  Values given = values(argument(0, {"inputs", "sequences"}));
  const std::vector<Config> masks = keyword("mask").leaves();
  for (size_t i = 0; i < std::min(masks.size(), given.size()); ++i) {
    if (masks[i]) given[i].mask = as_mask(masks[i]);
  }
  if (given.empty()) fail("it has no input");
  return given;
}

Value LayerCall::only_input() {
  const Values given = first_argument();
  if (given.size() != 1) fail("it takes one input, and is given {}", given.size());
  return given[0];
}

std::optional<Outlet> LayerCall::as_mask(const Config& argument) {
  if (!argument) return std::nullopt;
  const Outlet mask = argument.input() ? inputs.at(*argument.input()).tensor : constant(argument.tensor());
  return ops::cast(*this, mask, Type::Bool);
}

Tensor LayerCall::stored_weight() {
  if (!layer.weights_problem.empty()) throw Error(layer.weights_problem);
  if (next_weight_ == layer.weights.size())
    fail("it needs more weights than the {} that the file has for it", layer.weights.size());
  return layer.weights[next_weight_++];
}

Outlet LayerCall::autocast(Outlet x) { return is_float(fact(x).type.value_or(type)) ? ops::cast(*this, x, type) : x; }

size_t LayerCall::spatial_rank() const {
  return size_t(layer.class_name.at(layer.class_name.find_first_of("123")) - '0');
}

bool LayerCall::is_channels_first() {
  const std::string format = option("data_format").text("channels_last");
  if (format != "channels_last" && format != "channels_first") fail("its data_format '{}' is not known", format);
  return format == "channels_first";
}

void LayerCall::require_all_used() const {
  for (const std::string& key : ignores_options_ ? std::vector<std::string>() : layer.config.keys()) {
    if (!read_keys_.contains(key) && !is_idle_option(key) && !is_off(layer.config[key]))
      fail("tract does not support its option {}={}", key, layer.config[key].describe());
  }
  for (const std::string& key : keywords.keys()) {
    if (read_keys_.contains(key) || key == "name" || is_off(keywords[key])) continue;
    if (key == "training") fail("it is called with training=True, and tract runs models only as at inference");
    fail("tract does not support its argument '{}'", key);
  }
  const std::vector<Config> given = arguments.items();
  for (size_t position = 0; position < given.size(); ++position) {
    if (!read_positions_.contains(position) && !is_off(given[position]))
      fail("tract does not support its argument {}", position + 1);
  }
  if (next_weight_ < layer.weights.size()) {
    fail("the file has {} for it, and Keras's own {} has {}; is it a custom layer of that name?",
         counted(std::ssize(layer.weights), "weight"), layer.stored_class, next_weight_);
  }
}

}  // namespace tract::keras
