#include "core/base/utf8.h"
#include "core/ops/array/ragged.h"
#include "core/ops/array/rows.h"
#include "core/ops/define.h"
#include "core/ops/text/strings.h"

namespace tract::ops {
namespace {

Attributes attributes_of(const TextErrors& errors, Attributes others = {}) {
  if (!is_character(errors.replacement)) fail("its replacement {} is not a character", errors.replacement);
  others.insert(others.end(), {{"on_error", int64_t(errors.action)},
                               {"replacement", errors.replacement},
                               {"controls", errors.includes_controls}});
  return others;
}

}  // namespace

OpPtr decode_utf8(TextErrors errors, Type split_type, bool with_offsets) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.equals(in[0].type, Type::String);
    expect(s, out[0], split_type, {in[0]->size() + 1});
    expect(s, out[1], Type::I32, {Dim()});
    if (with_offsets) expect(s, out[2], Type::I64, {Dim()});
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    Ints splits = {0}, codes, offsets;
    for (const std::string& text : in[0].values<std::string>()) {
      for (std::string_view rest = text; !rest.empty();) {
        const int64_t offset = std::ssize(text) - std::ssize(rest), code = take_character(rest);
        if (code == kBadCharacter && errors.action == OnBadText::Fail) fail("byte {} of a string is not UTF-8", offset);
        const bool is_bad = code == kBadCharacter || (errors.includes_controls && code < ' ');
        if (is_bad && errors.action == OnBadText::Skip) continue;
        codes.push_back(is_bad ? errors.replacement : code);
        offsets.push_back(offset);
      }
      splits.push_back(std::ssize(codes));
    }
    out[0].assign(splits);
    out[1] = vector_of(Type::I32, codes);
    if (with_offsets) out[2] = vector_of(Type::I64, offsets);
  };
  return define({.name = "DecodeUtf8",
                 .attributes = attributes_of(errors, {{"split_type", split_type}, {"offsets", with_offsets}}),
                 .outputs = 2u + with_offsets,
                 .rules = rules,
                 .eval = eval});
}

OpPtr encode_utf8(TextErrors errors) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    expect(s, in[0], Type::I32, {Dim()});
    expect_integers(s, in[1], 1);
    expect(s, out[0], Type::String, {in[1]->dim(0) - 1});
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const Ints rows = rows_of_splits(in[1], in[0].size());
    out[0] = Tensor(Type::String, out[0].shape());
    for (size_t i = 0; i < rows.size(); ++i) {
      const int32_t code = in[0].values<int32_t>()[i];
      if (!is_character(code) && errors.action == OnBadText::Fail) fail("{} is not a character", code);
      if (!is_character(code) && errors.action == OnBadText::Skip) continue;
      append_character(out[0].mutable_values<std::string>()[rows[i]],
                       is_character(code) ? code : int32_t(errors.replacement));
    }
  };
  return define({.name = "EncodeUtf8", .attributes = attributes_of(errors), .rules = rules, .eval = eval});
}

}  // namespace tract::ops
