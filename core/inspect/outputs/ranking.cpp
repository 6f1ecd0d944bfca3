#include "core/inspect/outputs/ranking.h"

#include <algorithm>

#include "core/graph/infer.h"
#include "core/ops/array/search.h"

namespace tract {
namespace {

std::optional<std::string> name_in(const ClassNames& names, int64_t index) {
  const auto found = names.find(index);
  return found == names.end() ? std::nullopt : std::optional(found->second);
}

Ranking best_classes(const Tensor& scores, int64_t top, const ClassNames& names) {
  const int64_t count = std::min(top, scores.dim(-1));
  const Tensors best = evaluate(*ops::top_k(count, Type::I64), {scores});
  const std::vector<double> values = best[0].doubles();
  Ranking ranking(best[0].size() / count);
  for (int64_t i = 0; i < best[0].size(); ++i) {
    const int64_t index = best[1].values<int64_t>()[i];
    ranking[i / count].push_back({index, values[i], name_in(names, index)});
  }
  return ranking;
}

// For an output that holds the classes themselves. Empty if one of them has no name.
Ranking named_classes(const Tensor& classes, const Labels& labels) {
  if (classes.type() != Type::I32 && classes.type() != Type::I64) return {};
  const ClassNames& names = labels.for_class_numbers();
  Ranking ranking;
  for (const int64_t index : classes.ints()) {
    if (!names.contains(index)) return {};
    ranking.push_back({{index, std::nullopt, name_in(names, index)}});
  }
  return ranking;
}

}  // namespace

Ranking rank_classes(const Tensor& output, int64_t top, const Labels* labels) {
  return Ranker(top, labels).rank(output);
}

Ranker::Ranker(int64_t top, const Labels* labels) : top_(top), labels_(labels) {
  if (top < 1) fail<UsageError>("at least one class has to be ranked, not {}", top);
}

Ranking Ranker::rank(const Tensor& output) {
  if (!is_real(output.type()) || output.size() == 0) return {};
  if (Ranking named = labels_ ? named_classes(output, *labels_) : Ranking(); !named.empty()) return named;
  if (output.rank() == 0) return {};
  if (!labels_) return best_classes(output, top_, {});
  const int64_t count = output.dim(-1);
  if (!names_by_count_.contains(count)) names_by_count_[count] = labels_->for_classes(count);
  const std::optional<ClassNames>& names = names_by_count_[count];
  return names ? best_classes(output, top_, *names) : Ranking();
}

}  // namespace tract
