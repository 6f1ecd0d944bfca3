#include "core/model/model_file.h"

#include <algorithm>
#include <functional>
#include <mutex>

#include "core/base/parse.h"
#include "core/base/text.h"
#include "core/model/tensor_metadata.h"

namespace tract {

struct ModelFile::Names {
  std::once_flag has_finder, has_short_names;
  std::optional<NodeFinder> finder;
  std::shared_ptr<const ShortNames> short_names;
};

ModelFile::ModelFile() : names_(std::make_shared<Names>()) {}
ModelFile::~ModelFile() = default;

std::vector<ShownAttribute> ModelFile::attributes(const FileNode& /*node*/) const { return {}; }

TensorMetadata ModelFile::metadata(TensorId /*tensor*/) const { return {}; }

std::vector<uint32_t> ModelFile::default_output_nodes() const {
  std::vector<uint32_t> unread;
  for (uint32_t id = 0; id < nodes().size(); ++id) {
    if (nodes()[id].ports_read == 0 && !nodes()[id].is_input()) unread.push_back(id);
  }
  return unread;
}

FileAdvice ModelFile::advise(const ImportedGraph& /*imported*/, bool /*has_default_outputs*/) const { return {}; }

std::optional<TensorId> ModelFile::find_exactly(std::string_view name) const {
  for (const auto* entries : {&signature_inputs, &signature_outputs}) {
    for (const NamedId& entry : *entries) {
      if (entry.name == name) return entry.id;
    }
  }
  return nodes().find_anywhere(name);
}

const NodeFinder& ModelFile::finder() const {
  std::call_once(names_->has_finder, [&] {
    std::vector<Fetch> outputs;
    for (const auto& [name, id] : signature_outputs) outputs.push_back({name, id});
    names_->finder.emplace(nodes(), wrapper_test(), needed_nodes(nodes(), {}, outputs));
  });
  return *names_->finder;
}

std::optional<TensorId> ModelFile::find(std::string_view name) const {
  if (const std::optional<TensorId> id = find_exactly(name)) return id;
  const TensorName parts(name);
  const std::vector<uint32_t> found = finder().matches(parts.node);
  return found.size() == 1 ? std::optional(TensorId{found[0], parts.port, parts.iteration}) : std::nullopt;
}

std::shared_ptr<const ShortNames> ModelFile::short_names() const {
  std::call_once(names_->has_short_names, [&] {
    const WrapperTest is_wrapper = wrapper_test();
    const auto is_wrapped = [&](uint32_t node) {
      return without_wrappers(nodes()[node].name, is_wrapper).size() < nodes()[node].name.size();
    };
    uint32_t first = 0;
    while (is_wrapper && first < nodes().size() && !is_wrapped(first)) ++first;
    if (!is_wrapper || first == nodes().size()) {
      names_->short_names = std::make_shared<const ShortNames>();
      return;
    }
    std::map<std::string, std::string, std::less<>> by_name;
    for (uint32_t node = first, count = uint32_t(nodes().size_with_bodies()); node < count; ++node) {
      const std::string_view name = nodes()[node].name;
      const std::vector<std::string> forms = finder().short_forms(name);
      const auto form = std::ranges::find_if(
          forms, [&](const std::string& text) { return !find_exactly(text) && finder().is_only_match(text, node); });
      if (!forms.empty()) by_name.emplace(name, form == forms.end() ? name : *form);
      if (forms.size() > 1 && form == forms.begin() + 1) by_name.emplace(*form, *form);  // it is short already
    }
    names_->short_names = std::make_shared<const ShortNames>(is_wrapper, std::move(by_name));
  });
  return names_->short_names;
}

std::string ModelFile::describe_unknown_name(std::string_view name) const {
  if (const std::vector<uint32_t> found = finder().matches(TensorName(name).node); found.size() > 1) {
    std::vector<std::string> candidates;
    for (const uint32_t node : found) candidates.emplace_back(nodes()[node].name);
    return describe_ambiguity(name, std::move(candidates));
  }
  std::vector<std::string> names = nodes().names(), components;
  for (const auto* entries : {&signature_inputs, &signature_outputs}) {
    for (const NamedId& entry : *entries) {
      names.push_back(entry.name);
      if (entry.name.starts_with(std::string(name) + "/")) components.push_back("'" + entry.name + "'");
    }
  }
  if (!components.empty())
    return fmt::format("'{}' is not one tensor; name its parts: {}", name, join(components, ", "));
  // A user who leaves the wrapper scopes out is nearest to names that leave them out too.
  if (without_wrappers(name, wrapper_test()) == name) {
    for (std::string& other : names) other = short_name(other);
    std::erase_if(names, [&](const std::string& other) { return without_wrappers(other, wrapper_test()) != other; });
  }
  // Scopes in the middle of a long name are easily missed.
  const std::vector<std::string> parts = split(TensorName(name).node, '/');
  const auto has_parts = [&](const std::string& other) {
    size_t found = 0;
    for (const std::string& part : split(other, '/')) found += found < parts.size() && part == parts[found];
    return parts.size() > 1 && found == parts.size() && ends_with_parts(other, parts.back());
  };
  if (std::ranges::any_of(names, has_parts)) std::erase_if(names, std::not_fn(has_parts));
  return fmt::format("'{}' is not a tensor of the model; {}", name, suggest(name, names));
}

std::string ModelFile::describe_signatures() const {
  if (signatures.empty() && !functions.empty()) return describe_functions(functions);
  std::vector<std::string> names;
  for (const Signature& other : signatures) names.push_back("'" + other.name + "'");
  return names.empty() ? "it has no signatures" : "choose one with --signature: " + join(names, ", ");
}

std::string describe_functions(const std::vector<std::string>& names) {
  constexpr size_t kMaxShown = 12;
  std::vector<std::string> shown;
  for (size_t i = 0; i < std::min(names.size(), kMaxShown); ++i) shown.push_back("'" + names[i] + "'");
  if (names.size() > kMaxShown) shown.push_back(fmt::format("and {} more", names.size() - kMaxShown));
  return names.empty() ? "it has no traced functions" : "choose one with --function: " + join(shown, ", ");
}

}  // namespace tract
