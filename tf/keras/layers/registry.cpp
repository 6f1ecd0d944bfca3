#include "tf/keras/layers/registry.h"

#include <cctype>

#include "core/base/parse.h"

namespace tract::keras {
namespace {

[[noreturn]] void refuse_layer(const Layer& layer) {
  constexpr std::string_view kWhatToDo = "to run it, write a SavedModel from Keras with model.export('folder')";
  if (layer.class_name == "Lambda") fail("a Lambda is Python code, which tract never runs; {}", kWhatToDo);
  if (layer.is_custom)
    fail("'{}' is a custom layer, whose Python code is not in the file; {}", layer.stored_class, kWhatToDo);
  if (function_key(layer)) {
    fail("tract does not support the function '{}'; {}", layer.config["function"].text(layer.stored_class), kWhatToDo);
  }
  fail("'{}' is a custom layer, or one that tract does not support; {}", layer.stored_class, kWhatToDo);
}

}  // namespace

void Registry::add(std::string_view name, const Importer& importer) {
  for (int rank = 1; rank <= 3; ++rank) layers_[fmt::format(fmt::runtime(name), rank)] = importer;
}

void Registry::add(std::string_view name, Masks masks, Outlet (*importer)(LayerCall&, Outlet)) {
  add(name, [=](LayerCall& call) {
    const Value x = call.only_input();
    return Values{{importer(call, call.autocast(x.tensor)), masks == Masks::Kept ? x.mask : std::nullopt}};
  });
}

void Registry::add_function(std::string_view names, const std::function<Outlet(LayerCall&)>& importer) {
  add_function_of_many(names, [=](LayerCall& call) { return Outlets{importer(call)}; });
}

void Registry::add_function_of_many(std::string_view names, const std::function<Outlets(LayerCall&)>& importer) {
  for (const std::string& name : split(names, ' ')) {
    functions_[name] = [=](LayerCall& call) {
      call.ignore({"function"});
      Values results;
      for (const Outlet result : importer(call)) results.push_back({result});
      return results;
    };
  }
}

const Importer* Registry::find(const Layer& layer) const {
  const std::optional<std::string> function = function_key(layer);
  if (const auto found = functions_.find(function.value_or("")); found != functions_.end()) return &found->second;
  const auto found = layers_.find(layer.class_name);
  return function || found == layers_.end() ? nullptr : &found->second;
}

std::vector<SupportedOp> Registry::listed() const {
  std::vector<SupportedOp> classes;
  for (const auto& [name, importer] : layers_) classes.push_back({name});
  return classes;
}

const Registry& registry() {
  static const Registry all = [] {
    Registry r;
    for (const auto add :
         {register_activations, register_attention, register_categories, register_convolutions, register_dense,
          register_images, register_merging, register_normalisation, register_pooling, register_recurrent,
          register_reshaping, register_wrappers, register_math_functions, register_array_functions}) {
      add(r);
    }
    return r;
  }();
  return all;
}

std::optional<std::string> function_key(const Layer& layer) {
  const bool is_of_tensorflow = layer.class_name == "TFOpLambda" || layer.class_name == "SlicingOpLambda" ||
                                layer.class_name == "TensorFlowOpLayer";
  if (layer.is_custom || (!layer.is_operation && !is_of_tensorflow)) return std::nullopt;
  std::string name = is_of_tensorflow ? layer.config["function"].describe() : layer.class_name;
  // Elsewhere, as in tf.strings, the same last names mean other things.
  for (const std::string_view scope : {"compat.v1.", "math.", "nn.", "linalg.", "__operators__.", "image."}) {
    if (name.starts_with(scope)) name.erase(0, scope.size());
  }
  std::erase(name, '_');
  for (char& letter : name) letter = char(std::tolower(uint8_t(letter)));
  return name;
}

Values import_call(const ImportSite& site, const Layer& layer, Values inputs, const Config& arguments,
                   const Config& keywords) {
  const Importer* importer = registry().find(layer);
  if (!importer) refuse_layer(layer);
  LayerCall call(site, layer, std::move(inputs), arguments, keywords);
  Values results = (*importer)(call);
  call.require_all_used();
  return results;
}

Values import_part(LayerCall& outer, const Layer& layer, const Values& inputs, const Config& keywords) {
  try {
    return import_call(outer.site, layer, inputs, first_argument_of(inputs.size()), keywords);
  } catch (const Error& error) {
    fail("in '{}': {}", layer.name, error.what());
  }
}

}  // namespace tract::keras
