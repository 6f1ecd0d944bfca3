#include "core/data/sources/value_parser.h"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/base/error.h"
#include "core/base/printable.h"
#include "core/base/text.h"
#include "core/base/utf8.h"
#include "core/model/inputs/input_file.h"

namespace tract {
namespace {

// What is wrong with one word: "is not a number". Whoever catches it knows where the word stands.
struct BadWord {
  std::string cause, hint;
};

template <class T>
std::optional<T> whole_word_as(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return error == std::errc{} && end == word.data() + word.size() ? std::optional(value) : std::nullopt;
}

double real_in(std::string_view word, bool has_decimal_comma) {
  word.remove_prefix(std::min(word.find_first_not_of(' '), word.size()));
  word.remove_suffix(word.size() - (word.find_last_not_of(' ') + 1));
  std::string with_point;
  if (has_decimal_comma) {
    if (word.find('.') != word.npos)
      throw BadWord{"has a point, in a table with decimal commas", "save the numbers without thousands separators"};
    with_point = word;
    std::ranges::replace(with_point, ',', '.');
    word = with_point;
  }
  if (const std::optional<double> value = whole_word_as<double>(word)) return *value;
  for (const std::string_view truth : {"false", "true"}) {
    if (word.size() == truth.size() && strncasecmp(word.data(), truth.data(), word.size()) == 0) return truth == "true";
  }
  const bool may_be_decimal = word.find(',') != word.npos && word.find_first_not_of("+-0123456789,") == word.npos;
  throw BadWord{"is not a number", may_be_decimal ? "give --decimal-comma, or drop the thousands separators" : ""};
}

int64_t integer_in(std::string_view word, bool has_decimal_comma) {
  constexpr double kMaxExact = 0x1p53;
  if (const std::optional<int64_t> value = whole_word_as<int64_t>(word)) return *value;
  const double value = real_in(word, has_decimal_comma);
  if (value != std::floor(value)) throw BadWord{"is not a whole number"};
  if (std::abs(value) > kMaxExact) throw BadWord{"is too large"};
  return int64_t(value);
}

std::string text_in(std::string_view word) {
  for (std::string_view rest = word; !rest.empty();) {
    if (take_character(rest) == kBadCharacter) throw BadWord{"is not UTF-8 text", "save the file as UTF-8"};
  }
  return std::string(word);
}

std::vector<std::string_view> listed_words(std::string_view cell, std::string_view separators) {
  std::vector<std::string_view> words;
  for (size_t start = 0; (start = cell.find_first_not_of(separators, start)) != cell.npos;)
    start += words.emplace_back(cell.substr(start, cell.find_first_of(separators, start) - start)).size();
  return words;
}

}  // namespace

Tensor with_batch_axis(Tensor value, const Fact& input) {
  if (input.rank() != value.rank() + 1 || input.dim(0).integer().value_or(1) != 1) return value;
  Shape shape = value.shape();
  shape.insert(shape.begin(), 1);
  return value.reshaped(std::move(shape));
}

ValueParser::ValueParser(std::string input, Fact fact, std::vector<std::string> columns, bool has_decimal_comma)
    : input_(std::move(input)),
      fact_(std::move(fact)),
      columns_(std::move(columns)),
      has_decimal_comma_(has_decimal_comma) {
  if (!fact_.type || !fact_.shape || fact_.type == Type::Variant) {
    fail_with_hint(
        fmt::format("input '{}' is {}, which does not tell how to read its values", input_, fact_.to_string()),
        "give its shape and type, as in -i " + shell_word(input_ + ":N,3,f32"));
  }
  for (const Dim& dim : *fact_.shape) {
    if (!dim.integer() && !least_shape_.empty()) open_axes_.push_back(least_shape_.size());
    least_shape_.push_back(dim.integer().value_or(1));
  }
}

Shape ValueParser::shape_for(int64_t count) const {
  Shape shape = least_shape_;
  const int64_t least = volume(shape);
  if (count == least) return shape;
  if (shape.size() == 1 && !fact_.dim(0).integer()) return {count};
  if (open_axes_.size() == 1 && least > 0 && count % least == 0) {
    shape[open_axes_[0]] = count / least;
    return shape;
  }
  const std::string cause =
      fmt::format("input '{}' is {}, and a sample gives it {}", input_, fact_.to_string(), counted(count, "value"));
  if (open_axes_.size() > 1) fail_with_hint(cause, "give its sizes with -i, or nested lists in JSON Lines");
  const bool has_fixed_batch = shape.size() > 1 && shape[0] > 1 && count * shape[0] == least;
  fail_with_hint(cause, has_fixed_batch ? "its batch size is fixed; try -i with N as its first dim" : "");
}

Tensor ValueParser::parse_cells(std::span<const std::string_view> cells) const {
  const bool is_bracketed = cells.size() == 1 && cells[0].starts_with('[') && cells[0].ends_with(']');
  if (cells.size() != 1 || fact_.type == Type::String || cells[0].empty() || !(takes_several() || is_bracketed))
    return parse_words(cells, shape_for(std::ssize(cells)), has_decimal_comma_);
  const bool has_decimal_comma = has_decimal_comma_ && !is_bracketed;
  const std::vector<std::string_view> words = listed_words(cells[0], has_decimal_comma ? " \t\n" : "[], \t\n");
  return parse_words(words, shape_for(std::ssize(words)), has_decimal_comma);
}

Tensor ValueParser::parse_list(std::span<const std::string_view> words, const Shape& nesting) const {
  if (nesting.size() > 1) return with_batch_axis(parse_words(words, nesting, false), fact_);
  return parse_words(words, shape_for(std::ssize(words)), false);
}

Tensor ValueParser::parse_words(std::span<const std::string_view> words, Shape shape, bool has_decimal_comma) const {
  const Type type = *fact_.type;
  size_t at = 0;
  const auto fill = [&](auto read) {
    using Element = decltype(read(words[0]));
    Tensor value(type_of<Element>(), std::move(shape));
    for (const std::span<Element> elements = value.mutable_values<Element>(); at < words.size(); ++at)
      elements[at] = read(words[at]);
    return convert_input(value, input_, type);
  };
  try {
    if (type == Type::String) return fill(text_in);
    if (type == Type::F32) return fill([&](std::string_view word) { return float(real_in(word, has_decimal_comma)); });
    if (is_inexact(type)) return fill([&](std::string_view word) { return real_in(word, has_decimal_comma); });
    return fill([&](std::string_view word) { return integer_in(word, has_decimal_comma); });
  } catch (const BadWord& bad) {
    constexpr size_t kShownBytes = 40;
    const std::string& place = columns_.empty() ? input_ : columns_[std::min(at, columns_.size() - 1)];
    if (words[at].empty()) fail("'{}' has no value", place);
    fail_with_hint(fmt::format("'{}' holds '{}{}', which {}", place, printable(words[at].substr(0, kShownBytes)),
                               words[at].size() > kShownBytes ? "…" : "", bad.cause),
                   bad.hint);
  }
}

}  // namespace tract
