#include "core/check/evidence.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace tract {

void Evidence::add(const std::string& output, const Fact& fact, const Tensor& reference) {
  Seen& best = outputs_.emplace(output, Seen::AlwaysEmpty).first->second;
  if (best == Seen::Values) return;
  Seen seen = Seen::Values;
  if (reference.size() == 0) {
    seen = fact.size().integer() == 0 ? Seen::AlwaysEmpty : Seen::Empty;
  } else if (is_float(reference.type()) || is_complex(reference.type())) {
    seen = Seen::Infinities;
    Tensor element(reference.type(), {});
    for (int64_t i = 0; i < reference.size() && seen != Seen::Values; ++i) {
      copy_elements(element, 0, reference, i, 1);
      const double value = element.cast(Type::F64).values<double>()[0];
      if (!std::isinf(value)) seen = std::isnan(value) ? Seen::NaN : Seen::Values;
    }
  }
  best = std::max(best, seen);
}

std::vector<std::string> Evidence::gaps(bool are_inputs_drawn) const {
  const bool has_values = std::ranges::any_of(outputs_, [](const auto& item) { return item.second == Seen::Values; });
  std::vector<std::string> lines;
  for (const auto& [output, seen] : outputs_) {
    const bool is_harmless = seen == Seen::AlwaysEmpty || (seen != Seen::NaN && !are_inputs_drawn);
    if (seen == Seen::Values || (has_values && is_harmless)) continue;
    lines.push_back(fmt::format("the output '{}' {} on these inputs, which proves nothing", output,
                                seen == Seen::NaN          ? "holds nothing but NaN"
                                : seen == Seen::Infinities ? "holds nothing but infinities"
                                                           : "has no elements"));
  }
  return lines;
}

}  // namespace tract
