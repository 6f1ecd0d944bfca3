#include "core/ops/text/strings.h"

#include "core/ops/text/csv.h"
#include "core/ops/text/message.h"
#include "tf/graph/arithmetic/feature_hashing.h"
#include "tf/graph/ops/as_is.h"

namespace tract::tf {
namespace {

constexpr int kAny = Registry::kAnyInputs;

bool in_characters(A a) { return a.choice("unit", {"BYTE", "UTF8_CHAR"}, "BYTE") == 1; }

OpPtr format_numbers(A a) {
  const char conversion = a.flag("shortest", false) ? 'g' : a.flag("scientific", false) ? 'e' : 'f';
  return ops::format_numbers({conversion, a.integer("width", -1), a.integer("precision", -1), a.text("fill", "")});
}

template <ops::StringHash kHash>
OpPtr hash(A a) {
  return ops::hash_to_buckets(kHash, a.integer("num_buckets"), a.ints("key"));
}

ops::TextErrors text_errors(A a, Attrs::Name encoding) {
  a.choice(encoding, {"UTF-8", "utf-8", "UTF8", "utf8"});
  return {ops::OnBadText(a.choice("errors", {"strict", "replace", "ignore"}, "replace")),
          a.integer("replacement_char", 0xfffd), a.flag("replace_control_characters", false)};
}

template <bool kWithOffsets>
OpPtr decode_utf8(A a) {
  return ops::decode_utf8(text_errors(a, "input_encoding"), index_type(a, "Tsplits", Type::I64), kWithOffsets);
}

void register_per_string(Registry& r) {
  using enum ops::StringFn;
  r.add("StringLower", 1, as_is([](A a) {
          return ops::map_strings(a.choice("encoding", {"", "utf-8"}, "") ? LowerUnicode : Lower);
        }));
  r.add("StringUpper", 1, as_is([](A a) {
          a.choice("encoding", {""}, "");
          return ops::map_strings(Upper);
        }))
      .limits = "no `encoding`";
  r.add("StringStrip", 1, as_is([] { return ops::map_strings(Strip); }));
  r.add("DecodeBase64", 1, as_is([] { return ops::map_strings(DecodeBase64); }));
  r.add("EncodeBase64", 1,
        as_is([](A a) { return ops::map_strings(a.flag("pad", false) ? EncodeBase64Padded : EncodeBase64); }));
  r.add("StringLength", 1, as_is([](A a) { return ops::string_length(in_characters(a)); }));
  r.add("Substr", 3, as_is([](A a) { return ops::substring(in_characters(a)); }));
  r.add("StringJoin", kAny, as_is([](A a) { return ops::join_strings(a.text("separator", "")); }));
  r.add("AsString", 1, as_is(format_numbers)).limits = "no complex numbers";
  r.add("StringToNumber", 1, as_is([](A a) { return ops::parse_numbers(a.type("out_type", Type::F32)); }));
  r.add("StringToHashBucketFast", 1, as_is(hash<ops::StringHash::Fingerprint>));
  r.add("StringToHashBucket", 1, as_is(hash<ops::StringHash::Murmur>));
  r.add("StringToHashBucketStrong", 1, as_is(hash<ops::StringHash::Sip>));
  r.add("RegexReplace", 3, as_is([](A a) { return ops::replace_matches({}, a.flag("replace_global", true)); }));
  r.add("StaticRegexReplace", 1, as_is([](A a) {
          return ops::replace_matches(ops::Substitution{a.text("pattern"), a.text("rewrite")},
                                      a.flag("replace_global", true));
        }));
  r.add("RegexFullMatch", 2, as_is([] { return ops::matches_wholly({}); }));
  r.add("StaticRegexFullMatch", 1, as_is([](A a) { return ops::matches_wholly(a.text("pattern")); }));
}

OpPtr decode_csv(A a) {
  const std::string delimiter = a.text("field_delim", ",");
  if (delimiter.size() != 1) fail("its delimiter '{}' is not one byte", delimiter);
  return ops::decode_csv({delimiter[0], a.flag("use_quote_delim", true), a.text("na_value", ""), a.ints("select_cols")},
                         a.types("OUT_TYPE").size());
}

void register_tokens(Registry& r) {
  r.add("DecodeCSV", kAny, as_is(decode_csv));
  r.add("StringFormat", kAny, as_is([](A a) {
          return ops::format_message(a.text("template", "%s"), a.text("placeholder", "%s"), a.integer("summarize", 3));
        }));
  r.add("StringSplit", 2, as_is([](A a) { return ops::split_at_bytes(a.flag("skip_empty", true)); }));
  r.add("StringSplitV2", 2, as_is([](A a) { return ops::split_at_separator(a.integer("maxsplit", -1)); }));
  r.add("ReduceJoin", 2,
        as_is([](A a) { return ops::reduce_join(a.text("separator", ""), a.flag("keep_dims", false)); }));
  r.add("UnsortedSegmentJoin", 3, as_is([](A a) { return ops::join_segments(a.text("separator", "")); }));
  r.add("StringNGrams", 2, as_is([](A a) {
          return ops::word_grams({a.ints("ngram_widths"), a.text("separator"), a.text("left_pad"), a.text("right_pad"),
                                  a.integer("pad_width"), a.flag("preserve_short_sequences")});
        }));
  r.add("DecodeRaw", 1, as_is([](A a) { return ops::decode_raw(a.type("out_type"), a.flag("little_endian", true)); }));
  r.add("UnicodeDecode", 1, as_is(decode_utf8<false>)).limits = "UTF-8";
  r.add("UnicodeDecodeWithOffsets", 1, as_is(decode_utf8<true>)).limits = "UTF-8";
  r.add("UnicodeEncode", 2, as_is([](A a) { return ops::encode_utf8(text_errors(a, "output_encoding")); })).limits =
      "UTF-8";
}

}  // namespace

void register_strings(Registry& r) {
  register_per_string(r);
  register_tokens(r);
}

}  // namespace tract::tf
