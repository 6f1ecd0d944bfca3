#include "core/check/conversion/interface.h"

#include <algorithm>

#include "core/base/printable.h"
#include "core/base/text.h"
#include "core/check/conversion/endpoints.h"
#include "core/check/conversion/layout.h"
#include "core/ops/build.h"

namespace tract {
namespace {

Fact with_axes(const Fact& fact, const Ints& order) {
  if (order.empty()) return {fact.type, fact.shape};
  Dims shape;
  for (const int64_t axis : order) shape.push_back(fact.dim(axis));
  return {fact.type, shape};
}

// The inputs, or the outputs, of both models.
struct Endpoints {
  // Takes the pairs that the user gave, and notes which were of this kind.
  void pair(const Model& our_model, const Model& their_model, const OtherModel& other, std::set<size_t>& used) {
    const auto position = [&](const Model& model, const std::vector<Endpoint>& all, const std::string& name) {
      const std::optional<TensorId> id = kind == "input" ? model.file->find(name) : find_output(*model.file, name);
      return size_t(std::ranges::find(all, id, &Endpoint::id) - all.begin());
    };
    for (size_t i = 0; i < other.pairs.size(); ++i) {
      const auto& [our_name, their_name] = other.pairs[i];
      const EndpointPair given{position(our_model, ours, our_name), position(their_model, theirs, their_name)};
      if (given.ours == ours.size() || given.theirs == theirs.size()) continue;
      if (has(&EndpointPair::ours, given.ours) || has(&EndpointPair::theirs, given.theirs))
        fail<UsageError>("--pair {}={}: one of the two is paired already", our_name, their_name);
      pairs.push_back(given);
      used.insert(i);
    }
    pair_endpoints(ours, theirs, pairs);
  }

  bool has(size_t EndpointPair::*side, size_t index) const { return std::ranges::count(pairs, index, side) > 0; }

  std::vector<const Endpoint*> unpaired(size_t EndpointPair::*side) const {
    const std::vector<Endpoint>& all = side == &EndpointPair::ours ? ours : theirs;
    std::vector<const Endpoint*> left;
    for (size_t i = 0; i < all.size(); ++i) {
      if (!has(side, i)) left.push_back(&all[i]);
    }
    return left;
  }

  [[noreturn]] void refuse(const std::string& our_path, const std::string& their_path) const {
    const auto left = unpaired(&EndpointPair::ours), right = unpaired(&EndpointPair::theirs);
    const auto listed = [](const std::string& path, const std::vector<const Endpoint*>& endpoints) {
      std::vector<std::string> names;
      for (const Endpoint* endpoint : endpoints)
        names.push_back(endpoint->name + " " + with_axes(endpoint->fact, {}).to_string());
      return fmt::format("left in '{}': {}", path, names.empty() ? "none" : join(names, ", "));
    };
    UsageError error(left.empty() ? fmt::format("'{}' has an input that '{}' lacks", their_path, our_path)
                                  : fmt::format("neither names nor structure tell which {}s of the two models belong "
                                                "together",
                                                kind));
    error.details = {listed(our_path, left), listed(their_path, right)};
    error.hint = left.empty() ? "cut the models at tensors that both have, with --input-node"
                              : "say which, once for each pair, as in --pair " +
                                    shell_word(left[0]->name + "=" + right[0]->name);
    throw error;
  }

  void add_notes(std::vector<std::string>& notes) const {
    for (const auto& [a, b, reason] : pairs) {
      if (reason.empty() || (ours.size() == 1 && theirs.size() == 1)) continue;
      notes.push_back(
          fmt::format("the {}s '{}' and '{}' are paired by {}", kind, ours[a].name, theirs[b].name, reason));
    }
  }

