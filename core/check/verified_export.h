#pragma once

#include "core/check/verification.h"
#include "core/inspect/cost.h"
#include "core/passes/pass.h"

namespace tract {

struct ExportOptions {
  /// By default `export_format()`, if the model is given by its path.
  const Format* format = nullptr;
  Encoding encoding = Encoding::Binary;
  /// What the two models are run on. Inputs that get no value are drawn.
  ValueOptions values;
  Tolerance tolerance;
  int threads = 1;
};

/// A simplified model, as bytes that are not written anywhere yet, and what came of comparing it with the original.
struct VerifiedExport {
  /// Whether the two were compared, and agree.
  bool holds() const { return verification.failures.empty() && verification.obstacle.empty(); }
  /// Writes the new model, whole or not at all. One that differs from the original is an Error.
  void write(const std::string& path) const;

  struct Figures {
    int64_t nodes = 0;
    Cost cost;
    int64_t file_bytes = 0;
  };

  std::shared_ptr<const ExportedModel> model;
  /// The inputs and outputs of the new graph.
  std::vector<std::pair<std::string, Fact>> inputs, outputs;
  /// The old and the new name of each of those whose own is taken or not valid in the new graph.
  std::vector<std::pair<std::string, std::string>> renamed;
  Figures before, after;
  PassLog log;
  Verification verification;
  /// What both models' unseeded ops drew from.
  OpSeed op_seed;
};

/// Takes a model to the stage `declutter`, with its assigned variables as inputs and outputs, and encodes it. Then it
/// loads those bytes again, and runs both models.
VerifiedExport export_verified(const std::shared_ptr<const ModelFile>& file, const ModelOptions& options,
                               const ExportOptions& request);
VerifiedExport export_verified(const std::string& path, ExportOptions request = {}, const ModelOptions& options = {});

}  // namespace tract
