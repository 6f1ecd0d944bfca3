// The ops that take strings apart, and put them together.
#include <algorithm>
#include <tuple>

#include "core/base/checked.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/graph/infer.h"
#include "core/ops/array/ragged.h"
#include "core/ops/array/rows.h"
#include "core/ops/array/sparse.h"
#include "core/ops/copy.h"
#include "core/ops/define.h"
#include "core/ops/math/reduce.h"
#include "core/ops/math/segment.h"
#include "core/ops/text/strings.h"

namespace tract::ops {
namespace {

using Text = std::string;
using Texts = std::vector<Text>;
constexpr size_t kNone = Text::npos;

// `split` appends the parts of one string.
OpPtr splitter(Text name, Attribute attribute, std::function<void(std::string_view, const Text&, Texts&)> split) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    expect(s, in[0], Type::String, {Dim()});
    expect(s, in[1], Type::String, {});
    sparse_rules(s, out, 0, 2);
    s.equals(out[1].type, Type::String);
  };
  const auto eval = [split = std::move(split)](const Tensors& in, Tensors& out) {
    Texts parts;
    Ints splits = {0};
    for (const Text& text : in[0].values<Text>()) {
      split(text, in[1].values<Text>()[0], parts);
      splits.push_back(std::ssize(parts));
    }
    std::tie(out[0], out[2]) = sparse_layout(splits);
    out[1] = Tensor::of({std::ssize(parts)}, parts);
  };
  return define(
      {.name = std::move(name), .attributes = {std::move(attribute)}, .outputs = 3, .rules = rules, .eval = eval});
}

void split_words(std::string_view text, int64_t most_splits, Texts& parts) {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  const auto skip_space = [&] { text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size())); };
  skip_space();
  for (int64_t done = 1; !text.empty(); ++done) {
    text.remove_prefix(parts.emplace_back(text.substr(0, text.find_first_of(kSpace))).size());
    skip_space();
    if (done != most_splits) continue;
    parts.emplace_back(text);
    return;
  }
}

void join_axes(const Tensors& in, const Text& separator, Tensor& result) {
  // The axis that is listed first is joined first, so varies fastest.
  const Ints axes = in[1].ints();
  const std::vector<bool> joined = distinct_axes(axes, in[0].rank());
  Ints order = count_up(in[0].rank());
  std::erase_if(order, [&](int64_t axis) { return joined[axis]; });
  for (size_t i = axes.size(); i-- > 0;) order.push_back(resolve_axis(axes[i], in[0].rank()));
  require_memory(checked_mul(in[0].size(), std::ssize(separator)), "its text");
  const Tensor parts = transposed(in[0], order);
  const int64_t count = parts.size() / result.size();
  for (int64_t i = 0; i < result.size(); ++i)
    result.mutable_values<Text>()[i] = join(parts.values<Text>().subspan(i * count, count), separator);
}

void make_grams(const Grams& how, const Tensors& in, Tensors& out) {
  Ints splits = in[1].size() > 0 ? checked_splits(in[1], in[0].size()) : Ints(), ends(splits.size());
  Texts grams;
  constexpr size_t kUnchecked = 4096;
  size_t bytes = 0, checked_bytes = 0;
  for (size_t row = 1; row < splits.size(); ++row) {
    const auto words = in[0].values<Text>().subspan(splits[row - 1], splits[row] - splits[row - 1]);
    const auto add_grams = [&](int64_t width) {
      const int64_t padding = how.padding < 0 ? width - 1 : std::min(how.padding, width - 1);
      const auto word = [&](int64_t at) -> const Text& {
        return at < 0 ? how.left_pad : at < std::ssize(words) ? words[at] : how.right_pad;
      };
      for (int64_t first = -padding; first + width <= std::ssize(words) + padding; ++first) {
        size_t size = how.separator.size() * (width - 1);
        for (int64_t at = first; at < first + width; ++at) size += word(at).size();
        if ((bytes += sizeof(Text) + size) > checked_bytes)
          require_memory(checked_bytes = bytes + kUnchecked, "its text");
        Text& gram = grams.emplace_back();
        gram.reserve(size);
        for (int64_t at = first; at < first + width; ++at) (at == first ? gram : gram += how.separator) += word(at);
      }
    };
    for (size_t i = 0; i < how.widths.size() && in[0].size() > 0; ++i) add_grams(how.widths[i]);
    if (how.keeps_short && !words.empty() && std::ssize(grams) == ends[row - 1])
      add_grams(std::ssize(words) + 2 * how.padding);
    ends[row] = std::ssize(grams);
  }
  out[0] = Tensor(Type::String, {std::ssize(grams)});
  std::ranges::move(grams, out[0].mutable_values<Text>().begin());
  out[1].assign(ends);
}

}  // namespace

