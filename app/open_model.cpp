#include "app/open_model.h"

#include <algorithm>

#include "app/huge_pages.h"
#include "core/base/text.h"
#include "core/graph/analysis.h"
#include "core/graph/leaves.h"

namespace tract::app {
namespace {

size_t input_position(const OpenModel& model, const std::string& name) {
  return std::ranges::find(model.inputs, *model.file->find(name), &tf::Model::Input::id) - model.inputs.begin();
}

Fact& input_fact(OpenModel& model, size_t position) {
  return model.graph.mutable_fact(model.graph.inputs()[position].outlet);
}

// A cut below an unknown op has no type from above, but its readers may tell.
void settle_input_types(OpenModel& model) {
  const auto is_typed = [&](const End& input) { return model.graph.fact(input.outlet).type.has_value(); };
  if (std::ranges::all_of(model.graph.inputs(), is_typed)) return;
  Graph solved = model.graph;
  AnalysisLog tolerated;
  analyse(solved, &tolerated);
  for (size_t i = 0; i < model.inputs.size(); ++i)
    input_fact(model, i).type = solved.fact(solved.inputs()[i].outlet).type;
}

void fix_input(OpenModel& model, const std::string& name, const std::string& text) {
  const size_t position = input_position(model, name);
  if (position == model.inputs.size()) fail<UsageError>("--fix is given twice for '{}'", name);
  std::vector<End> inputs = model.graph.inputs();
  const Outlet outlet = inputs[position].outlet;
  Tensor value;
  try {
    value = parse_values(text, model.graph.fact(outlet));
  } catch (const UsageError& error) {
    fail<UsageError>("--fix {}: {}", name, error.what());
  }
  model.graph.mutable_fact(outlet) = Fact::constant(value);
  model.graph.set_op(outlet.node, make_op<Const>(value));
  inputs.erase(inputs.begin() + ptrdiff_t(position));
  model.graph.set_inputs(std::move(inputs));
  model.inputs.erase(model.inputs.begin() + ptrdiff_t(position));
}

void apply_bundle_facts(OpenModel& model, const Bundle& bundle) {
  bool is_used = model.inputs.empty();
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    const Bundle::Entry* entry = bundle.find(model.inputs[i].id);
    if (!entry) continue;
    const Tensor value = bundle.read(*entry);
    Fact& fact = input_fact(model, i);
    fact = Fact(fact.type.value_or(value.type()), to_dims(value.shape()));
    model.described_by[i] = "--input-facts-from-bundle";
    is_used = true;
  }
  if (!is_used) fail("no key of '{}' names an input, such as '{}'", bundle.path(), model.graph.inputs()[0].name);
}

void apply_spec(OpenModel& model, size_t position, const InputSpec& spec, const MediaOptions& media) {
  Fact& fact = input_fact(model, position);
  if (spec.fact.type) fact.type = spec.fact.type;
  if (spec.fact.shape) fact.shape = spec.fact.shape;
  Tensor& value = model.given[position];
  if (spec.values) value = parse_values(*spec.values, fact);
  if (spec.file) {
    model.files.push_back(read_input_file(*spec.file, model.graph.inputs()[position].name, fact, media));
    value = model.files.back().value;
  }
  // A value takes the place of what the model declares, but has to fit what another -i says.
  if (value && model.described_by[position] != "-i") fact = Fact::like(value);
  model.described_by[position] = "-i";
}

void apply_specs(OpenModel& model, const std::vector<InputSpec>& specs, const MediaOptions& media) {
  std::vector<bool> is_named(model.inputs.size());
  model.spec_targets.resize(specs.size());
  for (const InputSpec& spec : specs) {
    if (spec.name.empty()) continue;
    const size_t position = model.spec_targets[&spec - specs.data()] = input_position(model, spec.name);
    if (position == model.inputs.size()) fail<UsageError>("'{}' is given to both -i and --fix", spec.name);
    is_named[position] = true;
    apply_spec(model, position, spec, media);
  }
  size_t next = 0;
  for (const InputSpec& spec : specs) {
    if (!spec.name.empty()) continue;
    while (next < is_named.size() && is_named[next]) ++next;
    if (next == is_named.size()) {
      fail<UsageError>("-i {} has no input to describe: the model has {}", spec.text, counted(int64_t(next), "input"));
    }
    model.spec_targets[&spec - specs.data()] = next;
    apply_spec(model, next++, spec, media);
  }
  const auto has = [&](InputFile::Kind kind) { return std::ranges::count(model.files, kind, &InputFile::kind) > 0; };
  media.require_used(has(InputFile::Kind::Picture), has(InputFile::Kind::Sound));
}

}  // namespace

std::shared_ptr<const tf::ModelFile> read_model_file(const Options& options, bool takes_any_signature) {
  auto file = tf::read_model(options.model, {options.signature, options.tags, options.checkpoint, takes_any_signature});
  if (file->bytes.bytes.size() > kHugePage) expect_much_memory();
  return file;
}

OpenModel open_model(std::shared_ptr<const tf::ModelFile> file, const Options& options, tf::LoadOptions request,
                     const Bundle* values) {
  std::optional<Bundle> facts;
  if (options.facts_bundle) facts.emplace(*options.facts_bundle, *file);
  std::vector<std::string> named = options.input_nodes;
  for (const InputSpec& spec : options.input_specs) {
    if (!spec.name.empty()) named.push_back(spec.name);
  }
  for (const auto& [name, text] : options.fixes) named.push_back(name);
  request.inputs.insert(request.inputs.begin(), named.begin(), named.end());
  if (!options.output_nodes.empty()) request.outputs = options.output_nodes;
  for (const Bundle* bundle : {values, facts ? &std::as_const(*facts) : nullptr}) {
    for (size_t i = 0; bundle && i < bundle->entries().size(); ++i)
      request.offered.push_back(bundle->entries()[i].name);
  }

  OpenModel model{tf::load(std::move(file), request)};
  settle_input_types(model);
  for (const auto& [name, text] : options.fixes) fix_input(model, name, text);
  model.given.resize(model.inputs.size());
  model.described_by.resize(model.inputs.size());
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    // The shape of a cut is only what the nodes above it would have given.
    if (values && !model.inputs[i].is_declared && values->find(model.inputs[i].id)) input_fact(model, i).shape.reset();
  }
  if (facts) apply_bundle_facts(model, *facts);
  apply_specs(model, options.input_specs, options.media);
  return model;
}

std::vector<tf::TensorId> output_ids(const OpenModel& model) {
  std::vector<tf::TensorId> ids;
  for (const End& end : model.graph.outputs()) ids.push_back(*find_output(*model.file, end.name));
  return ids;
}

bool is_fed(const OpenModel& model, tf::TensorId id) {
  return std::ranges::count(model.inputs, id, &tf::Model::Input::id) > 0;
}

}  // namespace tract::app
