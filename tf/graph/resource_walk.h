#pragma once

#include <map>
#include <set>

#include "tf/graph/graph_file.h"

// Follows variables and tables through identities, loops and function calls, in the file's own nodes.
namespace tract::tf {

/// Nodes with one `shared_name` make one variable or table, which goes by the name of the first of them.
class ResourceNames {
 public:
  explicit ResourceNames(const GraphFile& file);

  /// For a node that makes a resource, and is called `name`.
  std::string of(const pb::NodeDef& maker, std::string_view name) const;

 private:
  const GraphFile& file_;
  /// By what TensorFlow looks the resource up under.
  std::map<std::string, std::string_view> first_makers_;
};

/// Where a variable's value lies in a checkpoint.
struct SavedAs {
  std::string key, slice;
  /// For a table, `key` is that of its keys, and this is that of its values.
  std::string table_values;
};

/// By the variable's name, as the restore ops among `nodes` of the main graph have it.
std::map<std::string, SavedAs> saved_variables(const GraphFile& file, const std::vector<bool>& nodes);

struct UsedResources {
  std::set<std::string> all, assigned;
};

/// The names of the resources that `nodes` of the main graph and their bodies use.
UsedResources used_resources(const GraphFile& file, const std::vector<bool>& nodes);

}  // namespace tract::tf
