#include "app/cli/render/profile_table.h"

#include <algorithm>
#include <functional>

#include "app/cli/render/amounts.h"
#include "app/cli/render/json.h"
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

std::string indent(const Profile& profile, const Profile::Step& step) {
  return step.holder ? indent(profile, profile.steps[*step.holder]) + "  " : "";
}

}  // namespace

std::string profile_text(const Profile& profile, const Style& style) {
  const double total = profile.seconds();
  const auto heading = [&](const char* last) {
    return style.paint(Ink::Bold, fmt::format("{:>10} {:>6} {:>8}  {}", "time", "share", "GFLOP/s", last)) + "\n";
  };
  std::string text = heading("node");
  double multiply_adds = 0;
  for (const Profile::Step& step : profile.steps) {
    multiply_adds += step.multiply_adds;
    text += fmt::format("{}  {}{} {} {}{}{}\n", figures_text(step.seconds, step.multiply_adds, total, style),
                        indent(profile, step), printable(step.name), style.paint(Ink::Blue, printable(step.op)),
                        style.paint(Ink::Cyan, step.result.to_string()),
                        step.calls == 1 ? "" : fmt::format(" ×{:g}", step.calls),
                        style.paint(Ink::Dim, printable(origin_ops(step))));
  }
  text += "\n" + heading("op");
  for (const OpTotal& op : totals_by_op(profile)) {
    text += fmt::format("{}  {}, {}\n", figures_text(op.seconds, op.multiply_adds, total, style),
                        style.paint(Ink::Blue, printable(op.op)), counted(op.nodes, "node"));
  }
  return text + fmt::format("{}  in all; medians of {}\n", figures_text(total, multiply_adds, total, Style()),
                            counted(int64_t(profile.runs), "run"));
}

Json profile_json(const Profile& profile) {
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
  return {{"runs", profile.runs}, {"total_ms", total * 1e3}, {"nodes", nodes}, {"ops", ops}};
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
