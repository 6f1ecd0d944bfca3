#include "app/python/native/module.h"

namespace tract::python {
namespace {

using Texts = std::vector<std::string>;
using TextsByName = std::map<std::string, std::string>;

InputSpec shape_spec(const std::string& name, const std::string& dims) {
  // Without the name, which may hold the characters that divide a spec.
  InputSpec spec = parse_input_spec(":" + dims);
  spec.name = name;
  spec.text = name + spec.text;
  return spec;
}

// A keyword that is None keeps the library's default.
class Keywords {
 public:
  explicit Keywords(nb::dict values) : values_(std::move(values)) {}

  template <class T>
  std::optional<T> get(const char* name, const char* expected) const {
    const nb::object value = values_[name];
    if (value.is_none()) return std::nullopt;
    if (T result; nb::try_cast(value, result)) return result;
    fail<UsageError>("{} must be {}, and is {}", name, expected, nb::repr(value).c_str());
  }

  std::optional<std::string> text(const char* name) const { return get<std::string>(name, "a str"); }
  Texts texts(const char* name) const { return get<Texts>(name, "a list of str").value_or(Texts{}); }
  TextsByName by_name(const char* name) const {
    return get<TextsByName>(name, "a dict by name").value_or(TextsByName{});
  }

  std::optional<int64_t> count(const char* name, int64_t most = INT64_MAX) const {
    const std::optional<int64_t> value = get<int64_t>(name, "an int");
    if (value && *value < 1) fail<UsageError>("{} must be at least 1, and is {}", name, *value);
    if (value > most) fail<UsageError>("{} must be at most {}, and is {}", name, most, *value);
    return value;
  }

 private:
  nb::dict values_;
};

ModelOptions model_options(const Keywords& keywords) {
  ModelOptions options;
  options.signature = keywords.text("signature");
  options.function = keywords.text("function");
  options.tags = keywords.text("tags");
  options.checkpoint = keywords.get<Path>("checkpoint", "a path");
  options.inputs = keywords.texts("inputs");
  options.outputs = keywords.texts("outputs");
  options.offered = keywords.texts("offered");
  for (const auto& [name, dims] : keywords.by_name("shapes")) options.input_specs.push_back(shape_spec(name, dims));
  for (const auto& [name, values] : keywords.by_name("fix")) options.fixes.emplace_back(name, values);
  options.bindings = keywords.get<Bindings>("sizes", "a dict of ints by symbol").value_or(Bindings{});
  for (const auto& [symbol, size] : options.bindings) {
    if (size < 0) fail<UsageError>("the size of '{}' is negative", symbol);
  }
  if (const auto bytes = keywords.count("max_memory")) options.limits.memory = MemoryBudget(size_t(*bytes));
  options.limits.loop_iterations = keywords.count("loop_limit");
  if (const auto seed = keywords.get<int64_t>("op_seed", "an int")) options.op_seed = OpSeed(*seed);
  return options;
}

RunOptions run_options(const Keywords& keywords) {
  constexpr int64_t kMaxThreads = 1024;
  RunOptions options;
  options.threads = keywords.count("threads", kMaxThreads).value_or(RunOptions().thread_count());
  options.precision = precision_named(keywords.text("precision").value_or("f32"));
  options.keep_f32 = keywords.texts("keep_f32");
  if (!options.keep_f32.empty() && options.precision == Precision::F32)
    fail<UsageError>("keep_f32 has no effect without a precision of int16 or int8");
  if (const auto stage = keywords.text("stage")) options.stage = parse_stage(*stage);
  if (const auto isa = keywords.text("isa")) {
    options.isa = kernels::parse_isa(*isa);
    if (!options.isa) fail<UsageError>("'{}' is not an instruction set: use avx512, avx2, neon or baseline", *isa);
  }
  if (const auto frames = keywords.count("pulse")) options.pulse = {keywords.text("symbol").value_or("S"), *frames};
  return options;
}

}  // namespace

void bind_options(nb::module_& module) {
  nb::class_<Options>(module, "Options")
      .def(
          "__init__",
          [](Options* options, nb::dict values) {
            const Keywords keywords(std::move(values));
            new (options) Options{model_options(keywords), run_options(keywords)};
          },
          "keywords"_a);
}

}  // namespace tract::python
