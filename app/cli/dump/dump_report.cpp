#include "app/cli/dump/dump_report.h"

#include "app/cli/dump/pulse_summary.h"
#include "app/cli/dump/statistics_report.h"
#include "app/cli/render/amounts.h"
#include "app/cli/render/json.h"
#include "app/cli/render/listing_json.h"
#include "app/cli/render/outline_table.h"

namespace tract::app {
namespace {

using Row = Listing::Row;

std::string unless_zero(const Dim& amount) { return amount.integer() == 0 ? "" : amount_text(amount); }

Json cost_json(const Cost& cost, const Legend& legend) {
  return {{"multiply_adds", dim_json(legend.shown(cost.multiply_adds))},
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
  if (shows_cost) add(cost_sections(listing, sizes, style));
  add({unsupported_section(listing, style), conflicts_section(inspection, style)});
  if (statistics) add({f16_section(*statistics, style)});
  add(advice_sections(advice, style));
  return sections;
}

std::string DumpReport::work_text(const Dim& amount) const {
  return unless_zero(has_formulas ? inspection.listing.legend->shown(amount) : bound_amount(amount, sizes));
}

Outline DumpReport::outline(bool merges) const {
  return outline_of(inspection.listing, {*depth, merges, sizes, view.short_names}, view.filter, seconds);
}

std::string DumpReport::folded_text(const Style& style) const {
  const Listing& listing = inspection.listing;
  const Outline whole = outline(!view.is_verbose);
  const bool shows_symbols = sizes.empty() || has_room_for_symbols(whole, profile.has_value());
  std::string text = outline_text(whole, profile.has_value(), shows_symbols, style) + "\n" + notes_text(notes, style);
  if (profile) text += profile_text(*profile, profile_view, style) + "\n";
  Sections sections = {legend_section(*listing.legend, style, shows_cost ? std::nullopt : std::optional(text)),
                       equal_dims_section(inspection, style)};
  if (const int64_t unread = total_cost(listing).parameters - whole.parameters; !view.filter) {
    sections.push_back(parameters_section(listing));
    if (unread > 0) sections.back().lines[0] += fmt::format(", of which no node reads {}", grouped(unread));
  }
  if (shows_cost) std::ranges::move(cost_sections(listing, sizes, style), std::back_inserter(sections));
  if (shows_cost) sections.pop_back();
  sections.insert(sections.end(), {sizes_section(sizes, shows_symbols ? "the costs" : "the shapes and the costs"),
                                   unsupported_section(listing, style), conflicts_section(inspection, style)});
  text += sections_text(sections, style);
  return text.erase(text.find_last_not_of('\n') + 1) + "\n";
}

std::string DumpReport::text(const Style& style) const {
  if (depth) return folded_text(style);
  View shown = view;
  if (shows_cost) {
    shown.columns.push_back({"mult-adds", [this](const Listing& listing, const Row& row) {
                               return work_text(cost_of(listing, row).multiply_adds);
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
  // The profile's table is a list of nodes itself, and so are those of the statistics.
  const bool lists = shows_nodes && ((!profile && !statistics) || shows_cost || view.filter || view.shows_constants);
  std::string text = lists ? listing_text(inspection.listing, shown, style) : "";
  if (statistics && shows_nodes)
    text += (lists ? "\n" : "") + statistics_text(*statistics, inspection.listing, view, style);
  if (view.filter && lists) {
    const Section assumed = sizes_section(has_formulas || !shows_cost ? Bindings{} : sizes, "the costs");
    return text + sections_text({legend_section(*inspection.listing.legend, style, text), assumed}, style);
  }
  if (lists) text += "\n";
  text += notes_text(notes, style);
  if (profile) text += profile_text(*profile, profile_view, style) + "\n";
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
    Json& cost = document["cost"] = cost_json(total, *listing.legend);
    cost["peak_activation_bytes"] = dim_json(listing.legend->shown(peak_activations(listing, sizes).bytes));
    cost["multiply_adds_by_op"] = Json::object();
    for (const auto& [op, amount] : multiply_adds_by_op(listing, sizes))
      cost["multiply_adds_by_op"][op] = dim_json(listing.legend->shown(amount));
  }
  if (profile || statistics) document["notes"] = notes;
  if (profile) document["profile"] = profile_json(*profile, profile_view);
  if (statistics) add_statistics(document, *statistics, listing, view);
  const auto add_figures = [&](Json& node, const Listing& owner, const Row& row) {
    if (shows_cost) node["cost"] = cost_json(cost_of(owner, row), *listing.legend);
    if (seconds.contains(&row)) node["time_ms"] = seconds.at(&row) * 1e3;
  };
  if (shows_cost || depth) document["assumed_sizes"] = sizes;
  if (depth) document["scopes"] = outline_json(outline(false), profile.has_value());
  if (shows_nodes && !depth) document["nodes"] = nodes_json(listing, view, add_figures);
}

}  // namespace tract::app
