#include "app/cli/bench/table.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "app/cli/render/amounts.h"
#include "app/cli/render/text_layout.h"
#include "tract/data.h"
#include "tract/text.h"

namespace tract::app {
namespace {

using Cells = std::vector<std::string>;

// For people. The first row is the header.
struct ShownTable {
  std::vector<Cells> rows;
  /// The columns of figures, which line up on the right.
  size_t first_figure = 0, figures_end = 0;
};

ShownTable shown_table(const BenchReport& report, bool names_models) {
  const bool has_others = report.points[0].models.size() > 1;
  Cells header = report.swept;
  if (names_models) header.emplace_back("model");
  ShownTable table{.first_figure = header.size()};
  header.insert(header.end(), {"median", "p99", "CPU time", "items/s"});
  table.figures_end = header.size();
  if (has_others) header.emplace_back("speed against the first (95% interval)");
  table.rows.push_back(header);
  for (const BenchPoint& point : report.points) {
    for (size_t i = 0; i < point.models.size(); ++i) {
      const Timed& timed = point.models[i];
      Cells& row = table.rows.emplace_back(point.values);
      if (names_models) row.push_back(timed.model);
      row.insert(row.end(), {describe_seconds(timed.latency.median), describe_seconds(timed.latency.p99),
                             describe_seconds(timed.latency.cpu), rate_text(timed.items_per_second())});
      if (!has_others) continue;
      const Speedup speed = point.speedup(i).inverse();
      row.push_back(i == 0 ? "" : ratio_text(speed) + ", " + verdict_on(speed));
    }
  }
  return table;
}

// Pads the cells of each column to one width.
void align(ShownTable& table) {
  for (size_t column = 0; column < table.rows[0].size(); ++column) {
    size_t width = 0;
    for (const Cells& row : table.rows) width = std::max(width, display_width(row[column]));
    const bool is_figure = column >= table.first_figure && column < table.figures_end;
    for (Cells& row : table.rows)
      row[column].insert(is_figure ? 0 : row[column].size(), width - display_width(row[column]), ' ');
  }
}

std::string bar_of(double share, size_t width) {
  constexpr std::array kEighths = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const auto eighths = size_t(std::max(1.0, std::round(share * 8 * double(width))));
  std::string bar;
  for (size_t i = 0; i < eighths / 8; ++i) bar += "█";
  return padded(bar + kEighths[eighths % 8], width);
}

std::string markdown_text(const std::string& text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    if (std::string_view("\\`*_[]<>|&~$!").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string inputs_text(const Timed& timed) {
  Cells inputs;
  for (const auto& [name, fact] : timed.inputs) inputs.push_back(name + " " + fact.to_string());
  return join(inputs, " ");
}

}  // namespace

std::string verdict_on(const Speedup& speedup) {
  if (!speedup.interval) return "too few runs";
  return !speedup.is_significant() ? "no difference" : speedup.ratio > 1 ? "faster" : "slower";
}

std::string ratio_text(const Speedup& speedup) {
  const int digits = speedup.ratio < 0.1 ? 4 : 2;
  const std::string ratio = fmt::format("{:.{}f}×", speedup.ratio, digits);
  if (!speedup.interval) return ratio;
  return fmt::format("{0} ({1:.{3}f} to {2:.{3}f})", ratio, speedup.interval->low, speedup.interval->high, digits);
}

std::string rate_text(double per_second) {
  return per_second < 100 ? fmt::format("{:.3g}", per_second) : count_text(std::round(per_second));
}

std::vector<std::pair<const char*, double>> latency_figures(const Latency& l) {
  return {{"min", l.min}, {"median", l.median}, {"mean", l.mean},    {"p90", l.p90},
          {"p99", l.p99}, {"max", l.max},       {"stddev", l.stddev}};
}

std::string table_text(const BenchReport& report, const Style& style) {
  constexpr size_t kMinBar = 6, kMaxBar = 24;
  ShownTable table = shown_table(report, report.points[0].models.size() > 1);
  for (Cells& row : table.rows) std::ranges::transform(row, row.begin(), printable);
  align(table);
  std::vector<double> rates;
  for (const BenchPoint& point : report.points) {
    for (const Timed& timed : point.models) rates.push_back(timed.items_per_second());
  }
  const size_t used = display_width(join(table.rows[0], "  ")) + 2;
  const size_t width = std::clamp(table_columns() - std::min(used, table_columns()), kMinBar, kMaxBar);
  const double most = std::max(std::ranges::max(rates), 1e-300);
  std::string text;
  for (size_t i = 0; i < table.rows.size(); ++i) {
    Cells& row = table.rows[i];
    row.insert(row.begin() + ptrdiff_t(table.figures_end),
               i == 0 ? padded("", width) : bar_of(rates[i - 1] / most, width));
    std::string& bar = row[table.figures_end];
    if (&bar == &row.back()) bar.erase(bar.find_last_not_of(' ') + 1);
    bar = style.paint(Ink::Green, bar);
    std::string line = join(row, "  ");
    line.erase(line.find_last_not_of(' ') + 1);
    text += (i == 0 ? style.paint(Ink::Bold, line) : line) + "\n";
  }
  return text;
}

std::string table_markdown(const BenchReport& report) {
  ShownTable table = shown_table(report, true);
  const std::string precision(name_of(report.points[0].precision));
  if (!std::ranges::count(report.swept, "precision")) {
    for (Cells& row : table.rows) row.push_back(&row == table.rows.data() ? "precision" : precision);
  }
  for (Cells& row : table.rows) std::ranges::transform(row, row.begin(), markdown_text);
  table.rows.insert(table.rows.begin() + 1, Cells(table.rows[0].size(), "---"));
  align(table);
  for (size_t column = 0; column < table.rows[1].size(); ++column) {
    std::string& rule = table.rows[1][column];
    std::ranges::fill(rule, '-');
    if (column >= table.first_figure && column < table.figures_end) rule.back() = ':';
  }
  std::string text;
  for (const Cells& row : table.rows) text += "| " + join(row, " | ") + " |\n";
  return text;
}

std::string table_csv(const BenchReport& report) {
  std::string header, rows;
  for (const BenchPoint& point : report.points) {
    for (size_t i = 0; i < point.models.size(); ++i) {
      const Timed& timed = point.models[i];
      Cells names, cells;
      const auto add = [&](const std::string& name, const std::string& text) {
        if (std::ranges::count(names, csv_text_cell(name))) return;  // a condition that is swept
        names.push_back(csv_text_cell(name));
        cells.push_back(csv_text_cell(text));
      };
      const auto add_figure = [&](const std::string& name, std::optional<double> value) {
        add(name, value ? fmt::format("{:.6g}", *value) : "");
      };
      add("model", timed.model);
      for (size_t sweep = 0; sweep < report.swept.size(); ++sweep) add(report.swept[sweep], point.values[sweep]);
      add("threads", std::to_string(point.threads));
      add("precision", std::string(name_of(point.precision)));
      add("concurrency", std::to_string(timed.callers.value_or(1)));
      const Latency& l = timed.latency;
      for (const auto& [name, seconds] : latency_figures(l)) add_figure(std::string(name) + "_ms", seconds * 1e3);
      add_figure("cpu_ms", l.cpu * 1e3);
      add_figure("items_per_second", timed.items_per_second());
      add("iterations", std::to_string(l.iterations));
      add_figure("load_ms", timed.load_seconds * 1e3);
      add_figure("first_run_ms", timed.first_run_seconds * 1e3);
      if (point.models.size() > 1) {
        const Speedup speed = i == 0 ? Speedup() : point.speedup(i).inverse();
        add_figure("relative_speed", speed.ratio);
        add_figure("relative_speed_low", speed.interval ? std::optional(speed.interval->low) : std::nullopt);
        add_figure("relative_speed_high", speed.interval ? std::optional(speed.interval->high) : std::nullopt);
        add("verdict", i == 0 ? "" : verdict_on(speed));
      }
      add("inputs", inputs_text(timed));
      add("cpu", report.cpu);
      add("isa", report.isa);
      header = join(names, ",") + "\n";
      rows += join(cells, ",") + "\n";
    }
  }
  return header + rows;
}

}  // namespace tract::app
