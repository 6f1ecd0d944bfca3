#include "core/model/model_file.h"

#include "core/base/text.h"

namespace tract {

ModelFile::~ModelFile() = default;

std::vector<ShownAttribute> ModelFile::attributes(const FileNode& /*node*/) const { return {}; }

std::vector<uint32_t> ModelFile::default_output_nodes() const {
  std::vector<uint32_t> unread;
  for (uint32_t id = 0; id < nodes().size(); ++id) {
    if (nodes()[id].ports_read == 0 && !nodes()[id].is_input()) unread.push_back(id);
  }
  return unread;
}

FileAdvice ModelFile::advise(const ImportedGraph& /*imported*/, bool /*has_default_outputs*/) const { return {}; }

std::optional<TensorId> ModelFile::find(std::string_view name) const {
  for (const auto* entries : {&signature_inputs, &signature_outputs}) {
    for (const NamedId& entry : *entries) {
      if (entry.name == name) return entry.id;
    }
  }
  return nodes().find(name);
}

std::string ModelFile::describe_unknown_name(std::string_view name) const {
  std::vector<std::string> names = nodes().names(), components;
  for (const auto* entries : {&signature_inputs, &signature_outputs}) {
    for (const NamedId& entry : *entries) {
      names.push_back(entry.name);
      if (entry.name.starts_with(std::string(name) + "/")) components.push_back("'" + entry.name + "'");
    }
  }
  if (!components.empty())
    return fmt::format("'{}' is not one tensor; name its parts: {}", name, join(components, ", "));
  return fmt::format("'{}' is not a tensor of the model; {}", name, suggest(name, names));
}

std::string ModelFile::describe_signatures() const {
  std::vector<std::string> names;
  for (const Signature& other : signatures) names.push_back("'" + other.name + "'");
  return names.empty() ? "it has no signatures" : "choose one with --signature: " + join(names, ", ");
}

}  // namespace tract
