#include "app/cli/render/comparison_report.h"

#include "app/cli/render/json.h"
#include "tract/text.h"

namespace tract::app {

std::string comparison_text(const Comparison& comparison) {
  const Closeness& c = comparison.closeness;
  if (!c.mismatch.empty()) return c.mismatch;
  const int64_t off = comparison.elements_off();
  const std::string noise = comparison.describe_noise();
  return fmt::format("{}largest error {:.3g} (atol {:.3g}, rtol {:.3g}){}{}",
                     off > 0 ? fmt::format("{} of {} off, ", off, c.elements) : "", c.max_absolute_error, c.atol,
                     c.rtol, noise.empty() ? "" : "; ", noise);
}

void add_comparison(Json& object, const Comparison& comparison) {
  const Closeness& c = comparison.closeness;
  object["passed"] = comparison.holds();
  object["elements"] = c.elements;
  object["elements_off"] = comparison.elements_off();
  object["elements_within_noise"] = comparison.elements_within_noise;
  object["rounding_noise"] = comparison.noise;
  object["max_absolute_error"] = real_json(c.max_absolute_error);
  object["max_relative_error"] = real_json(c.max_relative_error);
  object["atol"] = c.atol;
  object["rtol"] = c.rtol;
  if (!c.mismatch.empty()) object["mismatch"] = c.mismatch;
  if (comparison.elements_off() == 0) return;
  object["worst"] = {{"index", comparison.worst}, {"got", comparison.got_text}, {"want", comparison.want_text}};
}

}  // namespace tract::app
