#include "app/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "app/version.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace tract::app {
namespace {

using Commands = std::vector<std::unique_ptr<Command>>;

// Each command's flags are declared only when they are asked for: that is a fair part of a short run.
class FlagTables {
 public:
  explicit FlagTables(const Commands& commands) : commands_(commands) {}

  int value_count(std::string_view word) {
    for (size_t i = 0; word.starts_with('-') && i < commands_.size(); ++i) {
      if (i == tables_.size()) tables_.push_back(flags_of(*commands_[i], unused_));
      for (const Flag& flag : tables_[i].all()) {
        if (flag.is_named(word)) return flag.value_count();
      }
    }
    return 0;
  }

 private:
  const Commands& commands_;
  Options unused_;
  std::vector<Flags> tables_;
};

// Takes the subcommand out of the words. It may stand anywhere, but is never the value of a flag.
std::unique_ptr<Command>* take_command(Commands& commands, std::vector<std::string>& words) {
  FlagTables flags(commands);
  std::vector<Command::About> abouts;
  for (const auto& command : commands) abouts.push_back(command->about());
  for (size_t at = 0; at < words.size() && words[at] != "--"; at += 1 + flags.value_count(words[at])) {
    for (size_t i = 0; i < commands.size(); ++i) {
      if (words[at].empty() || (words[at] != abouts[i].name && words[at] != abouts[i].alias)) continue;
      words.erase(words.begin() + ptrdiff_t(at));
      return &commands[i];
    }
  }
  return nullptr;
}

// As "--name", "--name=value", or a letter of "-qv".
bool may_give(std::string_view word, const Flag& flag) {
  if (word.starts_with("--")) return flag.is_named(word.substr(0, word.find('=')));
  return word.starts_with('-') && std::ranges::any_of(word.substr(1), [&](char letter) {
           return flag.is_named(std::string{'-', letter});
         });
}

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
  Commands commands = make_commands();
  std::unique_ptr<Command>* chosen = take_command(commands, words);
  const bool wants_help = std::ranges::count(words, "--help") || std::ranges::count(words, "-h");
  if (!chosen && (wants_help || words == std::vector<std::string>{"help"})) return {nullptr, overview(commands)};
  if (!chosen) chosen = &commands.front();

  const Command::About about = (*chosen)->about();
  const Flags flags = flags_of(**chosen, options);
  CLI::App parser(about.summary, "tract " + about.name);
  parser.footer(examples_section(about.examples))->allow_extras();
  if (about.takes_model) {
    const auto set_model = [&](const CLI::results_t& path) { return !(options.model = path[0]).empty(); };
    parser.add_option("MODEL", set_model, "A GraphDef (binary or text), a SavedModel, or a checkpoint's .meta file");
  }
  // CLI11 holds each new option against all the others, so it is told only of those that it will meet.
  for (const Flag& flag : flags.all()) {
    const auto gives_flag = [&](const std::string& word) { return may_give(word, flag); };
    if (wants_help || std::ranges::any_of(words, gives_flag)) add_flag(parser, flag);
  }
  if (wants_help) return {nullptr, parser.help()};
  try {
    std::ranges::reverse(words);
    parser.parse(words);
  } catch (const CLI::Error& error) {
    fail_with_hint<UsageError>(error.what(), fmt::format("see 'tract {} --help'", about.name));
  }
  for (const std::string& word : parser.remaining()) {
    if (word != "--") refuse_extra(word, flags, commands, about.name);
  }
  if (about.takes_model && options.model.empty()) {
    fail_with_hint<UsageError>("no model is given", "for example: " + split(about.examples, '\n').front());
  }
  if (options.pulse && !about.takes_pulse) fail<UsageError>("--pulse is for dump, run, bench and compare");
  options.check();
  return {std::move(*chosen), {}};
}

}  // namespace tract::app
