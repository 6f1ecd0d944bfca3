#pragma once

#include "core/facts/fact.h"

namespace tract {

/// `value` with a batch axis of 1 in front, if that is what it lacks to have the input's rank.
Tensor with_batch_axis(Tensor value, const Fact& input);

/// Makes one sample's value for an input out of text. Text that does not fit is an Error.
class ValueParser {
 public:
  /// `columns` are the names of the cells, for messages.
  ValueParser(std::string input, Fact fact, std::vector<std::string> columns = {}, bool has_decimal_comma = false);

  /// A cell for each element. For an input of several numbers, a single cell may list them: "[1, 2]" or "1 2".
  Tensor parse_cells(std::span<const std::string_view> cells) const;
  /// The elements of nested lists of that shape. A flat list may fill any shape.
  Tensor parse_list(std::span<const std::string_view> words, const Shape& nesting) const;

  /// The shape that so many values fill.
  Shape shape_for(int64_t count) const;
  /// Whether each of its columns holds one number, not text or a list.
  bool reads_single_numbers() const { return fact_.type != Type::String && (columns_.size() > 1 || !takes_several()); }

 private:
  bool takes_several() const { return !open_axes_.empty() || volume(least_shape_) > 1; }
  Tensor parse_words(std::span<const std::string_view> words, Shape shape, bool has_decimal_comma) const;

  std::string input_;
  Fact fact_;
  std::vector<std::string> columns_;
  bool has_decimal_comma_;
  /// Of one sample, with 1 for each open dim.
  Shape least_shape_;
  /// Those that are not the batch's.
  std::vector<size_t> open_axes_;
};

}  // namespace tract
