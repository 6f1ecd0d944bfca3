// Which call of a model reads which.
#include <map>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "tf/keras/files/layer.h"
#include "tf/keras/files/op_layer.h"

namespace tract::keras {
namespace {

using Json = nlohmann::json;

Json input_marker(size_t position) { return {{Config::kInputKey, position}}; }

/// [layer, call, output], as the file counts them.
struct History {
  uint32_t layer;
  int64_t call, port;
  Fact declared;
};

Fact fact_of_tensor(const Config& tensor) { return {tensor["dtype"].type(Type::F32), dims_of(tensor["shape"])}; }

class Wiring {
 public:
  Wiring(Layer& model, int generation) : model_(model), generation_(generation), layers_(model.parts.size()) {
    for (uint32_t i = 0; i < model.parts.size(); ++i) {
      if (!by_name_.emplace(model.parts[i].name, i).second) fail("two layers are called '{}'", model.parts[i].name);
    }
  }

  void wire(const std::vector<Config>& entries) {
    for (uint32_t layer = 0; layer < entries.size(); ++layer) read_calls(layer, entries[layer]["inbound_nodes"]);
    std::vector<History> inputs, outputs;
    marked(model_.config["input_layers"], inputs);
    marked(model_.config["output_layers"], outputs);
    if (outputs.empty()) fail("the model '{}' has no outputs", model_.name);
    for (size_t call = 0; call < calls_.size(); ++call) {
      for (const History& input : reads_[call]) calls_[call].inputs.push_back(resolve(input, false));
    }
    for (const History& input : inputs) model_.inputs.push_back(resolve(input, false).call);
    for (const History& output : outputs) model_.outputs.push_back(resolve(output, true));
    put_in_running_order();
  }

 private:
  struct LayerCalls {
    uint32_t first = 0, count = 0;
    bool is_read_at_zero = false;
  };

  void read_calls(uint32_t layer, const Config& nodes) {
    layers_[layer].first = uint32_t(calls_.size());
    const auto add = [&]() -> Call& {
      reads_.emplace_back();
      return calls_.emplace_back(Call{layer, layers_[layer].count++});
    };
    if (model_.parts[layer].class_name == "InputLayer") {
      add();
      return;
    }
    for (const Config& node : nodes.items()) {
      Call& call = add();
      Config keywords = node["kwargs"];
      Json arguments = node.has("args") ? marked(node["args"], reads_.back())
                                        : Json::array({first_argument(node, keywords, reads_.back())});
      call.arguments = Config(std::move(arguments));
      call.keywords = Config(marked(keywords, reads_.back()));
      if (model_.parts[layer].class_name == "TensorFlowOpLayer") spell_out_op_call(model_.parts[layer], call);
    }
  }

  // In Keras 2, each leaf of the first argument is [layer, call, output, keywords], or holds a constant.
  Json first_argument(const Config& value, Config& keywords, std::vector<History>& reads) {
    const std::vector<Config> items = value.items();
    if (!value.is_list() || items.size() < 3 || !items[0].is_text())
      return map_inner(value, [&](const Config& inner) { return first_argument(inner, keywords, reads); });
    if (items.size() > 3) keywords = items[3];
    return items[0] == "_CONSTANT_VALUE" ? items[2].json() : mark(items, {}, reads);
  }

  // With a marker in the place of each tensor.
  Json marked(const Config& value, std::vector<History>& reads) {
    if (value["class_name"] == "__keras_tensor__")
      return mark(value["config"]["keras_history"].items(), fact_of_tensor(value["config"]), reads);
    if (value.has(Config::kInputKey)) fail("the key '{}' is reserved", Config::kInputKey);
    const std::vector<Config> items = value.items();
    if (value.is_list() && items.size() == 3 && items[0].is_text() && items[1].is_integer() && items[2].is_integer())
      return mark(items, {}, reads);
    return map_inner(value, [&](const Config& inner) { return marked(inner, reads); });
  }

  static Json map_inner(const Config& value, const std::function<Json(const Config&)>& change) {
    if (!value.is_list() && !value.is_object()) return value.json();
    Json mapped = value.is_list() ? Json::array() : Json::object();
    for (const std::string& key : value.keys()) mapped[key] = change(value[key]);
    for (const Config& item : value.is_list() ? value.items() : std::vector<Config>()) mapped.push_back(change(item));
    return mapped;
  }

  Json mark(const std::vector<Config>& history, Fact declared, std::vector<History>& reads) {
    if (history.size() < 3) fail("a tensor does not say where it comes from");
    const auto layer = by_name_.find(history[0].text());
    if (layer == by_name_.end()) fail("'{}' is read, but is no layer of '{}'", history[0].describe(), model_.name);
    reads.push_back({layer->second, history[1].integer(), history[2].integer(), std::move(declared)});
    layers_[layer->second].is_read_at_zero |= reads.back().call == 0;
    return input_marker(reads.size() - 1);
  }

