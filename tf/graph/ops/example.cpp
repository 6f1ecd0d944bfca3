// Example { Features 1 }, Features { map<string, Feature> 1 }, Feature { a list of bytes 1, floats 2 or int64s 3 },
// and each list { values 1 }. Read in place: only the features that a model asks for are decoded.
// SequenceExample { Features 1, FeatureLists 2 }, FeatureLists { map<string, FeatureList> 1 }, FeatureList { Feature 1
// }.
#include "tf/graph/ops/example.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/base/function_ref.h"

namespace tract::tf {
namespace {

using Stream = google::protobuf::io::CodedInputStream;

Stream stream_of(std::string_view bytes) {
  return Stream(reinterpret_cast<const uint8_t*>(bytes.data()), int(std::min<size_t>(bytes.size(), INT32_MAX)));
}

void require_valid(bool is_valid) {
  if (!is_valid)
    fail_with_hint("a string is not a serialised Example",
                   "feed the tensors after the parser instead; 'dump' names them");
}

// Gives each field's bytes. Those of one number are also those of a packed list that holds it alone.
void for_each_field(std::string_view message, FunctionRef<void(uint32_t number, std::string_view bytes)> visit) {
  Stream stream = stream_of(message);
  while (const uint32_t tag = stream.ReadTag()) {
    constexpr uint32_t kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5;
    const uint32_t kind = tag & 7;
    int size = kind == kFixed64 ? 8 : kind == kFixed32 ? 4 : -1;
    require_valid(kind != kDelimited || stream.ReadVarintSizeAsInt(&size));
    const int begin = stream.CurrentPosition();
    uint64_t ignored = 0;
    require_valid(kind == kVarint ? stream.ReadVarint64(&ignored) : stream.Skip(size));
    visit(tag >> 3, message.substr(begin, stream.CurrentPosition() - begin));
  }
  require_valid(stream.ConsumedEntireMessage());
}

Tensor decode_list(std::string_view list, Type type) {
  std::vector<std::string> texts;
  std::string packed;
  for_each_field(list, [&](uint32_t number, std::string_view bytes) {
    if (number == 1) (type == Type::String ? texts.emplace_back() : packed).append(bytes);
  });
  if (type == Type::String) return Tensor::of({std::ssize(texts)}, texts);
  if (type == Type::F32) {
    require_valid(packed.size() % sizeof(float) == 0);
    Tensor floats(type, {int64_t(packed.size() / sizeof(float))});
    std::ranges::copy(packed, reinterpret_cast<char*>(floats.mutable_data()));
    return floats;
  }
  Ints integers;
  Stream stream = stream_of(packed);
  for (uint64_t value = 0; !stream.ExpectAtEnd(); integers.push_back(int64_t(value)))
    require_valid(stream.ReadVarint64(&value));
  return Tensor::of({std::ssize(integers)}, integers);
}

// The map that is field 1 of that field of the message.
std::unordered_map<std::string_view, std::string_view> map_in(std::string_view message, uint32_t field) {
  std::unordered_map<std::string_view, std::string_view> entries;
  const auto add_entry = [&](uint32_t number, std::string_view entry) {
    if (number != 1) return;
    std::string_view name, value;
    for_each_field(entry, [&](uint32_t part, std::string_view bytes) {
      if (part == 1 || part == 2) (part == 1 ? name : value) = bytes;
    });
    entries[name] = value;
  };
  for_each_field(message, [&](uint32_t number, std::string_view holder) {
    if (number == field) for_each_field(holder, add_entry);
  });
  return entries;
}

// No tensor if it holds no list.
Tensor decode_feature(std::string_view feature, std::string_view name, Type type) {
  Tensor values;
  for_each_field(feature, [&](uint32_t number, std::string_view list) {
    require_valid(number >= 1 && number <= 3);
    const Type own = std::array{Type::String, Type::F32, Type::I64}[number - 1];
    if (own != type) fail("the feature '{}' is {}, and should be {}", name, name_of(own), name_of(type));
    values = decode_list(list, type);
  });
  return values;
}

}  // namespace

Example::Example(std::string_view bytes) : features_(map_in(bytes, 1)) {}

Tensor Example::feature(std::string_view name, Type type) const {
  const auto found = features_.find(name);
  return found == features_.end() ? Tensor() : decode_feature(found->second, name, type);
}

FeatureLists::FeatureLists(std::string_view bytes) : lists_(map_in(bytes, 2)) {}

std::optional<Tensors> FeatureLists::steps(std::string_view name, Type type) const {
  const auto found = lists_.find(name);
  if (found == lists_.end()) return std::nullopt;
  Tensors steps;
  for_each_field(found->second, [&](uint32_t number, std::string_view feature) {
    require_valid(number == 1);
    const Tensor values = decode_feature(feature, name, type);
    steps.push_back(values ? values : Tensor(type, {0}));
  });
  return steps;
}

}  // namespace tract::tf
