#include "core/check/verdict.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/base/error.h"

namespace tract {

std::string_view name_of(Cause::Kind kind) {
  constexpr std::array<std::string_view, 8> kNames = {"weights",  "attribute", "op",    "missing_op",
                                                      "channels", "outputs",   "range", "rounding"};
  return kNames[size_t(kind)];
}

Counterpart counterpart_of(const ModelFile& file, const std::string& name, TensorId id, const Fact& fact) {
  const FileNode& node = file.nodes()[id.node];
  Counterpart counterpart{name, std::string(node.op), Fact(fact.type, fact.shape), {}};
  for (const ShownAttribute& attribute : file.attributes(node)) {
    if (!attribute.is_routine) counterpart.attributes.emplace_back(attribute.name, attribute.value);
  }
  return counterpart;
}

std::string Divergence::describe() const {
  if (!check.holds()) return check.describe();
  return fmt::format("it is within the tolerance, but its RMS error of {:.3g} of the reference's is the largest",
                     check.similarity.relative_error());
}

std::string IdleBody::describe() const {
  return is_loop ? fmt::format("the loop '{}' ran no iteration", holder)
                 : fmt::format("the branch '{}' of '{}' was not taken", label, holder);
}

double Verdict::largest_error() const {
  double largest = 0;
  for (const Check& check : outputs)
    largest = check.closeness.mismatch.empty() ? std::max(largest, check.closeness.max_absolute_error) : INFINITY;
  return largest;
}

std::vector<OutputTotals> output_totals(std::span<const Verdict> verdicts) {
  std::vector<OutputTotals> outputs;
  std::map<std::string, size_t> positions;
  for (const Verdict& verdict : verdicts) {
    for (const Check& check : verdict.outputs) {
      const auto [position, is_new] = positions.emplace(check.name, outputs.size());
      OutputTotals& totals = is_new ? outputs.emplace_back(OutputTotals{check.name}) : outputs[position->second];
      totals.similarity += check.similarity;
      totals.agreement += check.agreement;
      totals.least_cosine = std::min(totals.least_cosine, check.similarity.cosine());
      totals.least_sqnr = std::min(totals.least_sqnr, check.similarity.sqnr());
      totals.elements += check.closeness.elements;
      totals.elements_off += check.elements_off();
    }
  }
  return outputs;
}

std::vector<std::string> check_agreement(const std::vector<OutputTotals>& outputs, const LossGates& gates) {
  if (!gates.min_agreement_percent) return {};
  if (std::ranges::all_of(outputs, [](const OutputTotals& output) { return output.agreement.rows == 0; }))
    return {"no output holds scores for two classes or more along its last axis, so agreement cannot be measured"};
  std::vector<std::string> failures;
  for (const OutputTotals& output : outputs) {
    if (const std::string broken = output.agreement.broken_gate(gates); !broken.empty())
      failures.push_back(fmt::format("the output '{}': {}", output.name, broken));
  }
  return failures;
}

}  // namespace tract
