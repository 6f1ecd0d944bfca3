#pragma once

#include <cstddef>
#include <string_view>

// What the headings of a label table say about their columns.
namespace tract {

/// How surely a heading means the classes' numbers, the surest first.
enum class NumberHeading {
  ClassIndex,    ///< "class_idx"
  ClassOrIndex,  ///< "label", "ClassId", "index"
  Id,
  Counter,  ///< "No."
  OtherId,  ///< "species_id", "code"
  Unknown,
};
NumberHeading number_heading(std::string_view heading);

/// The lower it is, the more surely the heading means the classes' names.
size_t name_heading_rank(std::string_view heading);

/// Whether it is a word that would head a column of names, such as "label", and is hardly a name itself.
bool is_name_heading(std::string_view text);
/// The same for a column of names or of numbers.
bool is_known_heading(std::string_view text);

}  // namespace tract
