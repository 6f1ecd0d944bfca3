#include "core/check/conversion/endpoints.h"

#include <algorithm>
#include <deque>

#include "core/base/parse.h"
#include "core/check/conversion/traced_model.h"
#include "core/graph/analysis.h"

namespace tract {
namespace {

// Following each endpoint through the graph takes time, and structure hardly tells hundreds apart.
constexpr size_t kMaxTraced = 64;

std::string without_first_port(std::string name) {
  if (name.ends_with(":0")) name.resize(name.size() - 2);
  return name;
}

Endpoint endpoint_of(const Model& model, const NamedOutlet& named, TensorId id) {
  Endpoint endpoint{named.name, id, {}, model.graph.fact(named.outlet), QuantisedRange::of(model, id, named.outlet)};
  for (const std::string& name : names_of_tensor(*model.file, id)) endpoint.names.insert(without_first_port(name));
  endpoint.names.insert(without_first_port(named.name));
  return endpoint;
}

void describe_structure(const Model& model, Outlet outlet, Endpoint& endpoint) {
  const Graph& graph = model.graph;
  while (only_moves(graph.node(outlet))) outlet = graph.node(outlet).inputs[0];
  std::set<NodeId> seen = {outlet.node};
  int products = 0;
  // Each node comes with whether a product lies between it and the output.
  for (std::vector<std::pair<NodeId, bool>> pending = {{outlet.node, false}}; !pending.empty();) {
    const auto [id, is_far] = pending.back();
    pending.pop_back();
    const Node& node = graph.node(id);
    const bool is_product = multiplies(graph, id);
    products += is_product;
    if (!is_far && !node.inputs.empty() && !node.origins.empty()) {
      for (const std::string& part : split(node.origins[0]->name, ';'))
        endpoint.makers.insert(model.file->short_name(without_first_port(part)));
    }
    for (const Outlet input : node.inputs) {
      if (!graph.fact(input).value && seen.insert(input.node).second)
        pending.emplace_back(input.node, is_far || is_product);
    }
  }
  endpoint.structure = fmt::format("{} after {}", graph.node(outlet).op->name(), products);
}

// Token ids and segment ids have one shape, but index tables of different sizes.
std::string first_weights_after(const Graph& graph, Outlet input) {
  std::set<NodeId> seen;
  for (std::deque<NodeId> pending = {input.node}; !pending.empty(); pending.pop_front()) {
    const Node& node = graph.node(pending.front());
    for (const Outlet operand : node.inputs) {
      const Tensor& value = graph.fact(operand).value;
      const auto long_axes = std::ranges::count_if(value.shape(), [](int64_t dim) { return dim > 1; });
      if (long_axes > 1 && (is_float(value.type()) || size_of(value.type()) == 1)) return std::to_string(value.size());
    }
    for (const Output& output : node.outputs) {
      if (output.fact.value || output.fact.elements) continue;  // a shape
      std::ranges::copy_if(output.readers, std::back_inserter(pending),
                           [&](NodeId id) { return seen.insert(id).second; });
    }
  }
  return {};
}

bool share_any(const std::set<std::string>& a, const std::set<std::string>& b) {
  return std::ranges::any_of(a, [&](const std::string& name) { return b.contains(name); });
}

// As "serving_default_image" does "image".
bool ends_with_word(const std::string& name, const std::string& word) {
  return name.size() > word.size() && name.ends_with(word) &&
         word.find_first_not_of("0123456789") != std::string::npos &&
         std::string_view("_/").find(name[name.size() - word.size() - 1]) != std::string_view::npos;
}

bool have_same_key(const Endpoint& a, const Endpoint& b) {
  return without_first_port(a.name) == without_first_port(b.name);
}

bool share_name(const Endpoint& a, const Endpoint& b) { return share_any(a.names, b.names); }

bool share_end_of_name(const Endpoint& a, const Endpoint& b) {
  const std::string ours = without_first_port(a.name), theirs = without_first_port(b.name);
  return ends_with_word(ours, theirs) || ends_with_word(theirs, ours);
}

bool have_same_kind(const Endpoint& a, const Endpoint& b) {
  if (!a.fact.type || !b.fact.type) return true;
  const auto is_real_valued = [](const Endpoint& endpoint) { return endpoint.range || is_float(*endpoint.fact.type); };
  return is_real_valued(a) == is_real_valued(b) && is_plain(*a.fact.type) == is_plain(*b.fact.type);
}

bool have_same_shape(const Endpoint& a, const Endpoint& b) {
  return have_same_kind(a, b) && shapes_fit(a.fact, b.fact);
}

bool have_same_dims(const Endpoint& a, const Endpoint& b) {
  const auto long_dims = [](const Fact& fact) {
    std::multiset<int64_t> dims;
    for (const Dim& dim : fact.shape.value_or(Dims{})) {
      if (dim.integer() > 1) dims.insert(*dim.integer());
    }
    return dims;
  };
  return have_same_shape(a, b) || (have_same_kind(a, b) && long_dims(a.fact) == long_dims(b.fact));
}

bool share_maker(const Endpoint& a, const Endpoint& b) { return have_same_dims(a, b) && share_any(a.makers, b.makers); }

bool have_same_structure(const Endpoint& a, const Endpoint& b) {
  return have_same_dims(a, b) && !a.structure.empty() && a.structure == b.structure;
}

struct Criterion {
  bool (*fits)(const Endpoint&, const Endpoint&);
  const char* reason;
};

constexpr std::array<Criterion, 8> kCriteria = {{
    {have_same_key, ""},
    {share_name, ""},
    {share_end_of_name, "the ends of their names"},
    {have_same_dims, "their shapes"},
    {have_same_shape, "their shapes"},
    {share_maker, "the names of the nodes that compute them"},
    {have_same_structure, "the ops next to them"},
    {[](const Endpoint&, const Endpoint&) { return true; }, "elimination"},
}};

}  // namespace

std::set<std::string> names_of_tensor(const ModelFile& file, TensorId id) {
  std::set<std::string> names = {file.nodes().name_of(id)};
  for (const std::vector<NamedId>* keys : {&file.signature_inputs, &file.signature_outputs}) {
    for (const NamedId& key : *keys) {
      if (key.id == id) names.insert(key.name);
    }
  }
  return names;
}

std::vector<Endpoint> input_endpoints(const Model& model) {
  std::vector<Endpoint> endpoints;
  for (size_t i = 0; i < model.feeds.size(); ++i)
    endpoints.push_back(endpoint_of(model, model.graph.inputs()[i], model.feeds[i].id));
  if (endpoints.size() < 2 || endpoints.size() > kMaxTraced) return endpoints;
  Graph solved = model.graph;
  AnalysisLog tolerated;
  analyse(solved, &tolerated);
  for (size_t i = 0; i < endpoints.size(); ++i)
    endpoints[i].structure = first_weights_after(solved, solved.inputs()[i].outlet);
  return endpoints;
}

std::vector<Endpoint> output_endpoints(const Model& model) {
  const std::vector<TensorId> ids = model.output_ids();
  std::vector<Endpoint> endpoints;
  for (size_t i = 0; i < ids.size(); ++i) {
    const NamedOutlet& output = model.graph.outputs()[i];
    Endpoint& endpoint = endpoints.emplace_back(endpoint_of(model, output, ids[i]));
    if (ids.size() > 1 && ids.size() <= kMaxTraced) describe_structure(model, output.outlet, endpoint);
  }
  return endpoints;
}

bool shapes_fit(const Fact& a, const Fact& b) {
  return !a.shape || !b.shape || std::ranges::equal(*a.shape, *b.shape, [](const Dim& x, const Dim& y) {
    return !x.integer() || !y.integer() || x == y;
  });
}

void pair_endpoints(const std::vector<Endpoint>& ours, const std::vector<Endpoint>& theirs,
                    std::vector<EndpointPair>& pairs) {
  std::vector<bool> is_ours_paired(ours.size()), is_theirs_paired(theirs.size());
  for (const EndpointPair& pair : pairs) is_ours_paired[pair.ours] = is_theirs_paired[pair.theirs] = true;
  for (const auto& [fits, reason] : kCriteria) {
    std::vector<EndpointPair> fitting;
    std::vector<int> our_fits(ours.size()), their_fits(theirs.size());
    for (size_t a = 0; a < ours.size(); ++a) {
      for (size_t b = 0; !is_ours_paired[a] && b < theirs.size(); ++b) {
        if (is_theirs_paired[b] || !fits(ours[a], theirs[b])) continue;
        ++their_fits[b];
        if (++our_fits[a] == 1) fitting.push_back({a, b, reason});
      }
    }
    for (const EndpointPair& pair : fitting) {
      if (our_fits[pair.ours] > 1 || their_fits[pair.theirs] > 1) continue;
      is_ours_paired[pair.ours] = is_theirs_paired[pair.theirs] = true;
      pairs.push_back(pair);
    }
  }
}

}  // namespace tract