  // A nested model once counted its own construction as call 0. Keras 3 still does, but only among the outputs.
  CallOutput resolve(const History& history, bool is_output) const {
    const Layer& layer = model_.parts[history.layer];
    const LayerCalls& own = layers_[history.layer];
    const bool counts_from_one =
        layer.is_model() &&
        (!own.is_read_at_zero || (generation_ >= 3 && is_output && layer.class_name == "Functional"));
    const int64_t number = own.count == 1 ? 0 : std::max<int64_t>(history.call, -1) - counts_from_one;
    if (number < 0 || number >= own.count) fail("'{}' has no call {}", layer.name, history.call);
    if (history.port < 0 || history.port >= kMaxLayerOutputs) fail("'{}' has no output {}", layer.name, history.port);
    return {own.first + uint32_t(number), uint32_t(history.port), history.declared};
  }

  // The file's order, as far as that is a running order.
  void put_in_running_order() {
    constexpr uint32_t kUnseen = UINT32_MAX, kOpen = kUnseen - 1;
    std::vector<uint32_t> place(calls_.size(), kUnseen);
    std::vector<std::pair<uint32_t, size_t>> path;
    const auto enter = [&](uint32_t call) {
      if (place[call] == kOpen) fail("'{}' reads its own output", model_.parts[calls_[call].layer].name);
      if (place[call] != kUnseen) return;
      place[call] = kOpen;
      path.emplace_back(call, 0);
    };
    for (uint32_t root = 0; root < calls_.size(); ++root) {
      for (enter(root); !path.empty();) {
        auto& [call, next] = path.back();
        if (next < calls_[call].inputs.size()) {
          enter(calls_[call].inputs[next++].call);
          continue;
        }
        for (CallOutput& input : calls_[call].inputs) input.call = place[input.call];
        place[call] = uint32_t(model_.calls.size());
        model_.calls.push_back(calls_[call]);
        path.pop_back();
      }
    }
    for (uint32_t& input : model_.inputs) input = place[input];
    for (CallOutput& output : model_.outputs) output.call = place[output.call];
  }

  Layer& model_;
  int generation_;
  std::map<std::string, uint32_t> by_name_;
  std::vector<LayerCalls> layers_;
  /// In the file's order.
  std::vector<Call> calls_;
  std::vector<std::vector<History>> reads_;
};

// From what the first layer, or else the model, was built for.
Layer implied_input(const Layer& model, const Config& entry) {
  const Layer* first = model.parts.data();
  while (first->is_model() && !first->inputs.empty()) first = &first->parts[first->calls[first->inputs[0]].layer];
  Json config = Json::object();
  for (const Config& shape : {entry["build_config"]["input_shape"], model.config["build_input_shape"],
                              first->config["batch_shape"], first->stored_config["batch_input_shape"]}) {
    if (shape.is_list()) config["batch_shape"] = shape.json();
  }
  for (const Config& type : {first->config["dtype"], first->stored_config["input_dtype"]}) {
    if (type.is_text()) config["dtype"] = type.json();
  }
  Layer input{.name = model.parts[0].name + "_input", .stored_class = "InputLayer", .class_name = "InputLayer"};
  input.config = input.stored_config = Config(std::move(config));
  return input;
}

}  // namespace

Dims dims_of(const Config& shape) {
  Dims dims;
  for (const Config& dim : shape.items()) dims.push_back(dim.integer(-1) < 0 ? Dim() : Dim(dim.integer()));
  if (dims.size() > kMaxRank) fail("a tensor has more than {} axes", kMaxRank);
  return dims;
}

Config first_argument_of(size_t count) {
  Json inputs = Json::array();
  for (size_t position = 0; position < count; ++position) inputs.push_back(input_marker(position));
  return Config(Json::array({inputs}));
}

std::vector<ModelArgument> model_arguments(const Layer& model, const Config& arguments, const Config& keywords) {
  const Config first = arguments.is_true() ? arguments.items()[0] : keywords["inputs"];
  const std::vector<Config> tensors = first.leaves(), masks = keywords["mask"].leaves();
  if (tensors.size() != model.inputs.size() || !std::ranges::all_of(tensors, [](auto& x) { return bool(x.input()); }))
    fail("the model '{}' is not given a tensor for each of its {} inputs", model.name, model.inputs.size());
  std::vector<ModelArgument> given;
  for (size_t i = 0; i < tensors.size(); ++i) {
    // A dict goes by the inputs' names, if the model itself has a list of them.
    const std::string& name = model.parts[model.calls[model.inputs[i]].layer].name;
    const bool goes_by_name = first[name].input() && !model.config["input_layers"].is_object();
    const Config mask = goes_by_name ? keywords["mask"][name] : i < masks.size() ? masks[i] : Config();
    given.push_back({*(goes_by_name ? first[name] : tensors[i]).input(), mask.input()});
  }
  return given;
}

void wire_functional(Layer& model, const std::vector<Config>& entries, int generation) {
  Wiring(model, generation).wire(entries);
}

void wire_sequential(Layer& model, const Config& entry) {
  if (model.parts[0].class_name != "InputLayer") model.parts.insert(model.parts.begin(), implied_input(model, entry));
  const Config one_input = first_argument_of(1);
  model.calls.emplace_back();
  for (uint32_t layer = 1; layer < model.parts.size(); ++layer)
    model.calls.push_back({layer, 0, {CallOutput{layer - 1}}, one_input});
  model.inputs = {0};
  model.outputs = {CallOutput{uint32_t(model.parts.size() - 1)}};
}

}  // namespace tract::keras
