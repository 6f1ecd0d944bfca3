#include "app/cli/program.h"

#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "app/cli/arguments.h"
#include "app/cli/render/json.h"
#include "tract/inputs.h"
#include "tract/text.h"

namespace tract::app {
namespace {

enum ExitCode { kDone = 0, kCheckFailed = 1, kWrongUsage = 2, kCannotRun = 3 };

void print_to_stderr(const Options& options, std::string_view label, const std::string& message) {
  std::string text = Style(options.colour, STDERR_FILENO).paint(Ink::Red, label);
  text += " " + with_short_names(message, options) + "\n";
  std::fputs(text.c_str(), stderr);
}

// What the user needs to repeat a run in which unseeded ops drew, if any did.
std::vector<std::string> note_seed(const Options& options, Json& document) {
  const std::optional<int64_t> seed = options.op_seed.used();
  if (!seed) return {};
  document["op_seed"] = *seed;
  return {fmt::format("random ops drew with seed {0}; --op-seed {0} repeats that", *seed)};
}

ExitCode report_error(const Error& error, const Options& options, Json& document) {
  std::string text = printable(error.message());
  for (const std::string& line : error.details) text += "\n  " + printable(line);
  for (const std::string& line : note_seed(options, document)) text += "\n  " + line;
  if (!error.hint.empty()) text += "\n  hint: " + printable(error.hint);
  print_to_stderr(options, "error:", text);
  document["error"] = {{"message", error.message()},
                       {"node", text_or_null(error.node)},
                       {"op", text_or_null(error.op)},
                       {"details", error.details},
                       {"hint", text_or_null(error.hint)}};
  return dynamic_cast<const UsageError*>(&error) ? kWrongUsage : kCannotRun;
}

// A file that changes under its mapping makes any result worthless, and is the true cause of any failure.
std::unique_ptr<Report> run_on_unchanged_files(Command& command, const Options& options) {
  std::unique_ptr<Report> report;
  try {
    report = command.run(options);
  } catch (const std::exception&) {
    require_mapped_files_unchanged();
    throw;
  }
  require_mapped_files_unchanged();
  return report;
}

// The same command, with the sizes that it lacks.
std::string command_with(const std::vector<std::string>& words, const std::string& options) {
  std::vector<std::string> quoted = {"tract"};
  for (const std::string& word : words) quoted.push_back(shell_word(word));
  quoted.insert(std::ranges::find(quoted, "--"), options);
  return join(quoted, " ");
}

ExitCode execute(const std::vector<std::string>& words, Options& options, Invocation& invocation, Json& document) {
  apply_environment(options);
  invocation = parse_arguments(words, options);
  if (!invocation.command) {
    if (options.json) document["text"] = invocation.answer;
    if (!options.json) write_stdout(invocation.answer);
    return kDone;
  }
  set_up_log(options);
  const std::optional<int64_t> seed = invocation.command->op_seed();
  options.op_seed = seed ? OpSeed(*seed) : OpSeed::fresh();
  options.maps_files = true;
  const OptionScope scope = options.in_force();  // also for the files that the command reads itself
  const kernels::IsaScope isa(options.isa);      // also for what is computed while the model loads
  std::unique_ptr<Report> report;
  try {
    report = run_on_unchanged_files(*invocation.command, options);
  } catch (OpenSizesError& error) {
    if (!error.options.empty()) error.hint = "choose sizes, as in: " + command_with(words, error.options);
    throw;
  }
  std::vector<std::string> seed_notes = note_seed(options, document);
  if (options.json) {
    report->json(document);
    document["failures"] = report->failures;
  } else if (!options.quiet) {
    const Style style(options.colour, STDOUT_FILENO);
    const std::string text = with_short_names(report->text(style), options);
    if (!text.empty()) write_stdout(text + notes_text(std::exchange(seed_notes, {}), style));
  }
  // Where there is no report to hold it, as when a quiet check fails.
  if (!options.json && (!options.quiet || !report->failures.empty()))
    std::fputs(notes_text(seed_notes, Style(options.colour, STDERR_FILENO)).c_str(), stderr);
  for (const std::string& failure : report->failures) print_to_stderr(options, "failed:", printable(failure));
  if (report->error) std::rethrow_exception(report->error);
  return report->failures.empty() ? kDone : kCheckFailed;
}

template <class Action>
ExitCode guarded(const Options& options, Json& document, Action action) {
  try {
    return action();
  } catch (const Error& error) {
    return report_error(error, options, document);
  } catch (const std::bad_alloc&) {
    return report_error(Error("there is not enough memory; use smaller inputs or a larger machine"), options, document);
  } catch (const std::exception& error) {
    return report_error(Error(error.what()), options, document);
  }
}

}  // namespace

void run_program(const std::vector<std::string>& words) {
  Options options;
  options.words = words;
  options.json = std::ranges::count(words, "--json") > 0;  // known even if the other words cannot be parsed
  Json document = {{"schema", 1}};
  Invocation invocation;
  const ExitCode code = guarded(options, document, [&] { return execute(words, options, invocation, document); });
  // From here, so that what the command still holds is not freed piece by piece.
  std::exit(guarded(options, document, [&] {
    if (options.json) write_stdout(json_text(document));
    return code;
  }));
}

}  // namespace tract::app
