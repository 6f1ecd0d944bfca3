#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tract::tf {

/// The entries of a LevelDB table, which is what a checkpoint's index is. One that is damaged is an Error.
std::map<std::string, std::string> read_sorted_table(std::string_view bytes);

}  // namespace tract::tf
