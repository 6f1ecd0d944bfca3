#pragma once

#include "core/ops/define.h"

// Ops on strings of bytes. Those that know about characters take them as UTF-8.
namespace tract::ops {

/// For an op from strings to `type`, whose other inputs are single strings.
Definition per_string(std::string name, Attributes attributes, Type type,
                      std::function<void(const Tensors&, Tensors&)> eval);

// Element by element.

enum class StringFn { Lower, LowerUnicode, Upper, Strip, DecodeBase64, EncodeBase64, EncodeBase64Padded };
OpPtr map_strings(StringFn fn);
OpPtr string_length(bool in_characters);
/// (text, position, length), with broadcasting.
OpPtr substring(bool in_characters);
/// (parts...), where a scalar stands for a whole tensor.
OpPtr join_strings(std::string separator);

/// As printf would: `conversion` is 'f', 'e' or 'g' for floats, and a negative width or precision is none.
struct NumberFormat {
  char conversion = 'f';
  int64_t width = -1, precision = -1;
  std::string flag;
};
OpPtr format_numbers(NumberFormat format);
OpPtr parse_numbers(Type type);

/// A pattern in RE2's syntax, and its replacement. Without them here, they are the inputs after the text.
struct Substitution {
  std::string pattern, replacement;
};
OpPtr replace_matches(std::optional<Substitution> fixed, bool everywhere);
OpPtr matches_wholly(std::optional<std::string> pattern);

// From strings to their parts, and back.

/// (text [n], delimiters) -> a sparse matrix of the parts between any of those bytes, or of single bytes.
OpPtr split_at_bytes(bool skips_empty);
/// (text [n], separator) -> a sparse matrix of the parts between separators, or between runs of white space.
OpPtr split_at_separator(int64_t most_splits);
/// (text, axes).
OpPtr reduce_join(std::string separator, bool keep_dims);
/// (text, ids, count): the strings of each segment, in order.
OpPtr join_segments(std::string separator);

struct Grams {
  Ints widths;
  std::string separator, left_pad, right_pad;
  /// -1 for as much as a width can use.
  int64_t padding = 0;
  /// Whether a row too short for any width gives one gram all the same.
  bool keeps_short = false;
};
/// (words, splits) -> (grams, splits).
OpPtr word_grams(Grams grams);

/// The bytes of each string as numbers along a new last axis.
OpPtr decode_raw(Type type, bool little_endian);

enum class OnBadText { Fail, Replace, Skip };
struct TextErrors {
  OnBadText action = OnBadText::Replace;
  int64_t replacement = 0xfffd;
  bool includes_controls = false;
};
/// (text) -> (splits, code points), and the offset of each if asked.
OpPtr decode_utf8(TextErrors errors, Type split_type, bool with_offsets);
/// (code points, splits).
OpPtr encode_utf8(TextErrors errors);

/// Like C's `strtod` or `strtoll`, but all the text must be the number, white space aside.
Tensor parsed_numbers(const Tensor& texts, Type type);

}  // namespace tract::ops
