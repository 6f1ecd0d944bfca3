// The Keras reader. The input is a whole file, or else a model's JSON, since damage to a file mostly ends in libhdf5.
#include "test/support/fuzz.h"
#include "test/support/tensors.h"
#include "tf/keras/files/stored_model.h"
#include "tf/keras/keras_file.h"
#include "tract/format.h"
#include "tract/tract.h"

using namespace tract;

namespace {

// The seeds list the shapes of a layer's weights under an option that importers ignore.
void draw_weights(keras::Layer& layer) {
  for (const keras::Config& shape : layer.stored_config["shapes_initializer"].items())
    layer.weights.push_back(test::random_tensor(shape.ints(), 1));
  for (keras::Layer& part : layer.parts) draw_weights(part);
}

keras::StoredModel read(const FileBytes& file) {
  if (keras::is_keras_file(file.bytes)) return keras::read_stored_model(file);
  const keras::Config config = keras::Config::parse(file.bytes);
  const int generation = 1 + int(file.bytes.size() % 3);
  keras::StoredModel stored = {keras::read_model(config, generation), "", generation};
  draw_weights(stored.model);
  return stored;
}

void show_and_run(const FileBytes& bytes) {
  const auto file = std::make_shared<const keras::KerasFile>(read(bytes));
  for (uint32_t node = 0; node < file->nodes().size(); ++node) file->attributes(file->nodes()[node]);
  const Model model(file);
  Tensors inputs;
  for (const auto& [name, fact] : model.inputs()) {
    Shape shape;
    for (const Dim& dim : fact.shape.value_or(Dims(2))) shape.push_back(dim.integer().value_or(2));
    const Type type = fact.type.value_or(Type::F32);
    inputs.push_back(is_plain(type) ? test::random_tensor(shape, 1, 0, 3, type) : Tensor(type, shape));
  }
  model.optimise().start().run(inputs);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto bytes = std::make_shared<const std::string>(data, data + size);
  test::tolerate([&] { show_and_run({*bytes, bytes}); });
  return 0;
}
