#pragma once

#include <map>
#include <set>

#include "tf/model_file.h"

// Follows variables and tables through identities, loops and function calls, in the file's own nodes.
namespace tract::tf {

/// Whether the op makes a variable or a table.
bool makes_resource(std::string_view op);

/// Where a variable's value lies in a checkpoint.
struct SavedAs {
  std::string key, slice;
  /// For a table, `key` is that of its keys, and this is that of its values.
  std::string table_values;
};

/// By the variable's node, as the restore ops among `nodes` of the main graph have it.
std::map<std::string, SavedAs> saved_variables(const ModelFile& file, const std::vector<bool>& nodes);

/// The resources that `nodes` of the main graph write to, by their own nodes.
std::set<std::string> assigned_resources(const ModelFile& file, const std::vector<bool>& nodes);

}  // namespace tract::tf
