#include "core/model/shown_attribute.h"

#include "core/base/error.h"

namespace tract {

std::string ShownAttribute::text() const {
  std::string all;
  for (const Value& value : values) {
    if (&value != values.data()) all += ',';
    all += std::visit([](const auto& element) { return fmt::format("{}", element); }, value);
  }
  return is_list ? "[" + all + "]" : all;
}

}  // namespace tract
