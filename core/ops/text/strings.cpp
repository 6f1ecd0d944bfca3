// The ops that work on each string by itself.
#include "core/ops/text/strings.h"

#include <re2/re2.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdio>

#include "core/base/checked.h"
#include "core/base/limits.h"
#include "core/base/utf8.h"
#include "core/ops/copy.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

using Text = std::string;

constexpr std::string_view kBase64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

std::string_view stripped(std::string_view text) {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

Text with_case_from(char first, Text text) {
  for (char& c : text) c = c >= first && c < first + 26 ? char(c ^ 0x20) : c;
  return text;
}

// Unicode's Cased, but for the modifier letters, which the rule for sigma skips.
bool is_cased(int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  const bool is_ordinal_mark = code == 0xaa || code == 0xba;
  const bool is_boxed_capital = code >= 0x1f130 && code <= 0x1f189 && (code - 0x1f130) % 32 < 26;
  return category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LL || utf8proc_tolower(code) != code ||
         utf8proc_toupper(code) != code || is_ordinal_mark || is_boxed_capital;
}

// utf8proc maps single characters. Unicode adds two rules: for the dotted I, and for a sigma that ends a word.
Text lower_unicode(std::string_view text) {
  if (std::ranges::none_of(text, [](char byte) { return (byte & 0x80) != 0; })) return with_case_from('A', Text(text));
  const auto starts_cased = [&](std::string_view ahead) {
    while (!ahead.empty()) {
      if (const int32_t code = take_character(ahead); !is_case_ignorable(code)) return is_cased(code);
    }
    return false;
  };
  Text lower;
  for (int32_t last = 0; !text.empty();) {
    int32_t code = take_character(text);
    if (code == kBadCharacter) code = 0xfffd;
    const bool is_final_sigma = code == 0x3a3 && is_cased(last) && !starts_cased(text);
    append_character(lower, is_final_sigma ? 0x3c2 : utf8proc_tolower(code));
    if (code == 0x130) append_character(lower, 0x307);
    if (!is_case_ignorable(code)) last = code;
  }
  return lower;
}

Text from_base64(std::string_view text) {
  Text bytes;
  uint32_t held = 0, bits = 0;
  const size_t digits = text.find_last_not_of('=') + 1, padding = text.size() - digits;
  if (padding != 0 && padding != -digits % 4) fail("a string of base64 has the wrong padding");
  for (const char c : text.substr(0, digits)) {
    if (kBase64.find(c) == Text::npos) fail("a string is not web-safe base64, which has - and _ for + and /");
    held = held << 6 | kBase64.find(c);
    bits += 6;
    if (bits >= 8) bytes += char(held >> (bits -= 8));
  }
  if (bits == 6) fail("a string of base64 is truncated");
  return bytes;
}

Text to_base64(std::string_view bytes, bool pads) {
  Text text;
  uint32_t held = 0, bits = 0;
  for (const char byte : bytes) {
    held = held << 8 | uint8_t(byte);
    for (bits += 8; bits >= 6;) text += kBase64[held >> (bits -= 6) & 63];
  }
  if (bits > 0) text += kBase64[held << (6 - bits) & 63];
  return text.append(pads ? -text.size() % 4 : 0, '=');
}

Text mapped(StringFn fn, const Text& text) {
  switch (fn) {
    case StringFn::Lower: return with_case_from('A', text);
    case StringFn::LowerUnicode: return lower_unicode(text);
    case StringFn::Upper: return with_case_from('a', text);
    case StringFn::Strip: return Text(stripped(text));
    case StringFn::DecodeBase64: return from_base64(text);
    default: return to_base64(text, fn == StringFn::EncodeBase64Padded);
  }
}

// The offset at which each character or byte begins, and then the size.
Ints unit_offsets(const Text& text, bool in_characters) {
  Ints offsets;
  for (int64_t at = 0; at < std::ssize(text); ++at) {
    if (!in_characters || (text[at] & 0xc0) != 0x80) offsets.push_back(at);
  }
  offsets.push_back(std::ssize(text));
  return offsets;
}

template <class T>
std::from_chars_result read_number(std::string_view text, T& number) {
  const char* const end = text.data() + text.size();
  if constexpr (std::is_floating_point_v<T>) {
    const bool is_negative = text.starts_with('-');
    const std::string_view digits = text.substr(is_negative);
    if (digits.size() > 2 && (digits.starts_with("0x") || digits.starts_with("0X")) &&
        std::isxdigit(uint8_t(digits[2]))) {
      const auto result = std::from_chars(digits.data() + 2, end, number, std::chars_format::hex);
      if (is_negative) number = -number;
      return result;
    }
  }
  return std::from_chars(text.data(), end, number);
}

template <class T>
T number_in(const Text& whole, Type type) {
  std::string_view text = stripped(whole);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T number{};
  auto [end, error] = read_number(text, number);
  if (std::is_floating_point_v<T> && error == std::errc::result_out_of_range) {
    number = T(std::strtod(Text(text).c_str(), nullptr));
    error = {};
  }
  const bool fits = is_float(type) || Tensor::scalar(number).cast(type).cast(type_of<T>()) == Tensor::scalar(number);
  if (error != std::errc() || end != text.data() + text.size() || !fits)
    fail("'{}' is not a number of type {}", whole, name_of(type));
  return number;
}

template <class T>
Tensor numbers_in(const Tensor& texts, Type type) {
  Tensor numbers(type_of<T>(), texts.shape());
  std::ranges::transform(texts.values<Text>(), numbers.mutable_values<T>().begin(),
                         [&](const Text& text) { return number_in<T>(text, type); });
  return numbers.cast(type);
}

void print_numbers(const NumberFormat& how, const Tensor& x, std::span<Text> texts) {
  const Type type = x.type();
  Text format = "%" + how.flag + (how.width >= 0 ? std::to_string(how.width) : "");
  if (how.precision >= 0) format += "." + std::to_string(how.precision);
  format += is_float(type) ? Text{how.conversion} : is_unsigned(type) ? "llu" : "lld";
  const Tensor wide = type == Type::String ? x : x.cast(is_float(type) ? Type::F64 : Type::I64);
  std::array<char, 2048> buffer;
  for (size_t i = 0; i < texts.size(); ++i) {
    if (type == Type::String) {
      const Text& text = x.values<Text>()[i];
      const Text blanks(std::max<int64_t>(how.width - std::ssize(text), 0), ' ');  // printf counts bytes
      texts[i] = how.flag == "-" ? text + blanks : blanks + text;
    } else if (type == Type::Bool) {
      texts[i] = x.values<bool>()[i] ? "true" : "false";
    } else {
      is_float(type) ? std::snprintf(buffer.data(), buffer.size(), format.c_str(), wide.values<double>()[i])
                     : std::snprintf(buffer.data(), buffer.size(), format.c_str(),
                                     static_cast<long long>(wide.values<int64_t>()[i]));
      texts[i] = buffer.data();
    }
  }
}

using Regex = std::shared_ptr<const RE2>;

Regex compiled(const Text& pattern) {
  auto regex = std::make_shared<const RE2>(pattern, RE2::Quiet);
  if (!regex->ok()) fail("its pattern is invalid: {}", regex->error());
  return regex;
}

}  // namespace

