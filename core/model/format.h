#pragma once

#include "core/base/limits.h"
#include "core/model/model_file.h"

namespace tract {

class Model;
class Reference;

/// Chooses within a file that holds several graphs, signatures or sets of weights.
struct ReadOptions {
  /// By default the format's usual one, or the only one.
  std::optional<std::string> signature;
  /// Between commas. By default those of the only graph, or of the one for serving.
  std::optional<std::string> tags;
  /// A prefix. By default the model's own.
  std::optional<std::string> checkpoint;
  /// Whether to take the first signature where there is no default one.
  bool takes_any_signature = false;
  /// Maps files instead of copying them. That saves time and memory, but a mapping shows what is written over its file,
  /// so call `require_mapped_files_unchanged` before trusting a result. It installs a handler of SIGBUS, by which a
  /// file that is cut short reads as zeros.
  bool maps_files = false;
  Limits limits;
  /// A traced function of a SavedModel, to run in place of a signature: "encode", "encoder.__call__", or "encode:1" for
  /// one of its traces. With no signature, the default is `__call__`, or the only function.
  std::optional<std::string> function;
};

struct SupportedOp {
  std::string_view name;
  /// What tract leaves out of it, if anything.
  std::string_view limits;
};

enum class Encoding { Binary, Text };

/// A model that a format has written.
struct ExportedModel {
  std::string bytes;
  /// The names of the model's inputs and outputs in it. They are the old ones, unless the format refuses one as a
  /// name, or an input and a different output share it.
  std::vector<std::string> inputs, outputs;
};

/// A kind of model file. Every command works through this and `ModelFile`, and knows no format.
class Format {
 public:
  virtual ~Format() = default;

  /// "TensorFlow".
  virtual std::string_view name() const = 0;
  /// By the content alone.
  virtual bool recognises(std::string_view bytes) const = 0;
  /// `path` is where the bytes came from, for files that lie beside it. The caller fills in the result's `format`.
  virtual std::shared_ptr<ModelFile> open(FileBytes bytes, const std::string& path,
                                          const ReadOptions& options) const = 0;

  /// The file to read, if `path` stands for a model of this format without being that file, as a folder does.
  virtual std::optional<std::string> locate(const std::string& /*path*/) const { return std::nullopt; }
  /// The ops that it imports, by name.
  virtual std::vector<SupportedOp> ops() const { return {}; }

  /// The format's own runtime, started with that Python, as the reference for an analysed model. Null if it has none.
  virtual std::shared_ptr<Reference> live_reference(const Model& /*model*/, const std::string& /*python*/) const {
    return nullptr;
  }

  virtual bool can_write() const { return false; }
  /// Refuses an analysed graph that is sure to be too large to write, before any work is spent on it.
  virtual void require_room(const Graph& /*graph*/, Encoding /*encoding*/) const {}
  /// Writes `graph`, which is what the passes made of the analysed model's own. The model may be of any format. The
  /// same input gives the same bytes.
  virtual ExportedModel write(const Model& /*model*/, Graph /*graph*/, Encoding /*encoding*/) const {
    fail("tract cannot write {} files", name());
  }
};

/// Opens bytes as if they had been read from `path`.
std::shared_ptr<const ModelFile> open_as(const Format& format, FileBytes bytes, const std::string& path,
                                         const ReadOptions& options = {});

}  // namespace tract
