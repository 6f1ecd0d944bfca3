#include "app/cli/render/profile_table.h"

#include <algorithm>
#include <functional>

#include "app/cli/render/amounts.h"
#include "app/cli/render/json.h"
#include "app/cli/render/outline_table.h"
#include "app/cli/render/text_layout.h"
#include "tract/text.h"

namespace tract::app {
namespace {

struct OpTotal {
  std::string op;
  int64_t nodes = 0;
  double seconds = 0, multiply_adds = 0;
};

std::vector<OpTotal> totals_by_op(const Profile& profile) {
  std::vector<OpTotal> totals;
  for (const Profile::Step& step : profile.steps) {
    auto total = std::ranges::find(totals, step.op, &OpTotal::op);
    if (total == totals.end()) total = totals.insert(total, {step.op});
    ++total->nodes;
    total->seconds += step.seconds;
    total->multiply_adds += step.multiply_adds;
  }
  std::ranges::sort(totals, std::greater{}, &OpTotal::seconds);
  return totals;
}

double share(double seconds, double total) { return total > 0 ? seconds / total : 0; }
double gflops(double multiply_adds, double seconds) { return share(2e-9 * multiply_adds, seconds); }

std::string figures_text(double seconds, double multiply_adds, double total, const Style& style) {
  constexpr double kNotableShare = 0.05;
  const double rate = gflops(multiply_adds, seconds);
  const std::string text = fmt::format("{:>10} {:>5.1f}% {:>8}", describe_seconds(seconds), 100 * share(seconds, total),
                                       rate > 0 ? fmt::format("{:.1f}", rate) : "");
  return share(seconds, total) >= kNotableShare ? style.paint(Ink::Yellow, text) : text;
}

Json figures_json(double seconds, double multiply_adds, double total) {
  Json figures = Json::object();
  figures["time_ms"] = seconds * 1e3;
  figures["share"] = share(seconds, total);
  figures["multiply_adds"] = int64_t(multiply_adds);
  figures["gflops"] = gflops(multiply_adds, seconds);
  return figures;
}

std::string origin_ops(const Profile::Step& step) {
  std::vector<std::string> ops;
  for (const auto& origin : step.origins) {
    if (!std::ranges::count(ops, origin->op)) ops.push_back(origin->op);
  }
  return ops.empty() || ops == std::vector{step.op} ? "" : " (" + join(ops, ", ") + ")";
}

std::string heading_text(const char* last, const Style& style) {
  return style.paint(Ink::Bold, fmt::format("{:>10} {:>6} {:>8}  {}", "time", "share", "GFLOP/s", last)) + "\n";
}

constexpr size_t kFiguresWidth = 28;

std::string nodes_text(const Profile& profile, const ProfileView& view, const Style& style) {
  constexpr size_t kSlowest = 15, kShortestName = 32;
  std::vector<const Profile::Step*> steps;
  for (const Profile::Step& step : profile.steps) steps.push_back(&step);
  std::ranges::stable_sort(steps, std::greater(), &Profile::Step::seconds);
  const size_t shown = view.shows_all || steps.size() <= 2 * kSlowest ? steps.size() : kSlowest;
  const double total = profile.seconds();
  std::string text = heading_text("node", style);
  for (const Profile::Step* step : std::span(steps).first(shown)) {
    const std::string name = printable(view.names->of(step->name));
    std::string rest = fmt::format(" {} {}{}", style.paint(Ink::Blue, printable(step->op)),
                                   style.paint(Ink::Cyan, step->result.to_string()),
                                   step->calls == 1 ? "" : fmt::format(" ×{:g}", step->calls));
    // Where a terminal is too narrow, the fused ops go first, and then the middle of the name.
    const size_t room = std::max(terminal_columns(), kFiguresWidth + display_width(rest) + kShortestName) -
                        kFiguresWidth - display_width(rest);
    if (const std::string ops = printable(origin_ops(*step)); name.size() + ops.size() <= room)
      rest += style.paint(Ink::Dim, ops);
    text += fmt::format("{}  {}{}\n", figures_text(step->seconds, step->multiply_adds, total, style),
                        shortened(name, room), rest);
  }
  if (shown == steps.size()) return text;
  double seconds = 0, multiply_adds = 0;
  for (const Profile::Step* step : std::span(steps).subspan(shown)) {
    seconds += step->seconds;
    multiply_adds += step->multiply_adds;
  }
  return text + fmt::format("{}  {} more, which -v lists\n", figures_text(seconds, multiply_adds, total, Style()),
                            steps.size() - shown);
}

void drop_nodes_and_trifles(Outline& outline, double least_seconds) {
  std::erase_if(outline.parts,
                [&](const Outline& part) { return part.kind != Outline::Kind::Scope || part.seconds < least_seconds; });
  for (Outline& part : outline.parts) drop_nodes_and_trifles(part, least_seconds);
}

// As many levels as fit a screen. Empty if no scope holds more than one step.
std::string scopes_text(const Profile& profile, const ProfileView& view, const Style& style) {
  constexpr size_t kMaxLines = 24;
  constexpr int64_t kDeepest = 8;
  constexpr double kLeastShare = 0.005;
  const double total = profile.seconds();
  Outline chosen;
  for (int64_t depth = 1; depth <= kDeepest; ++depth) {
    Outline outline = outline_of(profile, {.depth = depth, .names = view.names});
    drop_nodes_and_trifles(outline, view.shows_all ? 0 : kLeastShare * total);
    if (depth > 1 && outline.line_count() > kMaxLines && !view.shows_all) break;
    chosen = std::move(outline);
  }
  if (std::ranges::none_of(chosen.parts, [](const Outline& part) { return part.nodes > 1; })) return {};
  std::string text = heading_text("scope", style);
  for (const auto& [part, branches, label] :
       outline_lines(chosen, std::max(table_columns(), kFiguresWidth) - kFiguresWidth)) {
    text += fmt::format("{}  {}{}\n", figures_text(part->seconds, part->multiply_adds, total, style),
                        style.paint(Ink::Dim, branches), label);
  }
  return text + "\n";
}

}  // namespace

ProfileView::ProfileView(const Options& options) : names(options.short_names), shows_all(options.verbosity > 0) {}

std::string profile_text(const Profile& profile, const ProfileView& view, const Style& style) {
  const double total = profile.seconds();
  double multiply_adds = 0;
  for (const Profile::Step& step : profile.steps) multiply_adds += step.multiply_adds;
  std::string text =
      view.shows_only_ops ? "" : nodes_text(profile, view, style) + "\n" + scopes_text(profile, view, style);
  text += heading_text("op", style);
  for (const OpTotal& op : totals_by_op(profile)) {
    text += fmt::format("{}  {}, {}\n", figures_text(op.seconds, op.multiply_adds, total, style),
                        style.paint(Ink::Blue, printable(op.op)), counted(op.nodes, "node"));
  }
  return text + fmt::format("{}  in all; medians of {}\n", figures_text(total, multiply_adds, total, Style()),
                            counted(int64_t(profile.runs), "run"));
}

Json profile_json(const Profile& profile, const ProfileView& view) {
  const double total = profile.seconds();
  Json nodes = Json::array(), ops = Json::array();
  for (const Profile::Step& step : profile.steps) {
    Json& node = nodes.emplace_back(tensor_json(step.name, step.result));
    node["op"] = step.op;
    node["attributes"] = Json::object();
    for (const auto& [name, value] : step.attributes) node["attributes"][name] = value.text();
    node["origins"] = Json::array();
    for (const auto& origin : step.origins) node["origins"].push_back(origin->name);
    node["inside"] = step.holder ? Json(profile.steps[*step.holder].name) : Json();
    node["calls"] = step.calls;
    node.update(figures_json(step.seconds, step.multiply_adds, total));
  }
  for (const OpTotal& op : totals_by_op(profile)) {
    ops.push_back({{"op", op.op}, {"nodes", op.nodes}});
    ops.back().update(figures_json(op.seconds, op.multiply_adds, total));
  }
  Outline outline = outline_of(profile, {.depth = INT64_MAX, .merges = false, .names = view.names});
  drop_nodes_and_trifles(outline, 0);
  return {{"runs", profile.runs},
          {"total_ms", total * 1e3},
          {"nodes", nodes},
          {"scopes", outline_json(outline, true, true)},
          {"ops", ops}};
}

void write_trace(const std::string& path, const Profile& profile) {
  Json events = Json::array();
  for (const Profile::Event& event : profile.events) {
    const Profile::Step& step = profile.steps[event.step];
    events.push_back({{"name", step.name},
                      {"cat", step.op},
                      {"ph", "X"},
                      {"ts", event.start * 1e6},
                      {"dur", event.seconds * 1e6},
                      {"pid", 1},
                      {"tid", 1},
                      {"args", {{"op", step.op + origin_ops(step)}, {"result", step.result.to_string()}}}});
  }
  write_file(path, json_text({{"displayTimeUnit", "ns"}, {"traceEvents", std::move(events)}}));
}

}  // namespace tract::app
