#include "app/cli/render/comparison_report.h"

#include "app/cli/render/json.h"
#include "tract/text.h"

namespace tract::app {

std::string similarity_text(const Similarity& similarity) {
  return fmt::format("cosine {:.7g}, SQNR {:.1f} dB", similarity.cosine(), similarity.sqnr());
}

void add_similarity(Json& object, const Similarity& similarity) {
  if (similarity.elements == 0) return;
  object["cosine"] = real_json(similarity.cosine());
  object["sqnr_db"] = real_json(similarity.sqnr());
  object["relative_rms_error"] = real_json(similarity.relative_error());
}

void add_agreement(Json& object, const Agreement& agreement) {
  if (agreement.rows == 0) return;
  object["top1_agreement"] = double(agreement.top_1) / double(agreement.rows);
  object["topk_agreement"] = double(agreement.top_k) / double(agreement.rows);
}

std::string comparison_text(const Comparison& comparison) {
  const Closeness& c = comparison.closeness;
  if (!c.mismatch.empty()) return c.mismatch;
  if (comparison.is_gated && comparison.similarity.elements > 0) {
    return fmt::format("{}, {:.3g}% outliers, largest error {:.3g}", similarity_text(comparison.similarity),
                       comparison.outliers_percent(), c.max_absolute_error);
  }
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
  add_similarity(object, comparison.similarity);
  if (!c.mismatch.empty()) object["mismatch"] = c.mismatch;
  if (comparison.elements_off() == 0) return;
  object["worst"] = {{"index", comparison.worst}, {"got", comparison.got_text}, {"want", comparison.want_text}};
}

}  // namespace tract::app
