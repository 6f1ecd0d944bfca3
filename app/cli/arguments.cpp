#include "app/cli/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <utility>
#include "app/cli/version.h"
#include "tract/text.h"

namespace tract::app {
namespace {

using Commands = std::vector<std::unique_ptr<Command>>;

void add_flag(CLI::App& parser, const Flag& flag) {
  const size_t count = flag.value_count();
  const auto apply = [&flag, count](const CLI::results_t& words) {
    try {
      for (size_t at = 0; at + count <= words.size() && at < words.size(); at += std::max<size_t>(count, 1)) {
        flag.set(std::span(words).subspan(at, count));
      }
    } catch (const Error& error) {
      fail_with_hint<UsageError>(fmt::format("{}: {}", split(flag.names, ',').front(), error.what()), error.hint);
    }
    return true;
  };
  CLI::Option* option = parser.add_option(flag.names, apply, flag.help)->group(flag.group);
  if (count == 0) {
    option->expected(0)->disable_flag_override()->take_all();
  } else {
    option->type_size(int(count))->allow_extra_args(false)->option_text(flag.values);
    if (flag.is_repeatable) option->take_all();
  }
}

std::string examples_section(const std::string& examples) {
  std::string text = "Examples:";
  for (const std::string& line : split(examples, '\n')) text += "\n  " + line;
  return text;
}

std::string overview(const Commands& commands) {
  std::string text =
      "tract inspects, optimises, runs, streams, benchmarks and checks TensorFlow models.\n\n"
      "Usage: tract MODEL [COMMAND] [OPTIONS]\n\nCommands:\n";
  std::vector<std::string> examples;
  for (const auto& command : commands) {
    const Command::About about = command->about();
    text += fmt::format("  {:<13}{}\n", about.name, about.summary);
    if (about.takes_model) examples.push_back(split(about.examples, '\n').front());
  }
  return text + "\n'tract COMMAND --help' lists a command's options. 'tract --version' prints the version.\n" +
         "Exit codes: 0 done, 1 a check failed, 2 wrong usage, 3 the model or an input cannot be read or run.\n\n" +
         examples_section(join(examples, "\n")) + "\n";
}

[[noreturn]] void refuse_extra(const std::string& word, const Flags& flags, const Commands& commands,
                               const std::string& command) {
  std::vector<std::string> known;
  const bool is_flag = word.starts_with('-');
  if (is_flag) {
    for (const Flag& flag : flags.all()) std::ranges::move(split(flag.names, ','), std::back_inserter(known));
    std::ranges::sort(known);
  } else {
    for (const auto& other : commands) known.push_back(other->about().name);
  }
  fail_with_hint<UsageError>(is_flag ? fmt::format("unknown option '{}' for {}", word, command)
                                     : fmt::format("unexpected argument '{}'", word),
                             fmt::format("{} See 'tract {} --help'", suggest(word, known), command));
}

// The position of the command that has this name, or the number of commands.
size_t find_command(const Commands& commands, const std::string& word) {
  const auto is_named = [&](const std::unique_ptr<Command>& command) {
    const Command::About about = command->about();
    return word == about.name || (word == about.alias && !word.empty());
  };
  return std::ranges::find_if(commands, is_named) - commands.begin();
}

std::string help_text(Command& command) {
  const Command::About about = command.about();
  Options unused;
  const Flags flags = flags_of(command, unused);
  CLI::App parser(about.summary, "tract " + about.name);
  parser.footer(examples_section(about.examples));
  if (about.takes_model)
    parser.add_option("MODEL", "A GraphDef (binary or text), a SavedModel, or a checkpoint's .meta file");
  for (const Flag& flag : flags.all()) add_flag(parser, flag);
  return parser.help();
}

// Sets the flags, and gives the words that are neither flags nor their values.
std::vector<std::string> apply_flags(std::vector<std::string> words, const Flags& flags, const Commands& commands,
                                     const std::string& command) {
  CLI::App parser;
  parser.allow_extras()->set_help_flag();
  // CLI11 compares each new option with all the others in its group, which small groups make three times as quick.
  constexpr size_t kGroupSize = 6;
  CLI::App* group = nullptr;
  for (size_t i = 0; i < flags.all().size(); ++i) {
    if (i % kGroupSize == 0) group = parser.add_option_group({});
    add_flag(*group, flags.all()[i]);
  }
  try {
    std::ranges::reverse(words);
    parser.parse(words);
  } catch (const CLI::Error& error) {
    fail_with_hint<UsageError>(error.what(), fmt::format("see 'tract {} --help'", command));
  }
  std::vector<std::string> rest = parser.remaining();
  const auto end_of_flags = std::ranges::find(rest, "--");
  for (const std::string& word : std::span(rest.begin(), end_of_flags)) {
    if (word.size() > 1 && word.starts_with('-')) refuse_extra(word, flags, commands, command);
  }
  return rest;
}

// Reads the words as a call of the command `named`, or of the default one. Null if they name another.
std::unique_ptr<Command> parse_as(std::optional<size_t> named, const std::vector<std::string>& words,
                                  Options& options) {
  Commands commands = make_commands();
  Command& command = *commands[named.value_or(0)];
  const Command::About about = command.about();
  const Flags flags = flags_of(command, options);
  std::optional<size_t> found;
  std::vector<std::string> operands;
  bool may_be_command = true;
  for (const std::string& word : apply_flags(words, flags, commands, about.name)) {
    if (word == "--" && std::exchange(may_be_command, false)) continue;
    const size_t position = may_be_command && !found ? find_command(commands, word) : commands.size();
    position < commands.size() ? void(found = position) : operands.push_back(word);
  }
  if (found != named) return nullptr;
  if (operands.size() > about.takes_model) refuse_extra(operands[about.takes_model], flags, commands, about.name);
  if (about.takes_model && (operands.empty() || operands[0].empty()))
    fail_with_hint<UsageError>("no model is given", "for example: " + split(about.examples, '\n').front());
  if (about.takes_model) options.model = operands[0];
  if (options.pulse && !about.takes_pulse) fail<UsageError>("--pulse is for dump, run, bench and compare");
  if ((options.precision != Precision::F32 || !options.keep_f32.empty()) && !about.takes_pulse)
    fail<UsageError>("--precision and --keep-f32 are for dump, run, bench and compare");
  options.check();
  return std::move(commands[named.value_or(0)]);
}

}  // namespace

Flags flags_of(Command& command, Options& options) {
  Flags flags;
  flags.group("Options");
  command.declare(flags);
  if (command.about().takes_model) options.declare_model_flags(flags);
  options.declare_output_flags(flags);
  return flags;
}

Invocation parse_arguments(std::vector<std::string> words, Options& options) {
  if (std::ranges::count(words, "--version")) return {nullptr, fmt::format("tract {}\n", version())};
  if (words.empty()) fail_with_hint<UsageError>("no model is given", "try 'tract model.pb', or see 'tract --help'");
  const Commands commands = make_commands();
  // A command's name may stand anywhere, and may also be the value of a flag. Only parsing tells which.
  std::vector<std::optional<size_t>> candidates;
  for (const std::string& word : std::span(words.begin(), std::ranges::find(words, "--"))) {
    if (const size_t position = find_command(commands, word); position < commands.size())
      candidates.emplace_back(position);
  }
  if (std::ranges::count(words, "--help") || std::ranges::count(words, "-h") ||
      words == std::vector<std::string>{"help"})
    return {nullptr, candidates.empty() ? overview(commands) : help_text(*commands[*candidates[0]])};
  candidates.emplace_back();

  const Options defaults = options;
  std::exception_ptr first_error;
  for (const std::optional<size_t> candidate : candidates) {
    try {
      if (std::unique_ptr<Command> command = parse_as(candidate, words, options = defaults))
        return {std::move(command), {}};
    } catch (const UsageError&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  if (first_error) std::rethrow_exception(first_error);
  fail<UsageError>("it is not clear which word is the command; put it right after the model");
}

}  // namespace tract::app