Tensor parsed_numbers(const Tensor& texts, Type type) {
  if (type == Type::String) return texts;
  if (is_float(type)) return numbers_in<double>(texts, type);
  return type == Type::U64 ? numbers_in<uint64_t>(texts, type) : numbers_in<int64_t>(texts, type);
}

Definition per_string(Text name, Attributes attributes, Type type, std::function<void(const Tensors&, Tensors&)> eval) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.equals(in[0].type, Type::String);
    for (size_t slot = 1; slot < in.size(); ++slot) expect(s, in[slot], Type::String, {});
    s.equals(out[0].type, type);
    s.equals(out[0].shape, in[0].shape);
  };
  return {.name = std::move(name),
          .attributes = std::move(attributes),
          .axis_map = mixes_last_axes(0),
          .rules = rules,
          .eval = std::move(eval)};
}

OpPtr map_strings(StringFn fn) {
  constexpr std::array kNames = {"Lower",        "LowerUnicode",      "Upper", "Strip", "DecodeBase64",
                                 "EncodeBase64", "EncodeBase64Padded"};
  return define(per_string(kNames[size_t(fn)], {}, Type::String, [=](const Tensors& in, Tensors& out) {
    for (int64_t i = 0; i < in[0].size(); ++i) out[0].mutable_values<Text>()[i] = mapped(fn, in[0].values<Text>()[i]);
  }));
}

OpPtr string_length(bool in_characters) {
  return define(
      per_string("StringLength", {{"in_characters", in_characters}}, Type::I32, [=](const Tensors& in, Tensors& out) {
        int32_t* length = out[0].mutable_values<int32_t>().data();
        for (const Text& text : in[0].values<Text>())
          *length++ = int32_t(in_characters ? unit_offsets(text, true).size() - 1 : text.size());
      }));
}

