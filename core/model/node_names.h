#pragma once

#include <map>

#include "core/base/function_ref.h"
#include "core/model/file_graph.h"

// A wrapper scope is one that a format's exporter puts into names and that tells a reader nothing, such as
// TensorFlow's "StatefulPartitionedCall/".
namespace tract {

/// Is given one part of a name, without slashes. Null for a format that has no such scopes.
using WrapperTest = bool (*)(std::string_view scope);

/// Whether `suffix` is all of `name`, or all that follows one of its slashes.
bool ends_with_parts(std::string_view name, std::string_view suffix);

/// "'x' is ambiguous", with the first few of the names that it could stand for.
std::string describe_ambiguity(std::string_view name, std::vector<std::string> candidates);

/// Finds nodes by less than their whole names. The nodes must outlive it.
class NodeFinder {
 public:
  /// `preferred` marks the file's own nodes that hide others of the same short name.
  NodeFinder(const FileGraph& nodes, WrapperTest is_wrapper, std::vector<bool> preferred);

  /// The nodes that fit equally well. A name without its wrapper scopes fits better than a suffix.
  std::vector<uint32_t> matches(std::string_view name) const;
  /// Whether one of a node's short forms matches that node alone. It takes constant time.
  bool is_only_match(const std::string& form, uint32_t node) const;
  /// The forms of a name that `matches` takes as whole, shortest first. None if it has no wrapper scopes.
  std::vector<std::string> short_forms(std::string_view name) const;

 private:
  bool is_preferred(uint32_t node) const;

  const FileGraph& nodes_;
  WrapperTest is_wrapper_;
  std::vector<bool> is_preferred_;
  /// Each with the preferred nodes first.
  std::unordered_map<std::string, std::vector<uint32_t>> by_short_form_;
  std::unordered_map<std::string_view, std::vector<uint32_t>> by_last_part_;
};

/// How a file's names are shown in text. It needs the file no longer.
class ShortNames {
 public:
  /// Shortens nothing.
  ShortNames() = default;
  ShortNames(WrapperTest is_wrapper, std::map<std::string, std::string, std::less<>> by_name)
      : is_wrapper_(is_wrapper), by_name_(std::move(by_name)) {}

  /// For a node, a tensor, a scope, or a node that a rewrite named after one of the file's.
  std::string of(std::string_view name) const;
  /// Shortens each name in a message, except those that are to be kept.
  std::string in_text(std::string_view text, FunctionRef<bool(std::string_view name)> is_kept) const;

 private:
  WrapperTest is_wrapper_ = nullptr;
  /// For each node that lies in a wrapper scope.
  std::map<std::string, std::string, std::less<>> by_name_;
};

/// `name` without its wrapper scopes, or with only the innermost. Its last part always stays.
std::string without_wrappers(std::string_view name, WrapperTest is_wrapper, bool keeps_innermost = false);

}  // namespace tract
