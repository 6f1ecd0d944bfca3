// The man page and shell completions, made from the commands' own flags.
#include <algorithm>

#include "app/cli/arguments.h"
#include "app/cli/render/json.h"
#include "app/cli/version.h"
#include "tract/text.h"

namespace tract::app {
namespace {

struct Described {
  Command::About about;
  std::vector<Flag> flags;
};

// The flags' setters must not be called: their targets are gone.
std::vector<Described> describe_commands() {
  std::vector<Described> described;
  Options unused;
  for (const auto& command : make_commands()) described.push_back({command->about(), flags_of(*command, unused).all()});
  return described;
}

std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) escaped += letter == '\\' ? "\\e" : letter == '-' ? "\\-" : std::string(1, letter);
  return escaped;
}

std::string man_entry(const Flag& flag) {
  return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(join(split(flag.names, ','), ", ")), roff(flag.values),
                     roff(flag.help));
}

std::string man_page() {
  Options unused;
  Flags common;
  unused.declare_model_flags(common);
  unused.declare_output_flags(common);
  std::string page = fmt::format(
      ".TH TRACT 1 \"\" \"tract {}\"\n.SH NAME\ntract \\- inspect, optimise, run, stream, benchmark and check "
      "TensorFlow models\n"
      ".SH SYNOPSIS\n\\fBtract\\fR \\fIMODEL\\fR [\\fICOMMAND\\fR] [\\fIOPTIONS\\fR]\n.SH DESCRIPTION\n"
      "MODEL is a GraphDef (binary or text), a SavedModel, or a checkpoint's .meta file. The default command is dump.\n"
      ".SH COMMON OPTIONS\n",
      version());
  for (const Flag& flag : common.all()) page += man_entry(flag);
  page += ".SH COMMANDS\n";
  for (const auto& [about, flags] : describe_commands()) {
    page += fmt::format(".SS {}\n{}.\n", roff(about.name), roff(about.summary));
    for (const Flag& flag : flags) {
      if (!std::ranges::count(common.all(), flag.names, &Flag::names)) page += man_entry(flag);
    }
    page += ".PP\n.EX\n";
    for (const std::string& line : split(about.examples, '\n')) page += roff(line) + "\n";
    page += ".EE\n";
  }
  return page +
         ".SH EXIT STATUS\n0 if done and every check held; 1 if a check failed; 2 for wrong usage; 3 if the model or "
         "an input cannot be read, analysed or run.\n.SH ENVIRONMENT\nTRACT_ISA acts as \\-\\-isa. NO_COLOR turns "
         "colour "
         "off.\n";
}

std::string bash_completions() {
  std::string names, cases, defaults;
  for (const auto& [about, flags] : describe_commands()) {
    std::string words = "--help";
    for (const Flag& flag : flags) words += " " + join(split(flag.names, ','), " ");
    if (defaults.empty()) defaults = words;
    names += about.name + " ";
    cases += fmt::format("      {}{}{}) commands='' flags='{}' ;;\n", about.name, about.alias.empty() ? "" : "|",
                         about.alias, words);
  }
  return fmt::format(R"(_tract() {{
  local word current=${{COMP_WORDS[COMP_CWORD]}} commands='{}' flags='{}'
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case $word in
{}    esac
  done
  [[ $current == -* ]] || flags=$commands
  mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$current"; [[ $current == -* ]] || compgen -f -- "$current")
}}
complete -o filenames -F _tract tract
)",
                     names, defaults, cases);
}

std::string zsh_completions() {
  std::string names, cases, defaults;
  for (const auto& [about, flags] : describe_commands()) {
    std::string entries;
    for (const Flag& flag : flags) {
      for (const std::string& name : split(flag.names, ',')) entries += " " + shell_word(name + ":" + flag.help);
    }
    if (defaults.empty()) defaults = entries;
    names += " " + shell_word(about.name + ":" + about.summary);
    cases += fmt::format("    {}) commands=() flags=({} ) ;;\n", about.name, entries);
  }
  return fmt::format(R"(#compdef tract
local word
local -a commands=({} ) flags=({} )
for word in $words[2,CURRENT-1]; do
  case $word in
{}  esac
done
if [[ $PREFIX == -* ]]; then _describe option flags; else _describe command commands; _files; fi
)",
                     names, defaults, cases);
}

std::string fish_completions() {
  std::string script;
  for (const auto& [about, flags] : describe_commands()) {
    script += fmt::format("complete -c tract -a {} -d {}\n", about.name, shell_word(about.summary));
    for (const Flag& flag : flags) {
      script += fmt::format("complete -c tract -n '__fish_seen_subcommand_from {}'", about.name);
      for (const std::string& name : split(flag.names, ','))
        script += name[1] == '-' ? " -l " + name.substr(2) : " -s " + name.substr(1);
      script += fmt::format("{} -d {}\n", flag.values.empty() ? "" : " -r", shell_word(flag.help));
    }
  }
  return script;
}

struct Page : Report {
  std::string text(const Style& /*style*/) const override { return content; }
  void json(Json& document) const override { document["text"] = content; }
  std::string content;
};

class Generate : public Command {
 public:
  About about() const override {
    return {"generate",
            {},
            "Print the man page or a shell's completions",
            "tract generate --man | man -l -\nsource <(tract generate --bash)",
            false};
  }

  void declare(Flags& flags) override {
    const auto add = [&](const char* name, const char* help, std::string (*make)()) {
      flags.add_custom(name, {}, help, [this, make](auto) { chosen_.push_back(make); });
    };
    add("--man", "The man page", man_page);
    add("--bash", "Completions for bash", bash_completions);
    add("--zsh", "Completions for zsh", zsh_completions);
    add("--fish", "Completions for fish", fish_completions);
  }

  std::unique_ptr<Report> run(const Options& /*options*/) override {
    if (chosen_.size() != 1) fail<UsageError>("give one of --man, --bash, --zsh and --fish");
    auto page = std::make_unique<Page>();
    page->content = chosen_[0]();
    return page;
  }

 private:
  std::vector<std::string (*)()> chosen_;
};

}  // namespace

std::unique_ptr<Command> make_generate() { return std::make_unique<Generate>(); }

}  // namespace tract::app
