#include "app/inspect/listing_json.h"
#include "app/inspect/summary.h"
#include "app/json.h"
#include "app/stream/pulse_summary.h"

namespace tract::app {
namespace {

struct DumpReport : Report {
  explicit DumpReport(const Options& options) : inspection(options) {}
  std::string text(const Style& style) const override {
    return (is_summary ? "" : listing_text(inspection.listing, view, style) + "\n") + ends_text(inspection, style) +
           size_text(inspection.listing, style) + unsupported_text(inspection.listing, style) +
           conflicts_text(inspection, style) + (inspection.pulsed ? pulse_text(*inspection.pulsed, style) : "");
  }
  void json(Json& document) const override {
    add_inspection(document, inspection);
    if (inspection.pulsed) document["pulse"] = pulse_json(*inspection.pulsed);
    if (!is_summary) document["nodes"] = nodes_json(inspection.listing, view);
  }
  Inspection inspection;
  View view;
  bool is_summary = false;
};

class Dump : public Command {
 public:
  About about() const override {
    return {"dump",
            {},
            "Show the graph with its types and shapes, and a summary",
            "tract model.pb\ntract model.pb dump -O",
            true,
            true};
  }
  void declare(Flags& flags) override {
    flags.add("-s,--summary", is_summary_, "Show only the summary");
    flags.add("--const", view_.shows_constants, "Give constants lines of their own, with their values");
  }
  std::unique_ptr<Report> run(const Options& options) override {
    auto report = std::make_unique<DumpReport>(options);
    report->view = view_;
    report->view.is_verbose = options.verbosity > 0;
    if (report->inspection.stage == Stage::Pulse)
      report->view.columns.push_back(delay_column(*report->inspection.pulsed));
    report->is_summary = is_summary_;
    return report;
  }

 private:
  View view_;
  bool is_summary_ = false;
};

}  // namespace

std::unique_ptr<Command> make_dump() { return std::make_unique<Dump>(); }

}  // namespace tract::app
