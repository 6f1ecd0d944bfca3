#include "core/data/sources/columns.h"

#include <algorithm>
#include <cctype>

#include "core/base/parse.h"
#include "core/base/printable.h"
#include "core/base/text.h"

namespace tract {
namespace {

// Also without the spaces around it, and the "#" that NumPy writes before a header.
std::string lower_case_heading(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("# "), text.size()));
  std::string lower(text.substr(0, text.find_last_not_of(' ') + 1));
  for (char& letter : lower) letter = char(std::tolower(uint8_t(letter)));
  return lower;
}

std::string quoted_list(const std::vector<std::string>& names) {
  constexpr size_t kShown = 8, kShownBytes = 40;
  std::vector<std::string> shown;
  for (size_t i = 0; i < std::min(names.size(), kShown); ++i)
    shown.push_back("'" + names[i].substr(0, kShownBytes) + "'");
  return join(shown, ", ") + (names.size() > kShown ? fmt::format(" and {} more", names.size() - kShown) : "");
}

}  // namespace

ColumnNames::ColumnNames(const ModelFile& file, const ModelOptions& options, const DataSetOptions& data)
    : kept(data.kept_columns) {
  const auto add = [&](const std::string& name) {
    const std::optional<TensorId> id = file.find(name);
    if (!id) return;
    by_name_.emplace(name, NamedId{name, *id});
    std::optional<NamedId>& known = by_lower_case_.emplace(lower_case_heading(name), NamedId{name, *id}).first->second;
    if (known && known->id != *id) known.reset();
  };
  for (const NamedId& input : file.signature_inputs) add(input.name);
  for (const std::string& name : options.inputs) add(name);
  for (const InputSpec& spec : options.input_specs) add(spec.name);
  for (uint32_t node = 0; node < file.nodes().size(); ++node) {
    if (!file.nodes()[node].is_input()) continue;
    const std::string name(file.nodes()[node].name);
    for (const std::string& spelling : {name, name + ":0", file.short_name(name)}) add(spelling);
  }
  for (const auto& [input, headings] : data.columns) {
    const std::optional<TensorId> id = file.find(input);
    if (!id) throw UsageError("--columns: " + file.describe_unknown_name(input));
    chosen.emplace_back(NamedId{input, *id}, headings);
  }
}

const NamedId* ColumnNames::find(std::string_view name) const {
  if (const auto exact = by_name_.find(name); exact != by_name_.end()) return &exact->second;
  const auto loose = by_lower_case_.find(lower_case_heading(name));
  return loose != by_lower_case_.end() && loose->second ? &*loose->second : nullptr;
}

std::optional<ColumnNames::Match> ColumnNames::match(std::string_view heading) const {
  constexpr size_t kMaxDigits = 9;
  if (const NamedId* input = find(heading)) return Match{*input};
  if (heading.ends_with(']')) heading.remove_suffix(1);
  const size_t digits = heading.find_last_not_of("0123456789") + 1;
  if (digits == 0 || digits == heading.size() || heading.size() - digits > kMaxDigits) return std::nullopt;
  const bool has_mark = std::string_view("_[. ").find(heading[digits - 1]) != std::string_view::npos;
  const NamedId* input = find(heading.substr(0, digits - has_mark));
  return input ? std::optional(Match{*input, parse_integer(heading.substr(digits))}) : std::nullopt;
}

size_t ColumnNames::count_known(const std::vector<std::string>& headings) const {
  std::vector<std::string> named;
  for (const auto& [input, columns] : chosen) std::ranges::transform(columns, back_inserter(named), lower_case_heading);
  std::ranges::transform(kept, back_inserter(named), lower_case_heading);
  std::ranges::sort(named);
  return std::ranges::count_if(headings, [&](const std::string& heading) {
    return match(heading) || std::ranges::binary_search(named, lower_case_heading(heading));
  });
}

