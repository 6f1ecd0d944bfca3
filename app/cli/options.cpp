#include "app/cli/options.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "app/cli/huge_pages.h"
#include "app/cli/media_flags.h"
#include "tract/format.h"
#include "tract/text.h"

namespace tract::app {
namespace {

constexpr int64_t kMaxThreads = 1024;

std::pair<std::string, std::string> split_assignment(const std::string& text, const char* form) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) fail<UsageError>("'{}' is not of the form {}", text, form);
  return {text.substr(0, equals), text.substr(equals + 1)};
}

size_t parse_size(std::string_view text) {
  std::string_view number = text.substr(0, text.find_last_not_of("iBb") + 1);
  const size_t unit =
      number.empty() ? std::string_view::npos : std::string_view("KMGT").find(char(std::toupper(number.back())));
  if (unit != std::string_view::npos) number.remove_suffix(1);
  const double bytes = parse_real(number) * std::pow(1024, unit + 1);
  if (!(bytes >= 1 && bytes < 0x1p63)) fail<UsageError>("'{}' is not a size such as 512M or 4G", text);
  return size_t(bytes);
}

kernels::Isa isa_named(std::string_view name) {
  const std::optional<kernels::Isa> isa = kernels::parse_isa(name);
  if (!isa) fail<UsageError>("'{}' is not an instruction set: use avx512, avx2, neon or baseline", name);
  return *isa;
}

}  // namespace

void Options::declare_output_flags(Flags& flags) {
  flags.group("Output");
  flags.add("--json", json, "Print one JSON document, also on failure");
  flags.add("-q,--quiet", quiet, "Print only errors and failed checks");
  flags.add_custom("-v,--verbose", {}, "Log more; repeatable", [this](auto) { ++verbosity; }).is_repeatable = true;
  flags.add_custom("--color,--colour", "WHEN", "auto (on a terminal, unless NO_COLOR is set), always or never",
                   [this](auto words) {
                     if (words[0] != "auto" && words[0] != "always" && words[0] != "never")
                       fail<UsageError>("use auto, always or never");
                     colour = words[0] == "auto" ? Colour::Auto : words[0] == "always" ? Colour::Always : Colour::Never;
                   });
}

void Options::declare_model_flags(Flags& flags) {
  const auto add_repeatable = [&](const char* names, const char* value, const char* help, decltype(Flag::set) set) {
    flags.add_custom(names, value, help, std::move(set)).is_repeatable = true;
  };
  flags.group("Model");
  flags.add("--signature", "NAME", signature, "Of a SavedModel. Default: serving_default, or the only one");
  flags.add("--function", "NAME", function, "A SavedModel's traced function. Default with no signature: __call__");
  flags.add("--tags", "A,B", tags, "Of a SavedModel's graph. Default: serve, or those of the only one");
  flags.add("--checkpoint", "PREFIX", checkpoint, "Take the variables from this checkpoint");
  add_repeatable("-i,--input", "SPEC", "[name:]dim,dim,...[,type][=v,v,...] or [name:]@file; a dim is 3, _ or 2*S+1",
                 [this](auto words) { input_specs.push_back(parse_input_spec(words[0])); });
  flags.add("--input-node", "TENSOR", inputs, "Cut the graph here and make this an input; repeatable");
  flags.add("--output-node", "TENSOR", outputs, "Make this an output, and drop what is not needed; repeatable");
  flags.add("--input-facts-from-bundle", "FILE", facts_bundle, "Take the inputs' types and shapes from an .npz");
  add_repeatable("--fix", "TENSOR=VALUE", "Make a tensor constant, such as a training flag",
                 [this](auto words) { fixes.push_back(split_assignment(words[0], "TENSOR=VALUE")); });
  add_repeatable("--set", "SYMBOL=N", "Give a symbolic dim a size", [this](auto words) {
    const auto [symbol, size] = split_assignment(words[0], "SYMBOL=N");
    bindings[symbol] = parse_integer(size, 0);
  });
  const auto set_stage = [this](Stage chosen) {
    if (stage.value_or(chosen) != chosen) fail<UsageError>("-O and --pass ask for different stages");
    stage = chosen;
  };
  flags.add_custom("--pass", "STAGE", "Stop after load, analyse, type, declutter, pulse or optimize",
                   [=](auto words) { set_stage(parse_stage(words[0])); });
  flags.add_custom("-O", {}, "The same as --pass optimize", [=](auto) { set_stage(Stage::Optimize); });

  flags.add_custom(
      "--pulse", "[SYMBOL=]N", "Stream along the symbol S, or the one named, N frames at a time", [this](auto words) {
        const bool is_named = words[0].find('=') != std::string::npos;
        const auto [symbol, frames] = split_assignment(is_named ? words[0] : "S=" + words[0], "[SYMBOL=]N");
        pulse = {symbol, parse_integer(frames, 1)};
      });
  declare_flags(flags, media);

  flags.group("Machine");
  flags.add_custom("--threads", "N", "Default: the cores this process may use. Results do not depend on it",
                   [this](auto words) {
                     threads = parse_integer(words[0], 1);
                     if (threads > kMaxThreads) fail<UsageError>("the limit is {}", kMaxThreads);
                   });
  flags.add_custom("--isa", "NAME", "Use no instruction set above avx512, avx2, neon or baseline (or set TRACT_ISA)",
                   [this](auto words) { isa = isa_named(words[0]); });
  flags.add_custom("--precision", "NAME", "Of products with constant weights: f32 (default), int16 or int8",
                   [this](auto words) { precision = precision_named(words[0]); });
  flags.add("--keep-f32", "GLOB", keep_f32, "Nodes that --precision leaves alone; repeatable");
  flags.add_custom("--max-memory", "SIZE",
                   "Refuse what needs more, such as 512M or 4G. Default: all this process may use",
                   [this](auto words) { limits.memory = MemoryBudget(parse_size(words[0])); });
  flags.add_custom("--loop-limit", "N",
                   "Stop a model's while loop that has not ended after N iterations. Default: 1000000",
                   [this](auto words) { limits.loop_iterations = parse_integer(words[0], 1); });
}

void Options::check() const {
  if (precision != Precision::F32 && stage.value_or(Stage::Optimize) != Stage::Optimize)
    fail<UsageError>("--precision has no effect, as --pass {} stops before the stage optimize", name_of(*stage));
  if (stage == Stage::Pulse && !pulse) fail<UsageError>("--pass pulse needs --pulse N");
  if (pulse && stage.value_or(Stage::Pulse) < Stage::Pulse)
    fail<UsageError>("--pulse has no effect, as --pass {} stops before the stage pulse", name_of(*stage));
}

Options Options::for_other_model(const std::string& path) const {
  Options other = *this;
  other.model = path;
  static_cast<ModelOptions&>(other) = ModelOptions::for_other_model(path);
  return other;
}

std::shared_ptr<const ModelFile> open_file(const Options& options, bool takes_any_signature) {
  ReadOptions choice = options.read_options();
  choice.takes_any_signature = takes_any_signature;
  auto file = open_model_file(options.model, choice);
  if (file->bytes.bytes.size() > kHugePage) expect_much_memory();
  if (!options.short_names) options.short_names = file->short_names();
  return file;
}

void apply_environment(Options& options) {
  if (const char* isa = std::getenv("TRACT_ISA"); isa && *isa) options.isa = isa_named(isa);
}

}  // namespace tract::app