  std::string kind;
  std::vector<Endpoint> ours, theirs;
  std::vector<EndpointPair> pairs = {};
};

}  // namespace

SharedInterface::SharedInterface(const Model& ours, const OtherModel& other, const ModelOptions& options)
    : ours_(ours), other_(other), has_chosen_outputs_(!options.outputs.empty()) {
  const auto blaming_theirs = [&](auto work) {
    try {
      work();
    } catch (Error& error) {
      error.details.push_back(fmt::format("in the other model, '{}'", other.path));
      throw;
    }
  };
  blaming_theirs([&] {
    const ModelOptions translated = translate(options);
    theirs = Model(other.file, translated);
    if (options.outputs.empty() && ours.file->format == other.file->format) add_inner_outputs(translated);
  });
  pair_inputs();
  blaming_theirs([&] { theirs.analyse(); });
  pair_outputs();
  for (size_t i = 0; i < other.pairs.size(); ++i) {
    if (used_pairs_.contains(i)) continue;
    fail_with_hint<UsageError>(
        fmt::format("--pair {}={} names neither two inputs nor two outputs", other.pairs[i].first,
                    other.pairs[i].second),
        fmt::format("the first name is of '{}', and the second of '{}'", ours.file->path, other.path));
  }
}

std::optional<std::string> SharedInterface::their_name(const std::string& name, bool is_output) const {
  const auto find = [&](const ModelFile& file, const std::string& key) {
    return is_output ? find_output(file, key) : file.find(key);
  };
  const std::optional<TensorId> id = find(*ours_.file, name);
  for (const auto& [ours, paired] : other_.pairs) {
    if (find(*ours_.file, ours) == id) return paired;
  }
  if (find(*other_.file, name)) return name;
  for (const std::string& alias : id ? names_of_tensor(*ours_.file, *id) : std::set<std::string>()) {
    for (const std::string& spelling : {alias, alias + ":0"}) {
      if (other_.file->find_exactly(spelling)) return spelling;
    }
  }
  return std::nullopt;
}

// The other model is cut where ours is. Its values and shapes come from our inputs, once those are paired.
ModelOptions SharedInterface::translate(const ModelOptions& options) {
  const auto require = [&](const std::string& name, bool is_output) {
    if (const std::optional<std::string> found = their_name(name, is_output)) return *found;
    fail_with_hint<UsageError>(other_.file->describe_unknown_name(name),
                               "give its name there, as in --pair " + shell_word(name + "=NAME"));
  };
  ModelOptions translated = options;
  translated.inputs.clear();
  translated.outputs.clear();
  translated.input_specs.clear();
  translated.bindings.clear();
  translated.offered.clear();
  translated.facts_bundle.reset();
  translated.media = {};
  for (auto& [name, value] : translated.fixes) {
    for (size_t i = 0; i < other_.pairs.size(); ++i) {
      if (ours_.file->find(other_.pairs[i].first) == ours_.file->find(name)) used_pairs_.insert(i);
    }
    name = require(name, false);
  }
  for (size_t i = 0; i < ours_.feeds.size(); ++i) {
    const std::string& name = ours_.graph.inputs()[i].name;
    const bool is_key = std::ranges::count(ours_.file->signature_inputs, ours_.feeds[i].id, &NamedId::id) > 0;
    if (!ours_.feeds[i].is_declared && !is_key) translated.inputs.push_back(require(name, false));
    const std::optional<std::string> theirs_too = their_name(name, false);
    if (theirs_too && std::ranges::count(options.inputs, name)) translated.inputs.push_back(*theirs_too);
    if (theirs_too) translated.offered.push_back(*theirs_too);
  }
  // An output of the signature may still pair by its structure, among the other model's usual outputs.
  const auto pairs_later = [&](const std::string& name) {
    return ours_.file->format != other_.file->format && !their_name(name, true) &&
           std::ranges::count(ours_.file->signature_outputs, name, &NamedId::name);
  };
  if (std::ranges::any_of(options.outputs, pairs_later)) return translated;
  for (const std::string& name : options.outputs) translated.outputs.push_back(require(name, true));
  return translated;
}

// In a plain graph, what is an output of ours may have a reader in the other model.
void SharedInterface::add_inner_outputs(ModelOptions options) {
  for (const NamedOutlet& output : theirs.graph.outputs()) options.outputs.push_back(output.name);
  const std::vector<TensorId> ids = theirs.output_ids(), our_ids = ours_.output_ids();
  for (size_t i = 0; i < our_ids.size(); ++i) {
    const std::string& name = ours_.graph.outputs()[i].name;
    const std::optional<TensorId> id = other_.file->find_exactly(name) ? find_output(*other_.file, name) : std::nullopt;
    // An export leaves a key that names an input and an output to the input.
    if (id && !std::ranges::count(ids, *id) && (!theirs.is_fed(*id) || ours_.is_fed(our_ids[i])))
      options.outputs.push_back(name);
  }
  if (options.outputs.size() > ids.size()) theirs = Model(other_.file, options);
}

Ints SharedInterface::channel_order(const Fact& from, const Fact& to) const {
  // Within one format, no converter has moved the channels, so another shape is a fault.
  if (ours_.file->format == theirs.file->format || from.rank().value_or(0) < 3 || shapes_fit(from, to)) return {};
  for (const bool to_last : {true, false}) {
    Ints order = channel_move(size_t(*from.rank()), to_last);
    if (shapes_fit(with_axes(from, order), to)) return order;
  }
  return {};
}

void SharedInterface::pair_inputs() {
  Endpoints inputs{"input", input_endpoints(ours_), input_endpoints(theirs)};
  inputs.pair(ours_, theirs, other_, used_pairs_);
  if (inputs.pairs.size() < inputs.theirs.size()) inputs.refuse(ours_.file->path, other_.path);
  inputs.add_notes(notes);
  feeders.resize(inputs.theirs.size());
  input_orders_.resize(feeders.size());
  for (const auto& [a, b, reason] : inputs.pairs) {
    const Endpoint &ours = inputs.ours[a], &other = inputs.theirs[b];
    feeders[b] = a;
    input_orders_[b] = channel_order(ours.fact, other.fact);
    if (!input_orders_[b].empty())
      notes.push_back(fmt::format("the input '{}' of '{}' is fed with its channels moved", other.name, other_.path));
    // What the user says of an input replaces what either file declares.
    const bool is_described = !ours_.described_by[a].empty(), is_version = ours_.file->format == theirs.file->format;
    Fact fact = other.fact;
    const Fact given = with_axes(ours.fact, input_orders_[b]);
    if (!fact.type || (is_described && is_version && !ours.range && !other.range)) fact.type = given.type;
    if (is_described || !theirs.feeds[b].is_declared || (given.fixed_shape() && shapes_fit(given, fact)))
      fact.shape = given.shape;
    theirs.graph.mutable_fact(theirs.graph.inputs()[b].outlet) = fact;
  }
}

void SharedInterface::pair_outputs() {
  Endpoints outputs{"output", output_endpoints(ours_), output_endpoints(theirs)};
  outputs.pair(ours_, theirs, other_, used_pairs_);
  const std::vector<const Endpoint*> extra = outputs.unpaired(&EndpointPair::theirs);
  if (!extra.empty() && outputs.pairs.size() < outputs.ours.size()) outputs.refuse(ours_.file->path, other_.path);
  outputs.add_notes(notes);
  partners.resize(outputs.ours.size());
  for (const EndpointPair& pair : outputs.pairs) partners[pair.ours] = pair.theirs;
  if (has_chosen_outputs_) return;
  for (const Endpoint* output : extra) {
    failures.push_back(
        fmt::format("the model lacks the output '{}' of '{}'; to leave it out, choose the outputs with --output-node",
                    output->name, other_.path));
  }
}

Tensors SharedInterface::their_inputs(const Tensors& our_inputs) const {
  Tensors inputs;
  for (size_t i = 0; i < feeders.size(); ++i) {
    const NamedOutlet& input = theirs.graph.inputs()[i];
    const auto from = QuantisedRange::of(ours_, ours_.feeds[feeders[i]].id, ours_.graph.inputs()[feeders[i]].outlet);
    const auto to = QuantisedRange::of(theirs, theirs.feeds[i].id, input.outlet);
    const std::optional<Type> type = theirs.graph.fact(input.outlet).type;
    Tensor value = our_inputs[feeders[i]];
    if (!input_orders_[i].empty()) value = transposed(value, input_orders_[i]);
    if (from && from != to && (to || is_float(type.value_or(Type::F32)))) value = from->to_real(value);
    if (to && is_float(value.type())) value = to->from_real(value);
    inputs.push_back(convert_input(value, input.name, type));
  }
  return inputs;
}

Graph SharedInterface::adapted_graph() {
  Graph graph = theirs.graph;
  GraphBuilder builder(graph);
  std::vector<NamedOutlet> outputs = graph.outputs();
  const std::vector<TensorId> our_ids = ours_.output_ids(), their_ids = theirs.output_ids();
  for (size_t i = 0; i < partners.size(); ++i) {
    if (!partners[i]) continue;
    const Outlet ours = ours_.graph.outputs()[i].outlet;
    auto& [name, outlet] = outputs[*partners[i]];
    const auto range = QuantisedRange::of(theirs, their_ids[*partners[i]], outlet);
    if (range && range != QuantisedRange::of(ours_, our_ids[i], ours)) outlet = range->add_dequantize(graph, outlet);
    if (const Ints order = channel_order(graph.fact(outlet), ours_.graph.fact(ours)); !order.empty()) {
      outlet = ops::transpose(builder, outlet, order);
      notes.push_back(fmt::format("the output '{}' of '{}' is compared with its channels moved", name, other_.path));
    }
  }
  graph.set_outputs(std::move(outputs));
  return graph;
}

}  // namespace tract
