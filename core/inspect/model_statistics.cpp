#include "core/inspect/model_statistics.h"

#include <set>

#include "core/base/text.h"

namespace tract {
namespace {

bool is_weight(const Tensor& value) {
  return value.size() > 0 && (is_float(value.type()) || (is_real(value.type()) && value.size() > kMaxSymbolicElements));
}

}  // namespace

std::string TensorStatistics::f16_warning() const {
  const Distribution& d = distribution;
  if (!fact.type || !is_float(*fact.type)) return {};
  if (d.f16_overflows > 0) {
    return fmt::format("'{}' would overflow f16, which ends at 65504: it reaches {:.4g}, and is too large in {} of {}",
                       name, -d.min > d.max ? d.min : d.max, d.f16_overflows, counted(d.elements, "element"));
  }
  // Any large tensor has a few elements next to zero. An epsilon that vanishes is what does harm.
  if (d.f16_underflows == 0 || d.f16_underflows < d.elements - d.zeros) return {};
  return fmt::format("'{}' would become zero in f16, which starts at 6e-08: it reaches only {:.4g}", name,
                     -d.min > d.max ? d.min : d.max);
}

ModelStatistics::ModelStatistics(const Listing& listing) {
  std::set<const std::byte*> seen;
  const auto add = [&](const std::string& name, const Listing::Row& reader, const Tensor& value) {
    if (is_weight(value) && seen.insert(value.unaligned_data()).second)
      weights.push_back({name, reader.name, Fact::like(value), Distribution::of(value)});
  };
  for_each_row(listing, [&](const Listing& owner, const Listing::Row& row) {
    if (row.role == Listing::Role::Input || (row.role == Listing::Role::Constant && !row.is_output)) return;
    for (const Listing::Edge& edge : row.inputs) {
      const bool is_computed = edge.row != Listing::kNoRow && owner.rows[edge.row].varies;
      if (!is_computed) add(edge.name, row, owner.fact(edge.outlet).value);
    }
    // A layer may hold its weights itself.
    for (const NodeId id : row.nodes) {
      for (const Tensor& value : owner.graph->node(id).op->parameters()) add(row.name, row, value);
    }
  });
}

std::vector<std::string> ModelStatistics::f16_warnings() const {
  std::vector<std::string> warnings;
  for (const std::vector<TensorStatistics>* tensors : {&weights, &activations}) {
    for (const TensorStatistics& tensor : *tensors) {
      if (std::string warning = tensor.f16_warning(); !warning.empty()) warnings.push_back(std::move(warning));
    }
  }
  return warnings;
}

}  // namespace tract