OpPtr substring(bool in_characters) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    for (const Port& text : {in[0], out[0]}) s.equals(text.type, Type::String);
    expect_integers(s, in[1]);
    s.alike(in[2], in[1]);
    s.broadcasts(out[0].shape, {in[0].shape, in[1].shape});
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const Tensor texts = broadcast_to(in[0], out[0].shape());
    const Ints positions = broadcast_to(in[1], out[0].shape()).ints(),
               lengths = broadcast_to(in[2], out[0].shape()).ints();
    for (int64_t i = 0; i < out[0].size(); ++i) {
      const Text& text = texts.values<Text>()[i];
      const Ints offsets = in_characters ? unit_offsets(text, true) : Ints();
      const int64_t size = in_characters ? std::ssize(offsets) - 1 : std::ssize(text);
      const int64_t begin = positions[i] < 0 ? positions[i] + size : positions[i];
      if (begin < 0 || begin > size) fail("position {} lies outside a string of length {}", positions[i], size);
      const int64_t end = lengths[i] < 0 ? size : begin + std::min(lengths[i], size - begin);
      out[0].mutable_values<Text>()[i] =
          in_characters ? text.substr(offsets[begin], offsets[end] - offsets[begin]) : text.substr(begin, end - begin);
    }
  };
  return define({.name = "Substring", .attributes = {{"in_characters", in_characters}}, .rules = rules, .eval = eval});
}

OpPtr join_strings(Text separator) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.equals(out[0].type, Type::String);
    size_t scalars = 0;
    for (size_t i = 0; i < in.size(); ++i) {
      s.equals(in[i].type, Type::String);
      if (in[i]->rank() > 0) s.equals(in[i].shape, out[0].shape);
      scalars += in[i]->rank() == 0;
    }
    if (scalars == in.size()) s.equals(out[0].rank, 0);
  };
  const auto eval = [separator](const Tensors& in, Tensors& out) {
    size_t bytes = 0;
    for (int64_t i = 0; i < out[0].size(); ++i) {
      Text joined;
      for (const Tensor& part : in)
        joined.append(&part == in.data() ? "" : separator).append(part.values<Text>()[part.rank() ? i : 0]);
      require_memory(bytes += joined.size(), "its text");
      out[0].mutable_values<Text>()[i] = std::move(joined);
    }
  };
  return define({.name = "JoinStrings", .attributes = {{"separator", separator}}, .rules = rules, .eval = eval});
}

OpPtr format_numbers(NumberFormat format) {
  constexpr int64_t kMaxDigits = 1000;
  if (format.width > kMaxDigits || format.precision > kMaxDigits)
    fail("it cannot print more than {} digits", kMaxDigits);
  if (format.flag.size() > 1 || format.flag.find_first_not_of(" +-0#") != Text::npos)
    fail("it cannot fill with '{}'", format.flag);
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.require(
        in[0].type, [](Type type) { return !is_complex(type) && type != Type::Variant; }, "real numbers");
    s.equals(out[0].type, Type::String);
    s.equals(out[0].shape, in[0].shape);
  };
  return define(
      {.name = "FormatNumbers",
       .attributes = {{"conversion", Text{format.conversion}},
                      {"width", format.width},
                      {"precision", format.precision},
                      {"flag", format.flag}},
       .axis_map = mixes_last_axes(0),
       .rules = rules,
       .eval = [=](const Tensors& in, Tensors& out) { print_numbers(format, in[0], out[0].mutable_values<Text>()); }});
}

OpPtr parse_numbers(Type type) {
  if (!is_float(type) && !is_integer(type)) fail("text cannot be read as {}", name_of(type));
  return define(per_string("ParseNumbers", {{"type", type}}, type,
                           [=](const Tensors& in, Tensors& out) { out[0] = parsed_numbers(in[0], type); }));
}

OpPtr replace_matches(std::optional<Substitution> fixed, bool everywhere) {
  const Regex ready = fixed ? compiled(fixed->pattern) : nullptr;
  Attributes attributes = {{"everywhere", everywhere}};
  if (fixed) attributes.insert(attributes.end(), {{"pattern", fixed->pattern}, {"replacement", fixed->replacement}});
  return define(per_string("ReplaceMatches", attributes, Type::String, [=](const Tensors& in, Tensors& out) {
    const Regex regex = ready ? ready : compiled(in[1].values<Text>()[0]);
    const Text& replacement = fixed ? fixed->replacement : in[2].values<Text>()[0];
    out[0].assign(in[0]);
    size_t bytes = 0;
    for (Text& text : out[0].mutable_values<Text>()) {
      require_memory(bytes + checked_mul(std::ssize(text) + 1, std::ssize(replacement)), "its text");
      everywhere ? RE2::GlobalReplace(&text, *regex, replacement) : RE2::Replace(&text, *regex, replacement);
      bytes += text.size();
    }
  }));
}

OpPtr matches_wholly(std::optional<Text> pattern) {
  const Regex ready = pattern ? compiled(*pattern) : nullptr;
  Attributes attributes;
  if (pattern) attributes.emplace_back("pattern", *pattern);
  return define(per_string("MatchesWholly", attributes, Type::Bool, [=](const Tensors& in, Tensors& out) {
    const Regex regex = ready ? ready : compiled(in[1].values<Text>()[0]);
    bool* matches = out[0].mutable_values<bool>().data();
    for (const Text& text : in[0].values<Text>()) *matches++ = RE2::FullMatch(text, *regex);
  }));
}

}  // namespace tract::ops
