#include "app/json.h"
#include "tf/importer.h"

namespace tract::app {
namespace {

struct OpList : Report {
  std::string text(const Style& style) const override {
    std::string text;
    for (const auto& [op, entry] : tf::registry().entries()) {
      text += std::string(op) + (entry.limits.empty() ? "" : "  " + style.paint(Ink::Dim, entry.limits)) + "\n";
    }
    return text;
  }

  void json(Json& document) const override {
    for (const auto& [op, entry] : tf::registry().entries()) document["ops"].push_back(op);
    for (const auto& [op, entry] : tf::registry().entries()) {
      if (!entry.limits.empty()) document["limits"][std::string(op)] = entry.limits;
    }
  }
};

class ListOps : public Command {
 public:
  About about() const override {
    return {"list-ops", {}, "List the TensorFlow ops that tract runs", "tract list-ops\ntract list-ops --json", false};
  }
  void declare(Flags& /*flags*/) override {}
  std::unique_ptr<Report> run(const Options& /*options*/) override { return std::make_unique<OpList>(); }
};

}  // namespace

std::unique_ptr<Command> make_list_ops() { return std::make_unique<ListOps>(); }

}  // namespace tract::app
