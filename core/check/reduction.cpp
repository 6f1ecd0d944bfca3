#include "core/check/reduction.h"

#include <filesystem>

#include "core/check/comparison.h"
#include "core/model/execution.h"
#include "core/model/stages.h"

namespace tract {
namespace {

Reduction encode(const Piece& piece, const Format& format, Stage stage) {
  Graph graph = piece.graph;
  advance(graph, stage);
  ExportedModel exported = format.write(*piece.model, std::move(graph), Encoding::Binary);
  Reduction reduction{std::move(exported.bytes), {}, {exported.outputs[0], piece.expected}, piece.nodes};
  for (size_t i = 0; i < piece.inputs.size(); ++i) reduction.inputs.push_back({exported.inputs[i], piece.inputs[i]});
  return reduction;
}

bool still_fails(const Reduction& reduction, const Format& format, const RunOptions& run, const Tolerance& tolerance) {
  ModelOptions options{.outputs = {reduction.expected.name}};
  Tensors values;
  for (const auto& [name, value] : reduction.inputs) {
    options.inputs.push_back(name);
    values.push_back(value);
  }
  Model model(open_as(format, {reduction.model_bytes}, "the piece"), options);
  model.analyse();
  const Tensors outputs = Execution(model.graph, run.without_pulse()).run(values);
  return !Comparison(outputs[0], reduction.expected.tensor, tolerance).holds();
}

}  // namespace

Reduction Reduction::of(std::span<const Piece> pieces, const Format& format, const RunOptions& run,
                        const Tolerance& tolerance) {
  std::string obstacle = "no piece fails by itself";
  for (const Piece& piece : pieces) {
    // The simplified form is the smaller, but the fault may be in simplifying.
    for (const Stage stage : {Stage::Declutter, Stage::Type}) {
      try {
        Reduction reduction = encode(piece, format, stage);
        if (still_fails(reduction, format, run, tolerance)) return reduction;
      } catch (const Error& error) {
        obstacle = error.message();
      }
    }
  }
  throw Error(obstacle);
}

void Reduction::write(const std::string& folder) const {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail("cannot make the folder '{}': {}", folder, error.message());
  const auto path = [&](size_t file) { return (std::filesystem::path(folder) / kFileNames[file]).string(); };
  std::vector<NamedTensor> both = inputs;
  both.push_back(expected);
  write_file(path(0), model_bytes);
  write_npz(path(1), inputs);
  write_npz(path(2), both);
}

}  // namespace tract
