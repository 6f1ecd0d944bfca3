#include "app/cli/compare/report.h"

#include <algorithm>
#include <cmath>

#include "app/cli/render/comparison_report.h"
#include "app/cli/render/json.h"
#include "tract/text.h"

namespace tract::app {
namespace {

constexpr size_t kShownFailures = 10, kShownIdleBodies = 3;

struct Totals {
  explicit Totals(const std::vector<Verdict>& verdicts) {
    const auto badness = [](const Verdict& verdict) { return std::pair(!verdict.holds(), verdict.largest_error()); };
    for (const Verdict& verdict : verdicts) {
      failed += !verdict.holds();
      outputs += int64_t(verdict.outputs.size());
      inner_tensors += verdict.inner_tensors;
      elements += verdict.elements;
      skipped += verdict.skipped;
      within_noise += verdict.within_noise;
      for (const Check& check : verdict.outputs) {
        rows += check.agreement.rows;
        rows_agreeing += check.agreement.top_1;
      }
      if (!worst || badness(verdict) > badness(*worst)) worst = &verdict;
    }
  }

  int64_t failed = 0, outputs = 0, inner_tensors = 0, elements = 0, skipped = 0, rows = 0, rows_agreeing = 0;
  int64_t within_noise = 0;
  const Verdict* worst = nullptr;
};

std::string mark(bool holds, const Style& style) {
  return holds ? style.paint(Ink::Green, "ok    ") : style.paint(Ink::Red, "FAILED");
}

std::string check_text(const Check& check, const Style& style) {
  return fmt::format("{} {} {} {}  {}\n", mark(check.holds(), style), printable(check.name),
                     style.paint(Ink::Blue, printable(check.op)), style.paint(Ink::Cyan, check.fact.to_string()),
                     comparison_text(check));
}

std::string divergence_text(const Divergence& divergence, const Style& style) {
  const Check& check = divergence.check;
  std::string text = fmt::format("\nThe first node that diverges is {} ({})\n",
                                 style.paint(Ink::Bold, printable(check.name)), printable(check.op));
  if (!check.iterations.empty()) text += "  in " + printable(check.describe_iterations()) + "\n";
  for (const auto& [name, value] : divergence.attributes) text += "  " + printable(name + " = " + value.text()) + "\n";
  for (const auto& [name, fact] : divergence.inputs)
    text += fmt::format("  reads {} {}\n", printable(name), style.paint(Ink::Cyan, fact.to_string()));
  text += "  gives " + style.paint(Ink::Cyan, check.fact.to_string());
  text += divergence.readers.empty() ? "\n" : " to " + printable(join(divergence.readers, ", ")) + "\n";
  for (const std::string& part : split(check.describe(), ';'))
    text += (part.starts_with(' ') ? " " : "  ") + printable(part) + "\n";
  return text;
}

std::string verdict_text(const Verdict& verdict, bool shows_all_nodes, const Style& style) {
  std::string text;
  size_t failed = 0;
  for (const Check& check : verdict.nodes) {
    failed += !check.holds();
    if (shows_all_nodes || (!check.holds() && failed <= kShownFailures)) text += check_text(check, style);
  }
  if (failed > kShownFailures && !shows_all_nodes)
    text += fmt::format("       and {} more; -v lists every node\n", failed - kShownFailures);
  if (!text.empty()) text = "Node by node:\n" + text + "Outputs:\n";
  for (const Check& check : verdict.outputs) text += check_text(check, style);
  const size_t idle = verdict.idle_bodies.size(), shown = shows_all_nodes ? idle : std::min(idle, kShownIdleBodies);
  for (size_t i = 0; i < shown; ++i)
    text += style.paint(Ink::Dim, "not compared: " + printable(verdict.idle_bodies[i].describe())) + "\n";
  if (shown < idle) text += style.paint(Ink::Dim, fmt::format("and {} more; -v lists them", idle - shown)) + "\n";
  if (verdict.divergence) text += divergence_text(*verdict.divergence, style);
  return verdict.advice.empty() ? text : text + "\n" + printable(verdict.advice) + "\n";
}

Json check_json(const Check& check) {
  Json object = tensor_json(check.name, check.fact);
  object["op"] = check.op;
  add_comparison(object, check);
  for (const auto& [loop, iteration] : check.iterations)
    object["iterations"].push_back({{"loop", loop}, {"iteration", iteration}});
  return object;
}

void add_verdict(Json& object, const Verdict& verdict) {
  object["outputs"] = object["nodes"] = Json::array();
  object["not_run"] = Json::array();
  for (const IdleBody& body : verdict.idle_bodies)
    object["not_run"].push_back({{"node", body.holder}, {"body", body.label}});
  for (const Check& check : verdict.outputs) object["outputs"].push_back(check_json(check));
  for (const Check& check : verdict.nodes) object["nodes"].push_back(check_json(check));
  object["faulty_pass"] = verdict.faulty_pass ? Json(verdict.faulty_pass->pass) : Json();
  Json& first = object["first_divergence"];
  if (!verdict.divergence) return;
  first = check_json(verdict.divergence->check);
  first["attributes"] = Json::object();
  for (const auto& [name, value] : verdict.divergence->attributes) first["attributes"][name] = value.text();
  first["inputs"] = Json::array();
  for (const auto& [name, fact] : verdict.divergence->inputs) first["inputs"].push_back(tensor_json(name, fact));
}

std::string xml(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    escaped += is_markup ? fmt::format("&#{};", int(letter)) : std::string(1, letter);
  }
  return escaped;
}

class TestSuite {
 public:
  explicit TestSuite(const std::string& name) : name_(xml(name)) {}