OpPtr split_at_bytes(bool skips_empty) {
  return splitter("SplitAtBytes", {"skips_empty", skips_empty},
                  [=](std::string_view text, const Text& delimiters, Texts& parts) {
                    if (delimiters.empty()) {
                      for (const char byte : text) parts.push_back({byte});
                      return;
                    }
                    for (size_t begin = 0, end = 0; end != kNone && !text.empty(); begin = end + 1) {
                      end = text.find_first_of(delimiters, begin);
                      if (parts.emplace_back(text.substr(begin, end - begin)).empty() && skips_empty) parts.pop_back();
                    }
                  });
}

OpPtr split_at_separator(int64_t most_splits) {
  return splitter(
      "SplitAtSeparator", {"most_splits", most_splits},
      [=](std::string_view text, const Text& separator, Texts& parts) {
        if (separator.empty() && most_splits != 0) return split_words(text, most_splits, parts);
        for (int64_t done = 0; (most_splits < 0 || done < most_splits) && text.find(separator) != kNone; ++done) {
          text.remove_prefix(parts.emplace_back(text.substr(0, text.find(separator))).size() + separator.size());
        }
        parts.emplace_back(text);
      });
}

OpPtr reduce_join(Text separator, bool keep_dims) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    for (const Port& text : {in[0], out[0]}) s.equals(text.type, Type::String);
    Fact numbers(Type::F32, in[0]->shape), axes = *in[1];
    if (const auto shape = infer(Reduce(ReduceFn::Sum, keep_dims), Facts{numbers, axes})[0].shape)
      s.equals(out[0].shape, *shape);
  };
  return define({.name = "ReduceJoin",
                 .attributes = {{"separator", separator}, {"keep_dims", keep_dims}},
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) { join_axes(in, separator, out[0]); }});
}

OpPtr join_segments(Text separator) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    for (const Port& text : {in[0], out[0]}) s.equals(text.type, Type::String);
    unsorted_segment_rules(s, in, out[0]);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    require_memory(checked_mul(in[0].size(), std::ssize(separator)), "its text");
    out[0] = Tensor(Type::String, out[0].shape());
    const int64_t width = row_width(out[0]);
    const Text* next = in[0].values<Text>().data();
    for (const int64_t id : in[1].ints()) {
      for (Text& joined : out[0].mutable_values<Text>().subspan(checked_index(id, out[0].dim(0)) * width, width)) {
        joined.append(joined.empty() ? "" : separator)
            .append(*next++);  // as in TensorFlow, none follows leading blanks
      }
    }
  };
  return define({.name = "JoinSegments", .attributes = {{"separator", separator}}, .rules = rules, .eval = eval});
}

OpPtr word_grams(Grams grams) {
  constexpr int64_t kWidest = 1024;
  const auto is_valid = [](int64_t width) { return width >= 1 && width <= kWidest; };
  if (!std::ranges::all_of(grams.widths, is_valid) || grams.padding > kWidest)
    fail("its widths must be from 1 to {}", kWidest);
  if (grams.padding < 0 && grams.widths.empty()) grams.padding = 0;
  const auto rules = [](Solver& s, Ports in, Ports out) {
    for (const Port& text : {in[0], out[0]}) expect(s, text, Type::String, {Dim()});
    expect_integers(s, in[1], 1);
    s.alike(out[1], in[1]);
  };
  return define({.name = "WordGrams",
                 .attributes = {{"widths", grams.widths},
                                {"separator", grams.separator},
                                {"left_pad", grams.left_pad},
                                {"right_pad", grams.right_pad},
                                {"padding", grams.padding},
                                {"keeps_short", grams.keeps_short}},
                 .outputs = 2,
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) { make_grams(grams, in, out); }});
}

OpPtr decode_raw(Type type, bool little_endian) {
  if (!is_plain(type)) fail("bytes cannot be read as {}", name_of(type));
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.equals(in[0].type, Type::String);
    s.equals(out[0].type, type);
    share_leading_axes(s, out[0], 1, in[0], 0);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const auto texts = in[0].values<Text>();
    const size_t length = texts.empty() ? 0 : texts[0].size(), size = size_of(type),
                 part = is_complex(type) ? size / 2 : size;
    const auto fits = [&](const Text& text) { return text.size() == length; };
    if (length % size != 0 || !std::ranges::all_of(texts, fits))
      fail("its strings need one length, a multiple of {}", size);
    Shape shape = in[0].shape();
    shape.push_back(int64_t(length / size));
    Tensor numbers(type == Type::Bool ? Type::U8 : type, shape);
    char* bytes = reinterpret_cast<char*>(numbers.mutable_data());
    for (size_t i = 0; i < texts.size(); ++i) std::ranges::copy(texts[i], bytes + i * length);
    for (size_t at = 0; !little_endian && at < numbers.byte_size(); at += part)
      std::reverse(bytes + at, bytes + at + part);
    out[0] = numbers.cast(type);
  };
  return define({.name = "DecodeRaw",
                 .attributes = {{"type", type}, {"little_endian", little_endian}},
                 .rules = rules,
                 .eval = eval});
}

}  // namespace tract::ops
