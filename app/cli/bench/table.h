#pragma once

#include "app/cli/bench/report.h"

// A report's figures with a row for each point and model.
namespace tract::app {

/// With a bar for each row's throughput.
std::string table_text(const BenchReport& report, const Style& style);
std::string table_markdown(const BenchReport& report);
std::string table_csv(const BenchReport& report);

/// "faster", "slower", "no difference" or "too few runs".
std::string verdict_on(const Speedup& speedup);
/// "1.25× (1.21 to 1.30)".
std::string ratio_text(const Speedup& speedup);
/// "151k", "23.5".
std::string rate_text(double per_second);
/// By their names in JSON and CSV.
std::vector<std::pair<const char*, double>> latency_figures(const Latency& latency);

}  // namespace tract::app
