// The calls that start from a path. They stand here, above the formats, since they have to open it.
#include "tract/bench.h"
#include "tract/check.h"
#include "tract/export.h"

namespace tract {

Model Model::load(const std::string& path, const ModelOptions& options) {
  return Model(open_model_file(path, options.read_options()), options);
}

Benchmark::Benchmark(const std::string& path, const ModelOptions& options, const RunOptions& run,
                     const ValueOptions& values)
    : Benchmark([&] { return open_model_file(path, options.read_options()); }, options, run, values) {
  timed.model = path;
}

ModelVerdict compare_model(const std::string& path, CompareOptions compare, const ModelOptions& options,
                           const RunOptions& run) {
  if (auto* other = std::get_if<OtherModel>(&compare.reference); other && !other->file)
    other->file = open_model_file(other->path, options.for_other_model(other->path).read_options());
  ModelVerdict result;
  compare_model(open_model_file(path, options.read_options()), options, run, compare, result);
  return result;
}

VerifiedExport export_verified(const std::string& path, ExportOptions request, const ModelOptions& options) {
  if (!request.format) request.format = &export_format();
  return export_verified(open_model_file(path, options.read_options()), options, request);
}

}  // namespace tract
