#pragma once

#include <set>

#include "core/check/narrow_types.h"

namespace tract {

/// An input or an output, as far as it can be known without its values.
struct Endpoint {
  std::string name;
  TensorId id;
  /// Without ":0": its name, its tensor's, and its keys in the signature.
  std::set<std::string> names;
  Fact fact;
  std::optional<QuantisedRange> range;
  /// For an output: the names of the nodes of its last layer.
  std::set<std::string> makers = {};
  /// For an input, the size of the first weights that it meets. For an output, its last op and the products before it.
  std::string structure = {};
};

std::vector<Endpoint> input_endpoints(const Model& model);
/// The model is analysed.
std::vector<Endpoint> output_endpoints(const Model& model);

/// All the names that a file has for a tensor.
std::set<std::string> names_of_tensor(const ModelFile& file, TensorId id);

/// Whether no known dim tells the shapes apart.
bool shapes_fit(const Fact& a, const Fact& b);

struct EndpointPair {
  size_t ours, theirs;
  /// Completes "paired by ...". Empty for a name.
  std::string reason = {};
};

/// Adds to `pairs` by names, then by shapes, then by structure. Two endpoints pair only if neither fits another as
/// well. Their order and their values never count.
void pair_endpoints(const std::vector<Endpoint>& ours, const std::vector<Endpoint>& theirs,
                    std::vector<EndpointPair>& pairs);

}  // namespace tract