ColumnMap::ColumnMap(std::string path, std::vector<std::string> headings, const ColumnNames& names)
    : path_(std::move(path)), headings_(std::move(headings)) {
  for (const std::string& heading : names.kept) kept.push_back(position_of(heading));
  for (const auto& [input, chosen] : names.chosen) {
    if (by_input_.contains(input.id)) fail<UsageError>("--columns is given twice for '{}'", input.name);
    auto& [name, columns] = by_input_[input.id] = {input.name, {}};
    for (const std::string& heading : chosen) columns.push_back(position_of(heading));
  }
  constexpr int64_t kWhole = -1;
  std::map<TensorId, std::multimap<int64_t, size_t>> elements;
  for (size_t column = 0; column < headings_.size(); ++column) {
    const std::optional<ColumnNames::Match> match = names.match(headings_[column]);
    if (!match || (by_input_.contains(match->input.id) && !elements.contains(match->input.id))) continue;
    by_input_[match->input.id].first = match->input.name;
    elements[match->input.id].emplace(match->element.value_or(kWhole), column);
  }
  for (const auto& [id, numbered] : elements) {
    auto& [name, columns] = by_input_[id];
    const std::string hint = "choose its columns with --columns " + shell_word(name + "=A,B");
    // A column of the very name is the input, whatever stands beside it.
    const bool is_whole = numbered.contains(kWhole);
    int64_t expected = is_whole ? kWhole : std::min<int64_t>(numbered.begin()->first, 1);
    for (const auto& [element, column] : numbered) {
      if (is_whole && element != kWhole) break;
      if (element < expected) {
        fail_with_hint(fmt::format("'{}' has two columns for one value of '{}': '{}' and '{}'", path_, name,
                                   headings_[columns.back()], headings_[column]),
                       "rename one, or " + hint);
      }
      if (element > expected++)
        fail_with_hint(fmt::format("'{}' has '{}', but no column {}_{}", path_, headings_[column], name, expected - 1),
                       hint);
      columns.push_back(column);
    }
  }
}

size_t ColumnMap::position_of(const std::string& heading) const {
  const bool is_exact = std::ranges::count(headings_, heading) > 0;
  const auto is_it = [&](const std::string& other) {
    return is_exact ? other == heading : lower_case_heading(other) == lower_case_heading(heading);
  };
  const auto count = std::ranges::count_if(headings_, is_it);
  if (count == 0) fail_with_hint(fmt::format("'{}' has no column '{}'", path_, heading), suggest(heading, headings_));
  if (count > 1) fail_with_hint(fmt::format("'{}' has {} columns '{}'", path_, count, heading), "rename all but one");
  return std::ranges::find_if(headings_, is_it) - headings_.begin();
}

std::vector<std::string> ColumnMap::input_names() const {
  std::vector<std::string> names;
  for (const auto& [id, input] : by_input_) names.push_back(input.first);
  return names;
}

void ColumnMap::refuse_missing(const std::string& input, const Fact& fact) const {
  Error error(fmt::format("'{}' has no column for the input '{}' {}", path_, input, fact.to_string()));
  error.details.push_back("its header has " + quoted_list(headings_));
  error.hint = fmt::format("name the column {0}, or the columns {0}_0, {0}_1…; or choose them with --columns {1}",
                           input, shell_word(input + "=A,B"));
  throw error;
}

void ColumnMap::bind(const Model& model, const std::vector<bool>& is_open, bool may_lack_inputs,
                     bool has_decimal_comma) {
  std::optional<NamedOutlet> missing;
  for (size_t input = 0; input < model.feeds.size(); ++input) {
    if (!is_open[input]) continue;
    const NamedOutlet& named = model.graph.inputs()[input];
    const auto found = by_input_.find(model.feeds[input].id);
    if (found == by_input_.end()) {
      if (!missing && model.graph.uses(named.outlet) > 0) missing = named;
      continue;
    }
    const std::vector<size_t>& columns = found->second.second;
    std::vector<std::string> names;
    for (const size_t column : columns) names.push_back(headings_[column]);
    feeds.push_back({input, columns, {named.name, model.graph.fact(named.outlet), names, has_decimal_comma}});
    try {
      if (columns.size() > 1) feeds.back().parser.shape_for(std::ssize(columns));
    } catch (Error& error) {
      error.details.push_back(fmt::format("from the columns {} of '{}'", quoted_list(names), path_));
      throw;
    }
  }
  if (missing && (feeds.empty() || !may_lack_inputs)) refuse_missing(missing->name, model.graph.fact(missing->outlet));
  if (feeds.empty()) fail<UsageError>("'{}' would feed nothing, as every input has a value already", path_);
}

std::vector<std::string> ColumnMap::notes() const {
  std::vector<std::string> unused = headings_;
  for (const size_t column : kept) unused[column].clear();
  for (const Feed& feed : feeds) {
    for (const size_t column : feed.columns) unused[column].clear();
  }
  std::erase(unused, "");
  if (unused.empty()) return {};
  return {fmt::format("left out {} of '{}': {}", counted(std::ssize(unused), "column"), path_, quoted_list(unused))};
}

}  // namespace tract