  void add(const std::string& name, const std::vector<std::string>& faults, double seconds = 0, bool is_error = false) {
    ++tests_;
    seconds_ += seconds;
    cases_ += fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}")", name_, xml(name), seconds);
    if (faults.empty()) {
      cases_ += "/>\n";
      return;
    }
    ++(is_error ? errors_ : failures_);
    std::string lines;
    for (const std::string& fault : faults) lines += xml(fault) + "\n";
    cases_ += fmt::format(">\n      <{0} message=\"{1}\">{2}</{0}>\n    </testcase>\n", is_error ? "error" : "failure",
                          xml(faults[0]), lines);
  }

  void add(const std::string& name, const Check& check) {
    add(name, check.holds() ? std::vector<std::string>() : std::vector{check.describe()});
  }

  std::string text() const {
    const std::string counts =
        fmt::format(R"(tests="{}" failures="{}" errors="{}" time="{:.3f}")", tests_, failures_, errors_, seconds_);
    return fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"tract compare\" {0}>\n"
        "  <testsuite name=\"{1}\" {0}>\n{2}  </testsuite>\n</testsuites>\n",
        counts, name_, cases_);
  }

 private:
  std::string name_, cases_;
  int tests_ = 0, failures_ = 0, errors_ = 0;
  double seconds_ = 0;
};

}  // namespace

std::string CompareReport::text(const Style& style) const {
  const Totals totals(comparison.verdicts);
  std::string text = notes_text(comparison.notes, style);
  if (comparison.is_data_set && totals.worst) {
    size_t failed = 0;
    for (const Verdict& verdict : comparison.verdicts) {
      if (!shows_all_nodes && (verdict.holds() || ++failed > kShownFailures)) continue;
      text += fmt::format("{} {}  largest error {:.3g}\n", mark(verdict.holds(), style), printable(verdict.sample),
                          verdict.largest_error());
    }
    text += fmt::format("The worst sample is {}\n", style.paint(Ink::Bold, printable(totals.worst->sample)));
  }
  if (totals.worst) text += verdict_text(*totals.worst, shows_all_nodes, style) + "\n";
  if (comparison.is_data_set)
    text += fmt::format("{} of {} failed\n", totals.failed, counted(int64_t(comparison.verdicts.size()), "sample"));
  if (comparison.is_data_set && totals.rows > 0) {
    text += fmt::format("top-1 agreement {:.4g}% ({} of {})\n",
                        100.0 * double(totals.rows_agreeing) / double(totals.rows), totals.rows_agreeing, totals.rows);
  }
  if (totals.within_noise > 0) {
    text +=
        fmt::format("{} passed only as rounding noise, past the tolerance\n", counted(totals.within_noise, "element"));
  }
  return text + fmt::format("{}: compared {} and {} ({}) with {}{}\n",
                            failures.empty() ? style.paint(Ink::Green, "passed") : style.paint(Ink::Red, "FAILED"),
                            counted(totals.outputs, "output"), counted(totals.inner_tensors, "inner tensor"),
                            counted(totals.elements, "element"), printable(comparison.reference_name),
                            totals.skipped ? fmt::format("; skipped {} that this run draws or does not hold",
                                                         counted(totals.skipped, "tensor"))
                                           : "");
}

void CompareReport::json(Json& document) const {
  const Totals totals(comparison.verdicts);
  document["passed"] = failures.empty();
  document["reference"] = comparison.reference_name;
  document["notes"] = comparison.notes;
  Json& compared = document["compared"];
  compared["samples"] = comparison.verdicts.size();
  compared["outputs"] = totals.outputs;
  compared["inner_tensors"] = totals.inner_tensors;
  compared["elements"] = totals.elements;
  document["elements_within_noise"] = totals.within_noise;
  compared["skipped_tensors"] = totals.skipped;
  add_verdict(document, totals.worst ? *totals.worst : Verdict());
  if (!comparison.is_data_set) return;
  document["worst_sample"] = totals.worst ? Json(totals.worst->sample) : Json();
  document["top1_agreement"] = totals.rows > 0 ? Json(double(totals.rows_agreeing) / double(totals.rows)) : Json();
  document["samples"] = Json::array();
  for (const Verdict& verdict : comparison.verdicts) {
    Json& sample = document["samples"].emplace_back();
    sample["name"] = verdict.sample;
    sample["passed"] = verdict.holds();
    sample["max_absolute_error"] = real_json(verdict.largest_error());
    sample["failures"] = verdict.failures;
  }
}

std::string CompareReport::junit(const std::string& error) const {
  TestSuite suite(model);
  for (const Verdict& verdict : comparison.verdicts) {
    suite.add(comparison.is_data_set ? verdict.sample : "agrees with " + comparison.reference_name, verdict.failures,
              verdict.seconds);
    if (comparison.is_data_set) continue;
    for (const Check& check : verdict.outputs) suite.add("output " + check.name, check);
    for (const Check& check : verdict.nodes) suite.add("node " + check.name, check);
  }
  if (!comparison.gaps.empty()) suite.add("the outputs hold values", comparison.gaps);
  if (!error.empty()) suite.add("compare", {error}, 0, true);
  if (error.empty() && comparison.verdicts.empty()) suite.add("compare", failures);
  return suite.text();
}

}  // namespace tract::app
