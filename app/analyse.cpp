#include "app/inspect/listing_json.h"
#include "app/inspect/summary.h"
#include "app/json.h"

namespace tract::app {
namespace {

struct AnalyseReport : Report {
  explicit AnalyseReport(const Options& options) : inspection(options) {}
  std::string text(const Style& style) const override {
    return ends_text(inspection, style) + unsupported_text(inspection.listing, style);
  }
  void json(Json& document) const override {
    add_inspection(document, inspection);
    document["nodes"] = nodes_json(inspection.listing, {});
  }
  Inspection inspection;
};

class Analyse : public Command {
 public:
  About about() const override {
    return {"analyse", "analyze", "Say what is known of types and shapes", "tract model.pb analyse"};
  }
  void declare(Flags& /*flags*/) override {}
  std::unique_ptr<Report> run(const Options& options) override {
    auto report = std::make_unique<AnalyseReport>(options);
    if (!report->inspection.conflicts.empty()) report->error = report->inspection.conflicts[0];
    return report;
  }
};

}  // namespace

std::unique_ptr<Command> make_analyse() { return std::make_unique<Analyse>(); }

}  // namespace tract::app
