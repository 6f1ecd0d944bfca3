#include "app/python/native/arrays.h"
#include "tract/check.h"
#include "tract/export.h"

namespace tract::python {
namespace {

void write_arrays(const Path& path, const nb::dict& arrays) {
  ArrayViews views;
  std::vector<NamedTensor> tensors;
  for (const auto [key, value] : arrays) {
    const std::string name = bytes_of(key);
    tensors.push_back({name, views.view(value, name)});
  }
  without_gil([&] { write_npz(path, tensors); });
}

nb::object to_difference(const std::string& name, const Comparison& comparison) {
  const Closeness& closeness = comparison.closeness;
  return result_class("Difference")("name"_a = to_str(name), "holds"_a = comparison.holds(),
                                    "elements"_a = closeness.elements, "elements_off"_a = comparison.elements_off(),
                                    "max_absolute_error"_a = closeness.max_absolute_error,
                                    "max_relative_error"_a = closeness.max_relative_error);
}

nb::object to_sample(const Verdict& verdict) {
  nb::list outputs;
  for (const Check& check : verdict.outputs) outputs.append(to_difference(check.name, check));
  const Check* first = verdict.divergence ? &verdict.divergence->check : nullptr;
  return result_class("Sample")("name"_a = to_str(verdict.sample), "outputs"_a = outputs,
                                "first_divergence"_a = first ? to_difference(first->name, *first) : nb::none(),
                                "failures"_a = to_list(verdict.failures));
}

nb::object compare(const Path& path, const Options& options, CompareOptions request, const ValueOptions& values,
                   const Tolerance& tolerance) {
  request.values = values;
  request.tolerance = tolerance;
  request.on_progress = [](size_t /*done*/, size_t /*failed*/, size_t /*total*/) {
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  };
  const ModelVerdict verdict = without_gil([&] { return compare_model(path, request, options.model, options.run); });
  nb::list samples;
  for (const Verdict& sample : verdict.verdicts) samples.append(to_sample(sample));
  return result_class("Verdict")("reference"_a = to_str(verdict.reference_name), "samples"_a = samples,
                                 "failures"_a = to_list(verdict.failures), "notes"_a = to_list(verdict.notes),
                                 "op_seed"_a = verdict.op_seed.used());
}

nb::object export_model(const Path& path, const Options& options, const Path& target, const ValueOptions& values,
                        const Tolerance& tolerance, bool requires_verification) {
  const bool as_text = target.extension() == ".pbtxt";
  const VerifiedExport result = without_gil([&] {
    VerifiedExport exported = export_verified(path,
                                              {.encoding = as_text ? Encoding::Text : Encoding::Binary,
                                               .values = values,
                                               .tolerance = tolerance,
                                               .threads = options.run.thread_count()},
                                              options.model);
    const Verification& verification = exported.verification;
    if (requires_verification && !verification.obstacle.empty())
      fail_with_hint("the new graph is not verified: " + verification.obstacle, verification.hint);
    exported.write(target);
    return exported;
  });
  nb::list inputs, outputs, differences;
  for (const auto& [name, fact] : result.inputs) inputs.append(to_tensor_info(name, fact));
  for (const auto& [name, fact] : result.outputs) outputs.append(to_tensor_info(name, fact));
  for (const auto& [name, comparison] : result.verification.outputs)
    differences.append(to_difference(name, comparison));
  return result_class("Export")("inputs"_a = inputs, "outputs"_a = outputs, "nodes_before"_a = result.before.nodes,
                                "nodes_after"_a = result.after.nodes, "is_verified"_a = result.holds(),
                                "differences"_a = differences, "notes"_a = to_list(result.verification.notes));
}

void bind_references(nb::module_& module) {
  nb::class_<CompareOptions>(module, "Reference")
      .def_static("stored", [](const Path& path) { return CompareOptions{.reference = StoredTensors{path}}; })
      .def_static("runtime", [](const Path& python) { return CompareOptions{.reference = LiveRuntime{python}}; })
      .def_static("stage", [](const std::string& name) { return CompareOptions{.reference = parse_stage(name)}; })
      .def_static("whole_run", [] { return CompareOptions{.reference = WholeRun{}}; })
      .def_static("model_file", [](const Path& path) { return CompareOptions{.reference = OtherModel{path}}; })
      .def_static(
          "model",
          [](const Path& path, const Options& options) {
            return CompareOptions{.reference = OtherModel{path, open_model_file(path, options.model.read_options())}};
          },
          nb::call_guard<WithoutGil>());
}

}  // namespace

void bind_checks(nb::module_& module) {
  nb::class_<ValueOptions>(module, "Values")
      .def(
          "__init__",
          [](ValueOptions* self, const std::optional<Path>& npz, bool draws, std::optional<int64_t> seed) {
            new (self) ValueOptions{.bundle = npz, .allow_random = draws, .seed = seed};
          },
          "npz"_a.none(), "draws"_a, "seed"_a.none());
  nb::class_<Tolerance>(module, "Tolerance")
      .def(nb::init<>())
      .def_rw("atol", &Tolerance::atol, nb::arg().none())
      .def_rw("rtol", &Tolerance::rtol, nb::arg().none());
  bind_references(module);
  module.def("write_npz", write_arrays);
  module.def("compare", compare);
  module.def("export", export_model);
}

}  // namespace tract::python
