#include "app/cli/dump/page/page.h"

#include <algorithm>

#include "app/cli/dump/page/scopes.h"
#include "app/cli/render/amounts.h"
#include "app/cli/render/distribution_report.h"
#include "app/cli/render/json.h"

namespace tract {
extern const char* const kPageHtml;
extern const char* const kPageStyle;
extern const char* const kPageScript;
}  // namespace tract

namespace tract::app {
namespace {

Json tensor_entry(const std::string& name, const Fact& fact) {
  return Json::array({printable(name), fact.to_string(), printable(short_value(fact, 16))});
}

void add_node(Json& object, const DumpReport& report, const ScopeTree& tree, const Listing& listing,
              const Listing::Row& row) {
  const ShortNames& names = *report.view.short_names;
  object["name"] = printable(names.of(row.name));
  object["op"] = printable(row.op);
  if (listing.title.empty() && (row.role == Listing::Role::Input || row.is_output))
    object["end"] = row.is_output ? "output" : "input";
  if (row.unsupported)
    object["fault"] = "Unsupported" + (row.unsupported->empty() ? "" : ": " + printable(*row.unsupported));
  if (!row.conflict.empty()) object["fault"] = "Conflict: " + printable(row.conflict);
  for (const Listing::Edge& edge : row.inputs) {
    const auto from = tree.box_of.find(edge.row == Listing::kNoRow ? nullptr : &listing.rows[edge.row]);
    Json& input = object["inputs"].emplace_back(tensor_entry(names.of(edge.name), listing.shown(edge.outlet)));
    if (from != tree.box_of.end()) input.push_back(from->second);
  }
  for (uint32_t port = 0; port < row.results; ++port)
    object["outputs"].push_back(tensor_entry(tensor_name(names.of(row.name), port), listing.shown(row.outputs[port])));
  for (const ShownAttribute& attribute : listing.attributes(row))
    object["attributes"].push_back(Json::array({printable(attribute.name), printable(attribute.value.text())}));
  if (row.role != Listing::Role::Operation) return;
  const Cost cost = cost_of(listing, row);
  if (cost.multiply_adds.integer() != 0) {
    object["work"] = magnitude(cost.multiply_adds, report.sizes);
    object["workText"] = report.work_text(cost.multiply_adds);
  }
  if (cost.parameters > 0) object["parameters"] = cost.parameters;
  if (report.seconds.contains(&row)) object["time"] = report.seconds.at(&row);
}

void add_notes(Json& object, const NodeNotes& notes) {
  if (notes.error) object["error"] = *notes.error;
  if (!notes.fault.empty()) {
    std::vector<std::string> lines = split(notes.fault, '\n');
    for (std::string& line : lines) line = printable(line);
    object["fault"] = join(lines, "\n");
  }
  for (const auto& [name, value] : notes.figures)
    object["figures"].push_back(Json::array({printable(name), printable(value)}));
  for (const auto& [heading, distribution] : notes.distributions) {
    object["spreads"].push_back({{"heading", printable(heading)},
                                 {"text", distribution_text(distribution)},
                                 {"min", distribution.min},
                                 {"max", distribution.max},
                                 {"counts", distribution.histogram}});
  }
}

Json page_data(const DumpReport& report, const PageNotes& notes) {
  ScopeTree tree(report.inspection.listing, report.view);
  lay_out(tree);
  Json boxes = Json::array(), summary = Json::array();
  for (const ScopeTree::Box& box : tree.boxes) {
    Json& object = boxes.emplace_back(Json::object());
    object["label"] = box.label;
    object["detail"] = box.detail;
    object["place"] = {box.x, box.y, box.width, box.height};
    if (!box.children.empty()) {
      object["children"] = box.children;
      object["inner"] = {box.inner_width, box.inner_height};
    }
    for (const auto& [from, to, points] : box.edges) object["edges"].push_back(Json::array({from, to, points}));
    if (!box.row) continue;
    add_node(object, report, tree, *box.listing, *box.row);
    if (const auto found = notes.nodes.find(box.row->name); found != notes.nodes.end())
      add_notes(object, found->second);
    if (!notes.first_node.empty() && box.row->name == notes.first_node) object["isFirst"] = true;
  }
  Sections sections = notes.sections;
  std::ranges::move(report.summary(Style()), std::back_inserter(sections));
  for (auto& [heading, lines, runs_on] : sections) {
    for (std::string& line : lines)
      line = report.view.short_names->in_text(line, [](std::string_view) { return false; });
    if (!lines.empty()) summary.push_back(Json::array({heading, lines, runs_on}));
  }
  Json data = Json::object();
  data["title"] = printable(report.inspection.model.file->path);
  const bool has_errors =
      std::ranges::any_of(notes.nodes, [](const auto& node) { return node.second.error.has_value(); });
  data["colour"] = has_errors ? "error" : report.profile ? "time" : report.shows_cost ? "work" : "op";
  data["summary"] = std::move(summary);
  data["boxes"] = std::move(boxes);
  return data;
}

}  // namespace

std::string page_text(const DumpReport& report, const PageNotes& notes) {
  // With no "<" in it, the data cannot end its element.
  std::string data;
  for (const char letter : json_text(page_data(report, notes)))
    data += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  return fmt::format(fmt::runtime(kPageHtml), fmt::arg("style", kPageStyle), fmt::arg("data", data),
                     fmt::arg("script", kPageScript));
}

}  // namespace tract::app
