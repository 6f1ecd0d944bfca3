#include "core/model/model.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/control/body_values.h"
#include "core/graph/analysis.h"
#include "core/graph/leaves.h"
#include "core/model/inputs/described_input.h"
#include "core/model/named_tensors.h"

namespace tract {
namespace {

size_t input_position(const Model& model, const std::string& name) {
  return std::ranges::find(model.feeds, *model.file->find(name), &Model::Input::id) - model.feeds.begin();
}

Fact& input_fact(Model& model, size_t position) {
  return model.graph.mutable_fact(model.graph.inputs()[position].outlet);
}

// An importer may need the rank of a feed. Where the file does not tell it, the user's shape or value does.
void offer_ranks(const ModelFile& file, const ModelOptions& options, std::initializer_list<const Bundle*> bundles,
                 std::vector<Feed>& feeds) {
  for (Feed& feed : feeds) {
    if (feed.fact.shape) continue;
    for (const Bundle* bundle : bundles) {
      if (const Bundle::Entry* entry = bundle ? bundle->find(feed.id) : nullptr)
        feed.fact.shape = Dims(bundle->read(*entry).rank());
    }
    for (const InputSpec& spec : options.input_specs) {
      const bool is_its = spec.name.empty() ? feeds.size() == 1 : file.find(spec.name) == feed.id;
      if (is_its && spec.fact.shape) feed.fact.shape = Dims(spec.fact.shape->size());
      if (is_its && spec.fact.type) feed.fact.type = spec.fact.type;
    }
  }
}

// A cut below an unknown op has no type from above, but its readers may tell.
void settle_input_types(Model& model) {
  const auto is_typed = [&](const NamedOutlet& input) { return model.graph.fact(input.outlet).type.has_value(); };
  if (std::ranges::all_of(model.graph.inputs(), is_typed)) return;
  Graph solved = model.graph;
  AnalysisLog tolerated;
  analyse(solved, &tolerated);
  for (size_t i = 0; i < model.feeds.size(); ++i)
    input_fact(model, i).type = solved.fact(solved.inputs()[i].outlet).type;
}

void fix_input(Model& model, const std::string& name, const std::string& text) {
  const size_t position = input_position(model, name);
  if (position == model.feeds.size()) fail<UsageError>("--fix is given twice for '{}'", name);
  std::vector<NamedOutlet> inputs = model.graph.inputs();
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
  model.feeds.erase(model.feeds.begin() + ptrdiff_t(position));
}

void apply_bundle_facts(Model& model, const Bundle& bundle) {
  bool is_used = model.feeds.empty();
  for (size_t i = 0; i < model.feeds.size(); ++i) {
    const Bundle::Entry* entry = bundle.find(model.feeds[i].id);
    if (!entry) continue;
    const Tensor value = bundle.read(*entry);
    Fact& fact = input_fact(model, i);
    fact = Fact(fact.type.value_or(value.type()), to_dims(value.shape()));
    model.described_by[i] = "--input-facts-from-bundle";
    is_used = true;
  }
  if (!is_used) fail("no key of '{}' names an input, such as '{}'", bundle.path(), model.graph.inputs()[0].name);
}

void apply_spec(Model& model, size_t position, const InputSpec& spec, const MediaOptions& media) {
  Fact& fact = input_fact(model, position);
  if (spec.fact.type) fact.type = spec.fact.type;
  if (spec.fact.shape) fact.shape = spec.fact.shape;
  Tensor& value = model.given[position];
  if (spec.values) value = parse_values(*spec.values, fact);
  if (spec.file) {
    model.files.push_back(read_input_file(*spec.file, model.graph.inputs()[position].name, fact, media,
                                          model.file->metadata(model.feeds[position].id)));
    value = model.files.back().value;
  }
  // A value takes the place of what the model declares, but has to fit what another -i says.
  if (value && model.described_by[position] != "-i") fact = Fact::like(value);
  model.described_by[position] = "-i";
}

void apply_specs(Model& model, const std::vector<InputSpec>& specs, const MediaOptions& media) {
  std::vector<bool> is_named(model.feeds.size());
  model.spec_targets.resize(specs.size());
  for (const InputSpec& spec : specs) {
    if (spec.name.empty()) continue;
    const size_t position = model.spec_targets[&spec - specs.data()] = input_position(model, spec.name);
    if (position == model.feeds.size()) fail<UsageError>("'{}' is given to both -i and --fix", spec.name);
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

// Until now, each such output is a result of the branch or loop that holds the tensor.
void fetch_from_bodies(Model& model, const std::vector<Fetch>& fetches) {
  std::vector<ops::BodyFetch> inner;
  for (const Fetch& fetch : fetches) {
    if (!fetch.inner) continue;
    inner.push_back({body_label(model.file->nodes().name_of(fetch.inner->whole())), fetch.name});
    if (fetch.inner->iteration != TensorId::kWhole) inner.back().iteration = fetch.inner->iteration;
  }
  if (inner.empty()) return;
  const Outlets values = ops::fetch_from_bodies(model.graph, inner);
  std::vector<NamedOutlet> outputs = model.graph.outputs();
  for (size_t i = 0, next = 0; i < fetches.size(); ++i) {
    if (fetches[i].inner) outputs[i].outlet = values[next++];
  }
  model.graph.set_outputs(std::move(outputs));
}

std::vector<TensorInfo> describe(const Graph& graph, const std::vector<NamedOutlet>& tensors) {
  std::vector<TensorInfo> infos;
  for (const NamedOutlet& named : tensors) infos.push_back({named.name, graph.fact(named.outlet)});
  return infos;
}

}  // namespace

Model::Model(std::shared_ptr<const ModelFile> source, ModelOptions chosen, const Bundle* values)
    : file(std::move(source)), options(std::move(chosen)) {
  const OptionScope scope = options.in_force();
  std::optional<Bundle> facts;
  if (options.facts_bundle) facts.emplace(*options.facts_bundle, *file);
  ModelOptions request = options;
  for (const InputSpec& spec : options.input_specs) {
    if (!spec.name.empty()) request.inputs.push_back(spec.name);
  }
  for (const auto& [name, text] : options.fixes) request.inputs.push_back(name);
  for (const Bundle* bundle : {values, facts ? &std::as_const(*facts) : nullptr}) {
    for (size_t i = 0; bundle && i < bundle->entries().size(); ++i)
      request.offered.push_back(bundle->entries()[i].name);
  }

  Cut cut = choose_cut(*file, request);
  offer_ranks(*file, options, {values, facts ? &*facts : nullptr}, cut.feeds);
  static_cast<ImportedGraph&>(*this) = file->import(cut);
  for (const Feed& feed : cut.feeds)
    feeds.push_back({feed.id, feed.id.port == 0 && file->nodes()[feed.id.node].is_input()});
  settle_input_types(*this);
  for (const auto& [name, text] : options.fixes) fix_input(*this, name, text);
  given.resize(feeds.size());
  described_by.resize(feeds.size());
  for (size_t i = 0; i < feeds.size(); ++i) {
    // The shape of a cut is only what the nodes above it would have given.
    if (values && !feeds[i].is_declared && values->find(feeds[i].id)) input_fact(*this, i).shape.reset();
  }
  if (facts) apply_bundle_facts(*this, *facts);
  apply_specs(*this, options.input_specs, options.media);
  fetch_from_bodies(*this, cut.fetches);
}

Model& Model::set_input(const std::string& name, Fact fact) {
  if (is_analysed_) fail<UsageError>("'{}' cannot be described once the model is analysed", name);
  const size_t position = NameIndex::of_inputs(*this).at(name);
  input_fact(*this, position) = std::move(fact);
  described_by[position] = "set_input";
  return *this;
}

std::vector<TensorInfo> Model::inputs() const { return describe(analysed_graph(), graph.inputs()); }

std::vector<TensorInfo> Model::outputs() const { return describe(analysed_graph(), graph.outputs()); }

std::vector<TensorId> Model::output_ids() const {
  std::vector<TensorId> ids;
  for (const NamedOutlet& named : graph.outputs()) ids.push_back(*find_output(*file, named.name));
  return ids;
}

bool Model::is_fed(TensorId id) const { return std::ranges::count(feeds, id, &Input::id) > 0; }

}  // namespace tract
