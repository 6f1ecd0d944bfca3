#include "core/check/conversion/conversion.h"

#include <algorithm>

#include "core/check/conversion/cause.h"
#include "core/graph/leaves.h"
#include "core/ops/array/view.h"

namespace tract {
namespace {

// The narrower model is driven, since its layers add the errors. Otherwise the one that has fused more is, since more
// of its values have a partner.
bool is_better_driven(const TracedModel& a, const RunOptions& a_run, const TracedModel& b, const RunOptions& b_run) {
  return std::pair(narrowness_of(a.model, a_run), b.size()) >= std::pair(narrowness_of(b.model, b_run), a.size());
}

bool is_input(const TracedModel& model, uint32_t value) {
  return model.model.graph.node(model[value].outlet).as<Source>();
}

std::string op_of(const TracedModel& model, uint32_t value) {
  return std::string(model.model.file->nodes()[model[value].id.node].op);
}

// An Identity that alone reads a value. It may be what is left of a step that was lost.
std::optional<TensorId> identity_after(const TracedModel& traced, uint32_t value) {
  const Graph& graph = traced.model.graph;
  const std::vector<NodeId>& readers = graph.output(traced[value].outlet).readers;
  if (readers.size() != 1 || !graph.node(readers[0]).as<ops::Identity>()) return std::nullopt;
  const std::vector<std::string>& labels = graph.output({readers[0]}).labels;
  return labels.empty() ? std::nullopt : traced.model.file->nodes().find(labels[0]);
}

// Whether its error is more than narrow numbers alone would add.
bool stands_out(const LayerError& layer, const std::vector<LayerError>& all, Narrowness narrowness) {
  std::vector<double> errors;
  for (const LayerError& other : all) {
    if (other.similarity.relative_error() > 1e-5) errors.push_back(other.similarity.relative_error());
  }
  const double most_from_rounding = narrowness == Narrowness::Half ? 5e-3 : 0.25;
  return layer.similarity.relative_error() > std::min(most_from_rounding, 4 * median_of(errors));
}

}  // namespace

Conversion::Conversion(const Model& ours, const RunOptions& our_run, const SharedInterface& shared,
                       const RunOptions& their_run, bool is_cumulative)
    : shared_(shared),
      ours_(ours, our_run),
      theirs_(shared.theirs, their_run),
      narrowness_(std::max(narrowness_of(ours, our_run), narrowness_of(shared.theirs, their_run))),
      is_cumulative_(is_cumulative),
      drives_ours_(is_better_driven(ours_, our_run, theirs_, their_run)),
      pairing_(recorded(), driven(), narrowness_) {
  const auto fix = [&](const NamedOutlet& our_end, const NamedOutlet& their_end) {
    const std::optional<uint32_t> a = ours_.value_at(our_end.outlet), b = theirs_.value_at(their_end.outlet);
    if (a && b) pairing_.fix(drives_ours_ ? *a : *b, drives_ours_ ? *b : *a);
  };
  const Graph& other = shared.theirs.graph;
  for (size_t i = 0; i < shared.feeders.size(); ++i) fix(ours.graph.inputs()[shared.feeders[i]], other.inputs()[i]);
  for (size_t i = 0; i < shared.partners.size(); ++i) {
    if (const std::optional<size_t> partner = shared.partners[i])
      fix(ours.graph.outputs()[i], other.outputs()[*partner]);
  }
}

void Conversion::examine(const Tensors& our_inputs, bool locates, const Tolerance& tolerance, Verdict& verdict,
                         Findings& findings) {
  our_inputs_ = our_inputs;
  their_inputs_ = shared_.their_inputs(our_inputs);
  pairing_.match(drives_ours_ ? their_inputs_ : our_inputs_, drives_ours_ ? our_inputs_ : their_inputs_);
  const bool is_lossy = narrowness_ != Narrowness::None;
  if (locates || is_lossy) pairing_.trace_faults();
  findings.paired = {share_of(ours_), share_of(theirs_)};

  // An input is no layer, unless it turned out to be the partner of one.
  const auto is_layer = [&](uint32_t value) {
    return !is_input(driven(), value) || !is_input(recorded(), value_in(recorded(), value));
  };
  const Tolerance strict{tolerance.atol, tolerance.rtol};
  std::map<uint32_t, Check> checks;
  if (locates || is_lossy || findings.layers.keeps_distributions || is_cumulative_) {
    watch_pairs(!is_cumulative_, [&](uint32_t value, const BothSides& sides) {
      if (is_layer(value) || driven()[value].range) add_errors(value, sides, findings.layers);
      if (is_layer(value) && locates && !is_lossy) checks.emplace(value, check_of(value, sides, strict));
    });
  } else {
    for (const auto& [value, pair] : pairing_.pairs()) {
      if (is_layer(value)) findings.layers.add(layer_of(value, findings.layers), pair.similarity, {}, {});
    }
  }
  if (!locates) return;
  const std::optional<uint32_t> place = is_lossy ? worst_layer(findings.layers) : first_to_part(checks);
  if (place) verdict.divergence = describe(*place, strict, findings);
  for (auto& [value, check] : checks) verdict.nodes.push_back(std::move(check));
}

uint32_t Conversion::value_in(const TracedModel& model, uint32_t value) const {
  return (&model == &ours_) == drives_ours_ ? value : pairing_.pairs().at(value).partner;
}

Conversion::BothSides Conversion::seen_from(const TracedModel& model, uint32_t value, const BothSides& driven) const {
  if ((&model == &ours_) == drives_ours_) return driven;
  const ValuePair& pair = pairing_.pairs().at(value);
  if (!pair.layout) return {driven.other, driven.own};
  const Layout back = pair.layout->inverse();
  const Shape& shape = pairing_.recording().summary(pair.partner).shape;
  return {back.apply(driven.other, shape), back.apply(driven.own, shape)};
}

// A quantised layer can only be fed rounded numbers. The error of that is the layer's before it, so the reference is
// run on the same rounded numbers.
std::optional<Recording> Conversion::record_on_rounded_inputs() {
  std::map<uint32_t, QuantisedRange> ranges;
  for (const auto& [value, pair] : pairing_.pairs()) {
    const std::optional<QuantisedRange>& range = driven()[value].range;
    if (range && !pair.is_guess && range != recorded()[pair.partner].range) ranges.emplace(pair.partner, *range);
  }
  if (ranges.empty()) return std::nullopt;
  const std::set<uint32_t> partners = pairing_.partners();
  Recording results(recorded().size());
  recorded().run(drives_ours_ ? their_inputs_ : our_inputs_, [&](uint32_t value, const Tensor& reals) {
    if (partners.contains(value)) results.add(value, reals);
    const auto range = ranges.find(value);
    if (range == ranges.end()) return Tensor();
    const Tensor usual = pairing_.recording()[value];
    return usual.shape() == reals.shape() ? range->second.rounded(usual) : Tensor();
  });
  return results;
}

void Conversion::watch_pairs(bool replaces, PairWatcher watch) {
  const std::optional<Recording> rounded = replaces ? record_on_rounded_inputs() : std::nullopt;
  pairing_.visit_pairs([&](uint32_t value, const Tensor& reals) {
    const uint32_t partner = value_in(recorded(), value);
    const Tensor stored = rounded ? (*rounded)[partner] : pairing_.recording()[partner];
    const Tensor want = pairing_.arranged(value, stored);
    watch(value, {reals, want ? want : stored});
    if (!replaces) return Tensor();
    return rounded && driven()[value].range ? pairing_.arranged(value, pairing_.recording()[partner]) : want;
  });
}

size_t Conversion::layer_of(uint32_t value, LayerErrors& layers) {
  const uint32_t ours = value_in(ours_, value), theirs = value_in(theirs_, value);
  return layers.find(
      {ours_[ours].name, op_of(ours_, ours), ours_[ours].id, theirs_[theirs].name, op_of(theirs_, theirs)});
}

void Conversion::add_errors(uint32_t value, const BothSides& sides, LayerErrors& layers) {
  const size_t layer = layer_of(value, layers);
  const Similarity similarity = sides.own.size() == sides.other.size() ? Similarity::of(sides.own, sides.other)
                                                                       : Similarity{.error_squares = INFINITY};
  layers.add(layer, similarity, drives_ours_ ? sides.own : sides.other, drives_ours_ ? sides.other : sides.own);
  const std::optional<QuantisedRange>& range = driven()[value].range;
  if (!range) return;
  std::vector<size_t> inputs;
  for (const uint32_t start : pairing_.driven_stretch(value).starts) inputs.push_back(layer_of(start, layers));
  layers.set_inputs(layer, std::move(inputs));
  std::optional<RangeUse>& use = layers[layer].range;
  if (!use) use = RangeUse{*range};
  use->add(pairing_.recording()[value_in(recorded(), value)]);
}

Check Conversion::check_of(uint32_t value, const BothSides& driven, const Tolerance& tolerance) const {
  const uint32_t ours = value_in(ours_, value);
  const auto [got, want] = seen_from(ours_, value, driven);
  return {Comparison(got, want, tolerance), ours_[ours].name, ours_[ours].id,
          Fact(ours_[ours].type, to_dims(got.shape())), op_of(ours_, ours)};
}

// Where terms cancel, rounding alone takes a tensor past the tolerance, but not near to the error of a fault.
std::optional<uint32_t> Conversion::first_to_part(const std::map<uint32_t, Check>& checks) const {
  constexpr double kShareOfWorst = 0.03, kRounding = 5e-6;
  if (checks.empty()) return std::nullopt;
  const auto error_of = [&](const auto& entry) { return pairing_.pairs().at(entry.first).error(); };
  const auto worst = std::ranges::max_element(checks, {}, error_of);
  for (const auto& entry : checks) {
    if (!entry.second.holds() && error_of(entry) >= kShareOfWorst * error_of(*worst)) return entry.first;
  }
  return error_of(*worst) > kRounding ? std::optional(worst->first) : std::nullopt;
}

std::optional<uint32_t> Conversion::worst_layer(LayerErrors& layers) {
  std::map<size_t, uint32_t> values;
  for (const auto& [value, pair] : pairing_.pairs()) {
    if (!pair.layout) return value;  // all after a tensor of another shape is in doubt
    if (pair.error() > 0) values.emplace(layer_of(value, layers), value);
  }
  for (const size_t layer : layers.ranking()) {
    if (values.contains(layer)) return values[layer];
  }
  return std::nullopt;
}

Divergence Conversion::describe(uint32_t value, const Tolerance& tolerance, Findings& findings) {
  BothSides sides;
  watch_pairs(true, [&](uint32_t seen, const BothSides& both) {
    if (seen == value) sides = {both.own.owned(), both.other.owned()};
  });
  Piece our_piece = piece_of(ours_, value, sides), their_piece = piece_of(theirs_, value, sides);
  const uint32_t theirs = value_in(theirs_, value);
  const Fact their_fact(theirs_[theirs].type, to_dims(seen_from(theirs_, value, sides).own.shape()));
  Divergence divergence{check_of(value, sides, tolerance)};
  divergence.is_by_rank = narrowness_ != Narrowness::None;
  divergence.nodes = our_piece.nodes;
  divergence.other = counterpart_of(*theirs_.model.file, theirs_[theirs].name, theirs_[theirs].id, their_fact);
  divergence.other->nodes = their_piece.nodes;

  std::optional<Cause>& cause = divergence.cause;
  const LayerError layer = findings.layers[layer_of(value, findings.layers)];
  if (narrowness_ != Narrowness::None && !stands_out(layer, findings.layers.ranked(), narrowness_)) {
    cause = Cause{Cause::Kind::Rounding, "rounding to narrow numbers, since no layer's error stands out"};
  } else {
    const auto [got, want] = seen_from(ours_, value, sides);
    cause = cause_in_range(layer);
    if (!cause) cause = cause_in_order(got, want);
    // An integer op has other steps than its float form.
    if (!cause && !layer.range) cause = cause_in_pieces(our_piece, their_piece, pairing_.pairs().at(value).error());
  }
  if (cause && cause->kind == Cause::Kind::MissingOp) point_at_identities(value, divergence);
  if (findings.needs_pieces()) {
    findings.pieces.push_back(std::move(our_piece));
    findings.other_pieces.push_back(std::move(their_piece));
  }
  return divergence;
}

void Conversion::point_at_identities(uint32_t value, Divergence& divergence) const {
  const auto point = [&](const TracedModel& model, std::string& name, std::string& op, std::vector<Origin>& nodes) {
    const std::optional<TensorId> id = identity_after(model, value_in(model, value));
    if (!id) return id;
    name = model.model.file->nodes().name_of(*id);
    op = model.model.file->nodes()[id->node].op;
    nodes.push_back({name, op});
    return id;
  };
  Check& check = divergence.check;
  Counterpart& other = *divergence.other;
  check.id = point(ours_, check.name, check.op, divergence.nodes).value_or(check.id);
  if (point(theirs_, other.name, other.op, other.nodes)) other.attributes.clear();
}

Piece Conversion::piece_of(const TracedModel& model, uint32_t value, const BothSides& driven) const {
  const bool is_driven = (&model == &ours_) == drives_ours_;
  const std::set<uint32_t> partners = pairing_.partners();
  const auto is_paired = [&](uint32_t other) {
    if (!is_driven) return partners.contains(other);
    const auto pair = pairing_.pairs().find(other);
    return pair != pairing_.pairs().end() && pair->second.layout;
  };
  const uint32_t last = value_in(model, value);
  std::vector<Piece::Start> starts;
  for (const uint32_t start : stretch_before(model, last, is_paired).starts) {
    if (!model[start].is_replaceable()) continue;
    const auto stored = [&, start] {
      const Tensor reals = pairing_.recording()[is_driven ? pairing_.pairs().at(start).partner : start];
      return model[start].stored(is_driven ? pairing_.arranged(start, reals) : reals);
    };
    starts.push_back({model[start].name, model[start].outlet, stored});
  }
  Piece piece(model.model, &model == &ours_ ? our_inputs_ : their_inputs_, starts,
              {model[last].name, model[last].outlet}, seen_from(model, value, driven).other);
  if (const std::optional<QuantisedRange>& range = model[last].range) piece.dequantise_output(*range);
  return piece;
}

// A node that multiplies is paired if its result is, or a later value with no other such node in between.
PairedShare::Side Conversion::share_of(const TracedModel& model) const {
  std::vector<bool> is_covered(model.size());
  for (const auto& [value, pair] : pairing_.pairs()) is_covered[value_in(model, value)] = true;
  PairedShare::Side share;
  std::set<std::string> all, paired;
  for (uint32_t value = model.size(); value-- > 0;) {
    if (is_input(model, value)) continue;
    ++share.tensors;
    share.paired_tensors += is_covered[value];
    const auto covers = [&](uint32_t child) { return is_covered[child] && model[child].products.empty(); };
    is_covered[value] = is_covered[value] || std::ranges::any_of(model[value].children, covers);
    for (const NodeId id : model[value].products) {
      const Node& node = model.model.graph.node(id);
      const std::string& name = node.origins.empty() ? node.name : node.origins[0]->name;
      all.insert(name);
      if (is_covered[value]) paired.insert(name);
    }
  }
  share.products = std::ssize(all);
  share.paired_products = std::ssize(paired);
  return share;
}

}  // namespace tract
