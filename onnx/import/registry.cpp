#include "onnx/import/registry.h"

#include "onnx/ops/families.h"

namespace tract::onnx {

std::string qualified_name(std::string_view domain, std::string_view op) {
  return domain.empty() ? std::string(op) : fmt::format("{}.{}", domain, op);
}

Registry::Entry& Registry::Entry::changes_type() {
  typed_outputs = TypedOutputs::None;
  return *this;
}

Registry::Entry& Registry::Entry::keeps_type_in_all() {
  typed_outputs = TypedOutputs::All;
  return *this;
}

Registry::Entry& Registry::Entry::limited_to(std::string_view text) {
  limits = text;
  return *this;
}

const Registry& Registry::all() {
  static const Registry registry = [] {
    Registry filled;
    register_families(filled);
    return filled;
  }();
  return registry;
}

Registry::Entry& Registry::add(std::string_view domain, std::string_view op, Importer import) {
  return entries_[qualified_name(domain, op)] = {std::move(import)};
}

const Registry::Entry* Registry::find(std::string_view domain, std::string_view op) const {
  const auto found = entries_.find(qualified_name(domain, op));
  return found == entries_.end() ? nullptr : &found->second;
}

std::vector<SupportedOp> Registry::listed() const {
  std::vector<SupportedOp> ops;
  for (const auto& [name, entry] : entries_) ops.push_back({name, entry.limits});
  return ops;
}

}  // namespace tract::onnx
