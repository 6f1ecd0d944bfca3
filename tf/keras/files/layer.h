#pragma once

#include "core/facts/fact.h"
#include "tf/keras/files/config.h"

namespace tract::keras {

inline constexpr int64_t kMaxLayerOutputs = 1 << 12;

/// An output of one of a model's calls.
struct CallOutput {
  uint32_t call = 0, port = 0;
  /// What the file says of it. Only Keras 3 does.
  Fact declared;
};

/// One use of a layer in a model.
struct Call {
  /// Among the model's parts.
  uint32_t layer = 0;
  /// Among that layer's calls.
  uint32_t number = 0;
  std::vector<CallOutput> inputs;
  /// A list and an object, in which tensors stand as `Config::input`.
  Config arguments, keywords;
};

/// A layer, a recurrent cell, a tensor operation or a model.
struct Layer {
  bool is_model() const { return class_name == "Functional" || class_name == "Sequential"; }

  std::string name;
  /// As the file has them.
  std::string stored_class;
  Config stored_config;
  /// In the words of Keras 2 and later.
  std::string class_name;
  Config config;
  /// A function of Keras 3, whose class may have a layer's name.
  bool is_operation = false;
  /// Its class is not Keras's own.
  bool is_custom = false;
  /// Another model of the file holds it too.
  bool is_shared = false;

  /// A model's layers; a wrapper's layer; the two directions; the cells.
  std::vector<Layer> parts;
  /// Of a model, each after those that it reads.
  std::vector<Call> calls;
  /// The calls that stand for its inputs.
  std::vector<uint32_t> inputs;
  std::vector<CallOutput> outputs;

  /// Its own, in the order in which Keras creates them. Those of an attention layer's projections are among them.
  Tensors weights;
  /// Why they could not be found.
  std::string weights_problem;
  /// A vocabulary that the archive has as a file, with a line for each index.
  std::optional<std::string> vocabulary;
};

/// What a Keras file holds.
struct StoredModel {
  Layer model;
  /// Of the Keras that wrote it, and its first number.
  std::string version;
  int generation = 0;
  bool is_archive = false;
};

/// From the JSON of a layer or a model, without weights.
Layer read_layer(const Config& entry, int generation);
/// The same for the whole file's, which has to be a model that can be read.
Layer read_model(const Config& entry, int generation);
/// Fills in the calls, inputs and outputs of a Functional model whose parts were read from `entries`.
void wire_functional(Layer& model, const std::vector<Config>& entries, int generation);
/// The same for a Sequential one, which gets an InputLayer if it has none.
void wire_sequential(Layer& model, const Config& entry);

/// From a list in which None is an open size.
Dims dims_of(const Config& shape);
/// The arguments of a call whose first is its `count` inputs.
Config first_argument_of(size_t count);

/// Positions among the inputs of a call.
struct ModelArgument {
  size_t tensor;
  std::optional<size_t> mask;
};
/// What a call of a nested model gives each of that model's inputs.
std::vector<ModelArgument> model_arguments(const Layer& model, const Config& arguments, const Config& keywords);

}  // namespace tract::keras
