#include "tf/lite/file/custom_options.h"

#include <flatbuffers/flexbuffers.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace tract::lite {

CustomOptions::CustomOptions(std::string_view bytes) {
  // Entries may share one long text, so their number is bounded too.
  constexpr size_t kMaxEntries = 64;
  // A copy is aligned, and its final zero ends any key.
  const std::string copy(bytes);
  const auto* data = reinterpret_cast<const uint8_t*>(copy.data());
  std::vector<uint8_t> visited;
  if (!flexbuffers::VerifyBuffer(data, copy.size(), &visited)) return;
  const flexbuffers::Reference root = flexbuffers::GetRoot(data, copy.size());
  if (root.IsMap()) {
    const flexbuffers::TypedVector keys = root.AsMap().Keys();
    const flexbuffers::Vector values = root.AsMap().Values();
    for (size_t i = 0; i < std::min({keys.size(), values.size(), kMaxEntries}); ++i) {
      const flexbuffers::Reference value = values[i];
      if (value.IsBool()) entries.emplace_back(keys[i].AsKey(), value.AsBool());
      if (value.IsIntOrUint()) entries.emplace_back(keys[i].AsKey(), value.AsInt64());
      if (value.IsFloat()) entries.emplace_back(keys[i].AsKey(), value.AsFloat());
      if (value.IsString()) entries.emplace_back(keys[i].AsKey(), value.AsString().str());
    }
  } else if (root.IsVector()) {
    const flexbuffers::Vector values = root.AsVector();
    for (size_t i = 0; i < std::min(values.size(), kMaxEntries); ++i) texts.push_back(values[i].AsString().str());
  }
}

double CustomOptions::number(std::string_view name, std::optional<double> fallback) const {
  if (const auto found = std::ranges::find(entries, name, &Attribute::name); found != entries.end()) {
    const AttributeValue::Element& value = found->value.elements()[0];
    if (const auto* flag = std::get_if<bool>(&value)) return *flag;
    if (const auto* integer = std::get_if<int64_t>(&value)) return double(*integer);
    if (const auto* real = std::get_if<float>(&value)) return *real;
    fail("its option '{}' is not a number", name);
  }
  if (!fallback) fail("it lacks the option '{}'", name);
  return *fallback;
}

int64_t CustomOptions::integer(std::string_view name, std::optional<int64_t> fallback) const {
  const double value = number(name, fallback);
  if (!(std::abs(value) <= INT32_MAX)) fail("its option '{}' is {}, which is out of range", name, value);
  return int64_t(value);
}

}  // namespace tract::lite
