// The report as JUnit XML.
#include "app/cli/compare/report.h"
#include "tract/text.h"

namespace tract::app {
namespace {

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

  // One that is off is part of its sample's failure, and is not counted a second time.
  void add(const std::string& name, const Check& check) {
    if (check.holds()) return add(name, std::vector<std::string>());
    ++tests_;
    ++skipped_;
    cases_ += fmt::format(R"(    <testcase classname="{}" name="{}" time="0.000">)", name_, xml(name));
    cases_ += fmt::format("\n      <skipped message=\"part of the failure above: {}\"/>\n    </testcase>\n",
                          xml(check.describe()));
  }

  std::string text() const {
    const std::string counts = fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")", tests_,
                                           failures_, errors_, skipped_, seconds_);
    return fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"tract compare\" {0}>\n"
        "  <testsuite name=\"{1}\" {0}>\n{2}  </testsuite>\n</testsuites>\n",
        counts, name_, cases_);
  }

 private:
  std::string name_, cases_;
  int tests_ = 0, failures_ = 0, errors_ = 0, skipped_ = 0;
  double seconds_ = 0;
};

}  // namespace

std::string CompareReport::junit(const std::string& error) const {
  TestSuite suite(model);
  for (const Verdict& verdict : comparison.verdicts) {
    if (comparison.is_data_set) {
      suite.add(verdict.sample, verdict.failures, verdict.seconds);
      continue;
    }
    suite.add("agrees with " + comparison.reference_name, error.empty() ? failures : verdict.failures, verdict.seconds);
    for (const Check& check : verdict.outputs) suite.add("output " + check.name, check);
    for (const Check& check : verdict.nodes) suite.add("node " + check.name, check);
  }
  if (comparison.is_data_set && !comparison.gaps.empty()) suite.add("all samples together", comparison.gaps);
  if (!error.empty()) suite.add("compare", {error}, 0, true);
  if (error.empty() && comparison.verdicts.empty()) suite.add("compare", failures);
  return suite.text();
}

}  // namespace tract::app
