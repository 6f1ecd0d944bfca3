#include <set>

#include "core/model/stages.h"
#include "core/passes/expose_state.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"
#include "test/tf/lite/answers.h"
#include "tf/lite/lite_format.h"
#include "tract/format.h"

namespace tract::test {
namespace {

// Empty if the outputs of those runs are LiteRT's.
std::string faults(const RecordedModel& recorded, size_t runs, const std::function<Model()>& load,
                   const RunOptions& options) {
  try {
    Context context = load().optimise(options).start();
    std::string found;
    for (size_t run = 0; run < runs; ++run) {
      const Tensors& got = context.run(recorded.inputs);
      for (size_t i = 0; i < recorded.outputs[run].size(); ++i)
        found += difference(got.at(i), recorded.outputs[run][i]);
    }
    return found;
  } catch (const Error& error) {
    return error.message();
  }
}

bool is_float_and_stateless(const RecordedModel& recorded) {
  const auto is_narrow = [](const Tensor& tensor) { return is_integer(tensor.type()) && size_of(tensor.type()) <= 2; };
  return std::ranges::none_of(recorded.inputs, is_narrow) && std::ranges::none_of(recorded.outputs[0], is_narrow) &&
         recorded.outputs[0] == recorded.outputs[1];
}

}  // namespace

TEST_CASE("each operator gives LiteRT's answer, and keeps its state as LiteRT does") {
  const Stage stage = GENERATE(Stage::Type, Stage::Optimize);
  for (const RecordedModel& recorded : recorded_models()) {
    CAPTURE(recorded.name, name_of(stage));
    CHECK(faults(recorded, 2, [&] { return Model(open_bytes(recorded.bytes)); }, {.stage = stage}) == "");
  }
}

TEST_CASE("each float operator gives that answer from a frozen graph too") {
  for (const RecordedModel& recorded : recorded_models()) {
    if (!is_float_and_stateless(recorded)) continue;
    const auto exported = [&] {
      Model model(open_bytes(recorded.bytes));
      model.analyse();
      Graph graph = model.graph;
      run_passes(graph, full_pipeline().declutter);
      if (expose_state(graph)) run_passes(graph, full_pipeline().declutter);
      const ExportedModel written = export_format().write(model, graph, Encoding::Binary);
      return Model(open_bytes(written.bytes), {.inputs = written.inputs, .outputs = written.outputs});
    };
    CAPTURE(recorded.name);
    const std::string found = faults(recorded, 1, exported, {});
    if (recorded.name.starts_with("TFLite_Detection_PostProcess")) {
      CHECK(found.ends_with("cannot write its DetectObjects as TensorFlow ops"));
    } else {
      CHECK(found == "");
    }
  }
}

TEST_CASE("each operator has a recorded answer") {
  // LiteRT lacks this one, and file_test.cpp works it out.
  std::set<std::string, std::less<>> seen = {"Convolution2DTransposeBias", "HASHTABLE_IMPORT"};
  for (const RecordedModel& recorded : recorded_models()) {
    const auto file = open_bytes(recorded.bytes);
    for (uint32_t node = 0; node < file->nodes().size(); ++node) seen.emplace(file->nodes()[node].op);
  }
  for (const SupportedOp& op : lite::lite_format().ops()) {
    CAPTURE(op.name);
    CHECK(seen.contains(op.name));
  }
}

}  // namespace tract::test
