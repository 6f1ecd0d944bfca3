#include "core/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <atomic>

#include "core/base/printable.h"

namespace tract {
namespace {

std::atomic<LogLevel> least_level = LogLevel::Warning;

// Made on first use and kept out of spdlog's registry, so that a run that logs nothing pays nothing.
spdlog::logger& logger() {
  static spdlog::logger made = [] {
    spdlog::logger plain("tract", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    plain.set_pattern("%v");
    plain.set_level(spdlog::level::debug);
    return plain;
  }();
  return made;
}

}  // namespace

void set_log_level(LogLevel level) { least_level = level; }

void log_warning(std::string_view message) {
  if (least_level <= LogLevel::Warning) logger().warn("warning: {}", printable(message));
}

void log_note(std::string_view message) {
  if (least_level <= LogLevel::Note) logger().info("{}", printable(message));
}

void log_detail(std::string_view message) {
  if (least_level <= LogLevel::Detail) logger().debug("{}", printable(message));
}

}  // namespace tract
