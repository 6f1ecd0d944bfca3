#include "core/model/node_names.h"

#include <algorithm>
#include <cctype>

#include "core/base/error.h"
#include "core/base/text.h"

namespace tract {
namespace {

std::string_view last_part(std::string_view name) { return name.substr(name.rfind('/') + 1); }

bool is_name_letter(char letter) {
  return std::isalnum(uint8_t(letter)) || letter == '_' || letter == '/' || letter == '.' || letter == '-';
}

}  // namespace

bool ends_with_parts(std::string_view name, std::string_view suffix) {
  return name.ends_with(suffix) && (name.size() == suffix.size() || name[name.size() - suffix.size() - 1] == '/');
}

std::string describe_ambiguity(std::string_view name, std::vector<std::string> candidates) {
  constexpr size_t kShown = 12;
  const std::string rest = candidates.size() > kShown ? fmt::format(" and {} more", candidates.size() - kShown) : "";
  candidates.resize(std::min(candidates.size(), kShown));
  return fmt::format("'{}' is ambiguous; write more of the name: '{}'{}", name, join(candidates, "', '"), rest);
}

std::string without_wrappers(std::string_view name, WrapperTest is_wrapper, bool keeps_innermost) {
  std::string kept;
  std::string_view innermost;
  size_t start = 0, place = 0;
  for (size_t slash = 0; is_wrapper && (slash = name.find('/', start)) != std::string_view::npos; start = slash + 1) {
    const std::string_view scope = name.substr(start, slash + 1 - start);
    if (is_wrapper(scope.substr(0, scope.size() - 1))) {
      innermost = scope;
      place = kept.size();
    } else {
      kept += scope;
    }
  }
  if (keeps_innermost) kept.insert(place, innermost);
  return kept.append(name.substr(start));
}

NodeFinder::NodeFinder(const FileGraph& nodes, WrapperTest is_wrapper, std::vector<bool> preferred)
    : nodes_(nodes), is_wrapper_(is_wrapper), is_preferred_(std::move(preferred)) {
  for (uint32_t node = 0, count = uint32_t(nodes.size_with_bodies()); node < count; ++node) {
    by_last_part_[last_part(nodes[node].name)].push_back(node);
    for (std::string& form : short_forms(nodes[node].name)) by_short_form_[std::move(form)].push_back(node);
  }
  for (auto& [form, found] : by_short_form_) {
    if (found.size() > 1)
      std::stable_partition(found.begin(), found.end(), [&](uint32_t node) { return is_preferred(node); });
  }
}

bool NodeFinder::is_only_match(const std::string& form, uint32_t node) const {
  const std::vector<uint32_t>& found = by_short_form_.at(form);
  return found[0] == node && (found.size() == 1 || is_preferred(node) != is_preferred(found[1]));
}

std::vector<std::string> NodeFinder::short_forms(std::string_view name) const {
  std::vector<std::string> forms;
  for (const bool keeps_innermost : {false, true}) {
    std::string form = without_wrappers(name, is_wrapper_, keeps_innermost);
    if (form.size() == name.size()) break;
    forms.push_back(std::move(form));
  }
  return forms;
}

bool NodeFinder::is_preferred(uint32_t node) const { return is_preferred_[nodes_.outermost_holder(node)]; }

std::vector<uint32_t> NodeFinder::matches(std::string_view name) const {
  const auto ends_in_name = [&](std::string_view other) {
    return ends_with_parts(other, name) || ends_with_parts(without_wrappers(other, is_wrapper_), name) ||
           ends_with_parts(without_wrappers(other, is_wrapper_, true), name);
  };
  std::vector<uint32_t> found;
  if (const auto whole = by_short_form_.find(std::string(name)); whole != by_short_form_.end()) {
    found = whole->second;
  } else if (const auto namesakes = by_last_part_.find(last_part(name)); namesakes != by_last_part_.end()) {
    std::ranges::copy_if(namesakes->second, std::back_inserter(found), [&](uint32_t node) {
      return ends_in_name(nodes_[node].name) || (nodes_[node].holder && ends_in_name(nodes_[node].listed_name));
    });
  }
  if (std::ranges::any_of(found, [&](uint32_t node) { return is_preferred(node); }))
    std::erase_if(found, [&](uint32_t node) { return !is_preferred(node); });
  return found;
}

std::string ShortNames::of(std::string_view name) const {
  std::string bare = without_wrappers(name, is_wrapper_);
  if (bare.size() == name.size()) return bare;
  // A tensor, or a node that is named after another, goes by the longest name of a node that it starts with.
  for (size_t end = name.size(); end != std::string_view::npos && end > 0; end = name.find_last_of("/:#", end - 1)) {
    const auto found = by_name_.find(name.substr(0, end));
    if (found == by_name_.end() || (end < name.size() && name[end] == '/' && is_wrapper_(last_part(found->first))))
      continue;
    return found->second + std::string(name.substr(end));
  }
  return bare;
}

std::string ShortNames::in_text(std::string_view text, FunctionRef<bool(std::string_view name)> is_kept) const {
  if (!is_wrapper_) return std::string(text);
  std::string shown;
  while (!text.empty()) {
    const bool is_word = is_name_letter(text[0]);
    const auto end = std::ranges::find_if(text, [&](char letter) { return is_name_letter(letter) != is_word; });
    std::string_view word = text.substr(0, end - text.begin());
    if (is_word && word.size() > 1 && word.ends_with('.')) word.remove_suffix(1);  // a sentence ends
    text.remove_prefix(word.size());
    shown += word[0] == '/' || word.find('/') == std::string_view::npos || is_kept(word) ? std::string(word) : of(word);
  }
  return shown;
}

}  // namespace tract
