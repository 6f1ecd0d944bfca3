#include "app/cli/render/amounts.h"
#include "app/cli/render/json.h"
#include "app/cli/render/listing_json.h"
#include "app/cli/render/summary.h"
#include "tract/inspect.h"
#include "tract/text.h"

namespace tract::app {
namespace {

constexpr size_t kMaxCauses = 12;

Json cause_json(const Unknowns::Cause& cause) {
  Json object = tensor_json(cause.tensor, cause.fact);
  object["reason"] = cause.reason;
  object["remedy"] = text_or_null(cause.remedy);
  object["affected"] = cause.affected;
  return object;
}

std::string explanation_text(const Explanation& explanation, const Style& style) {
  using Step = Explanation::Step;
  const auto& [name, op, fact, traces, unknown] = explanation;
  const std::string value = short_value(fact);
  std::string text =
      fmt::format("{} {} {}{}\n", style.paint(Ink::Bold, printable(name)), style.paint(Ink::Blue, printable(op)),
                  style.paint(Ink::Cyan, fact.to_string()), value.empty() ? "" : " = " + printable(value));
  for (const std::vector<Step>& steps : traces) {
    for (const Step& step : steps) {
      const bool is_first = &step == steps.data();
      std::string margin = is_first ? "  " : std::string(4 + 2 * step.depth, ' ');
      if (step.starts_branch) margin.replace(margin.size() - 2, 1, "•");
      const std::string part = is_first ? step.part : fmt::format("{} of '{}'", step.part, printable(step.tensor));
      const std::string size = step.value == "?" ? "" : " " + style.paint(Ink::Cyan, printable(step.value)) + ":";
      text += fmt::format("{}{} is{} {}\n", margin, is_first ? style.paint(Ink::Bold, part) : part, size,
                          printable(step.reason));
    }
  }
  if (unknown) {
    for (const std::string& line : cause_lines(*unknown, style)) text += "  " + line + "\n";
  }
  return text;
}

Json explanation_json(const Explanation& explanation) {
  Json object = tensor_json(explanation.name, explanation.fact);
  for (const std::vector<Explanation::Step>& trace : explanation.traces) {
    Json steps = Json::array();
    for (const auto& [depth, starts_branch, tensor, part, value, reason] : trace)
      steps.push_back({{"depth", depth}, {"tensor", tensor}, {"part", part}, {"value", value}, {"reason", reason}});
    object["traces"].push_back(std::move(steps));
  }
  object["unknown"] = explanation.unknown ? cause_json(*explanation.unknown) : Json();
  return object;
}

struct AnalyseReport : Report {
  explicit AnalyseReport(const Options& options) : inspection(inspect(options)), unknowns(inspection.listing) {}

  std::string text(const Style& style) const override {
    std::vector<std::string> parts;
    for (const Explanation& explanation : explanations) parts.push_back(explanation_text(explanation, style));
    if (const std::string text = join(parts, "\n"); !text.empty())
      return text + sections_text({legend_section(*inspection.listing.legend, style, text)}, style);

    Sections sections = interface_sections(inspection, style);
    const std::string all = grouped(unknowns.tensors);
    const std::string known = unknowns.unresolved == 0
                                  ? style.paint(Ink::Green, "the type and shape of all " + all + " tensors")
                                  : fmt::format("the type and shape of {} of {} tensors",
                                                grouped(unknowns.tensors - unknowns.unresolved), all);
    Section open{"Unknown"};
    for (const Unknowns::Cause& cause : std::span(unknowns.causes).first(std::min(unknowns.causes.size(), kMaxCauses)))
      std::ranges::move(cause_lines(cause, style), std::back_inserter(open.lines));
    if (unknowns.causes.size() > kMaxCauses)
      open.lines.push_back(fmt::format("and {} more, which --json lists", unknowns.causes.size() - kMaxCauses));
    // The first conflict is the error.
    sections.insert(sections.end(), {{"Known", {known}},
                                     open,
                                     unsupported_section(inspection.listing, style),
                                     conflicts_section(inspection, style, 1)});
    return sections_text(sections, style);
  }

  void json(Json& document) const override {
    add_inspection(document, inspection);
    document["tensors"] = unknowns.tensors;
    document["unresolved"] = unknowns.unresolved;
    document["unknown"] = Json::array();
    for (const Unknowns::Cause& cause : unknowns.causes) document["unknown"].push_back(cause_json(cause));
    for (const Explanation& explanation : explanations)
      document["explanations"].push_back(explanation_json(explanation));
    document["nodes"] = nodes_json(inspection.listing, {});
  }

  const Inspection inspection;
  const Unknowns unknowns;
  std::vector<Explanation> explanations;
};

class Analyse : public Command {
 public:
  About about() const override {
    return {"analyse", "analyze", "Say what is known of types and shapes, what is not, and why",
            "tract model.pb analyse\n"
            "tract model.pb analyse -i x:N,224,224,3,f32 --strict\n"
            "tract model.pb analyse --explain logits"};
  }

  void declare(Flags& flags) override {
    flags.add("--explain", "TENSOR", explained_, "Trace its type and each dim to where they came from; repeatable");
    flags.add("--strict", is_strict_,
              "Fail unless every type, rank and dim is known, as a number or over the inputs' symbols");
  }

  std::unique_ptr<Report> run(const Options& options) override {
    if (options.stage == Stage::Load)
      fail_with_hint<UsageError>("--pass load stops before the analysis", "use 'dump --pass load'");
    if (!explained_.empty() && options.stage > Stage::Analyse)
      fail_with_hint<UsageError>("--explain traces the model's own nodes, at the stage analyse",
                                 "leave out the later stage");
    auto report = std::make_unique<AnalyseReport>(options);
    const Unknowns& unknowns = report->unknowns;
    for (const std::string& name : explained_) report->explanations.emplace_back(report->inspection, name, unknowns);
    if (!report->inspection.conflicts.empty()) {
      report->error = report->inspection.conflicts[0];
    } else if (is_strict_ && unknowns.unresolved > 0) {
      const Unknowns::Cause& first = unknowns.causes[0];
      report->failures.push_back(fmt::format("{} of {} not resolved, starting with '{}' {}: {}", unknowns.unresolved,
                                             counted(unknowns.tensors, "tensor"), first.tensor, first.fact.to_string(),
                                             first.reason));
    }
    return report;
  }

 private:
  std::vector<std::string> explained_;
  bool is_strict_ = false;
};

}  // namespace

std::unique_ptr<Command> make_analyse() { return std::make_unique<Analyse>(); }

}  // namespace tract::app
