// Layers that run other layers.
#include "tf/keras/layers/parts.h"
#include "tf/keras/layers/registry.h"

namespace tract::keras {
namespace {

// Of a nested model: it takes what the model is given, and perhaps a mask for that.
Values input_layer(LayerCall& call) {
  call.ignore_all_options();
  if (call.inputs.empty()) fail("it is an input, and is not fed");
  Value x = call.inputs[0];
  if (const Config type = call.option("dtype")) x.tensor = ops::cast(call, x.tensor, type.type(call.type));
  if (call.inputs.size() > 1) x.mask = ops::cast(call, call.inputs[1].tensor, Type::Bool);
  return {x};
}

// One inside a wrapper. Other nested models have their layers among the file's nodes.
Values wrapped_model(LayerCall& call) {
  const Layer& model = call.layer;
  call.ignore_all_options();
  call.use_arguments(1);
  std::vector<Values> given(model.calls.size()), results;
  const std::vector<ModelArgument> arguments = model_arguments(model, call.arguments, call.keywords);
  for (size_t i = 0; i < arguments.size(); ++i) given[model.inputs[i]] = {call.inputs.at(arguments[i].tensor)};
  const auto value_of = [&](const CallOutput& source) {
    if (source.port >= results[source.call].size()) fail("a layer of it has no output {}", source.port);
    return results[source.call][source.port];
  };
  for (const Call& inner : model.calls) {
    Values& inputs = given[results.size()];
    for (const CallOutput& source : inner.inputs) inputs.push_back(value_of(source));
    const Layer& layer = model.parts[inner.layer];
    try {
      results.push_back(import_call(call.site, layer, inputs, inner.arguments, inner.keywords));
    } catch (const Error& error) {
      fail("in '{}': {}", layer.name, error.what());
    }
  }
  Values outputs;
  for (const CallOutput& source : model.outputs) outputs.push_back(value_of(source));
  return outputs;
}

// The layer sees batch and time as one axis.
Values time_distributed(LayerCall& call) {
  call.ignore({"layer"});
  const Layer& layer = call.layer.parts.at(0);
  const Values given = call.first_argument();
  const Outlet outer = sizes_of(call, given[0].tensor, 0, 2);
  // These treat all leading axes alike, and without the reshapes they can be streamed.
  const bool acts_on_last_axis =
      layer.class_name == "Dense" || layer.class_name == "Activation" || layer.class_name == "Dropout";
  const auto folded = [&](Outlet x) {
    if (acts_on_last_axis) return x;
    return reshape_to(call, x, {ops::reduce(call, ops::ReduceFn::Prod, outer, {0}, true), sizes_of(call, x, 2)});
  };
  const auto unfolded = [&](Outlet y) {
    return acts_on_last_axis ? y : reshape_to(call, y, {outer, sizes_of(call, y, 1)});
  };
  Values inputs;
  for (const auto& [x, mask] : given) inputs.push_back({folded(x), mask ? std::optional(folded(*mask)) : std::nullopt});
  Values results = import_part(call, layer, inputs);
  for (auto& [y, mask] : results) {
    y = unfolded(y);
    if (call.generation >= 3) {
      mask.reset();
    } else if (mask) {
      mask = unfolded(*mask);
    } else {
      mask = given[0].mask;
      while (mask && call.rank(*mask) > 2) mask = ops::reduce(call, ops::ReduceFn::Any, *mask, {-1}, false);
    }
  }
  return results;
}

// The saved kernel is normalised already.
Values spectral_normalisation(LayerCall& call) {
  call.ignore({"layer", "power_iterations"});
  call.stored_weight();
  return import_part(call, call.layer.parts.at(0), call.first_argument());
}

Values pipeline(LayerCall& call) {
  call.ignore({"layers"});
  Values values = call.first_argument();
  for (const Layer& layer : call.layer.parts) values = import_part(call, layer, values);
  return values;
}

}  // namespace

void register_wrappers(Registry& r) {
  r.add("InputLayer", input_layer);
  r.add("Functional", wrapped_model);
  r.add("Sequential", wrapped_model);
  r.add("TimeDistributed", time_distributed);
  r.add("SpectralNormalization", spectral_normalisation);
  r.add("Pipeline", pipeline);
}

}  // namespace tract::keras
