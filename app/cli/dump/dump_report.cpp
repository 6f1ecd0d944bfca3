#include "app/cli/dump/dump_report.h"

#include "app/cli/dump/pulse_summary.h"
#include "app/cli/render/amounts.h"
#include "app/cli/render/json.h"
#include "app/cli/render/listing_json.h"
#include "app/cli/render/profile_table.h"

namespace tract::app {
namespace {

using Row = Listing::Row;

std::string unless_zero(const Dim& amount) { return amount.integer() == 0 ? "" : amount_text(amount); }

Json cost_json(const Cost& cost) {
  return {{"multiply_adds", dim_json(cost.multiply_adds)},
          {"parameters", cost.parameters},
          {"parameter_bytes", cost.parameter_bytes}};
}

void add_advice(Json& document, const Advice& advice) {
  document["training_leftovers"] = Json::array();
  for (const Leftover& leftover : advice.leftovers) {
    document["training_leftovers"].push_back({{"node", leftover.node},
                                              {"description", leftover.description},
                                              {"options", text_or_null(fixes_text(leftover))}});
  }
  document["optional_inputs"] = Json::array();
  for (const auto& [tensor, fact, key] : advice.optional_inputs)
    document["optional_inputs"].emplace_back(tensor_json(tensor, fact))["feature"] = key ? Json(*key) : Json();
  document["run_command"] = text_or_null(advice.command);
}

}  // namespace

Sections DumpReport::summary(const Style& style) const {
  const Listing& listing = inspection.listing;
  Sections sections = interface_sections(inspection, style);
  const auto add = [&](const Sections& more) { sections.insert(sections.end(), more.begin(), more.end()); };
  add({nodes_section(listing, style), parameters_section(listing)});
  if (inspection.pulsed) add({pulse_section(*inspection.pulsed)});
  if (shows_cost) add(cost_sections(listing, style));
  add({unsupported_section(listing, style), conflicts_section(inspection, style)});
  add(advice_sections(advice, style));
  return sections;
}

std::string DumpReport::text(const Style& style) const {
  View shown = view;
  if (shows_cost) {
    shown.columns.push_back({"mult-adds", [](const Listing& listing, const Row& row) {
                               return unless_zero(cost_of(listing, row).multiply_adds);
                             }});
    shown.columns.push_back({"params", [](const Listing& listing, const Row& row) {
                               return unless_zero(cost_of(listing, row).parameters);
                             }});
  }
  if (profile) {
    const auto time = [this](const Listing&, const Row& row) {
      return seconds.contains(&row) ? describe_seconds(seconds.at(&row)) : "";
    };
    shown.columns.push_back({"time", time});
  }
  // The profile's table is a list of nodes itself.
  const bool lists = shows_nodes && (!profile || shows_cost || view.filter || view.shows_constants);
  std::string text = lists ? listing_text(inspection.listing, shown, style) : "";
  if (view.filter && lists) return text;
  if (lists) text += "\n";
  text += notes_text(notes, style);
  if (profile) text += profile_text(*profile, style) + "\n";
  return text + sections_text(summary(style), style);
}

void DumpReport::json(Json& document) const {
  const Listing& listing = inspection.listing;
  add_inspection(document, inspection);
  const Cost total = total_cost(listing);
  document["parameters"] = total.parameters;
  document["parameter_bytes"] = total.parameter_bytes;
  Json::object_t counts;
  for (const auto& [op, nodes] : op_counts(listing)) counts.emplace_back(op, nodes);  // `[]` would search it each time
  document["op_counts"] = std::move(counts);
  add_advice(document, advice);
  if (inspection.pulsed) document["pulse"] = pulse_json(*inspection.pulsed);
  if (shows_cost) {
    Json& cost = document["cost"] = cost_json(total);
    cost["peak_activation_bytes"] = dim_json(peak_activations(listing).bytes);
    cost["multiply_adds_by_op"] = Json::object();
    for (const auto& [op, amount] : multiply_adds_by_op(listing)) cost["multiply_adds_by_op"][op] = dim_json(amount);
  }
  if (profile) {
    document["notes"] = notes;
    document["profile"] = profile_json(*profile);
  }
  const auto add_figures = [&](Json& node, const Listing& owner, const Row& row) {
    if (shows_cost) node["cost"] = cost_json(cost_of(owner, row));
    if (seconds.contains(&row)) node["time_ms"] = seconds.at(&row) * 1e3;
  };
  if (shows_nodes) document["nodes"] = nodes_json(listing, view, add_figures);
}

}  // namespace tract::app
