#include "app/cli/command.h"

namespace tract::app {

std::string notes_text(const std::vector<std::string>& notes, const Style& style) {
  std::string text;
  for (const std::string& note : notes) text += style.paint(Ink::Dim, printable(note)) + "\n";
  return text;
}

// Each is defined in the file of its name.
std::unique_ptr<Command> make_dump();
std::unique_ptr<Command> make_analyse();
std::unique_ptr<Command> make_optimize();
std::unique_ptr<Command> make_run();
std::unique_ptr<Command> make_bench();
std::unique_ptr<Command> make_compare();
std::unique_ptr<Command> make_list_ops();
std::unique_ptr<Command> make_generate();

std::vector<std::unique_ptr<Command>> make_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  commands.push_back(make_dump());
  commands.push_back(make_analyse());
  commands.push_back(make_optimize());
  commands.push_back(make_run());
  commands.push_back(make_bench());
  commands.push_back(make_compare());
  commands.push_back(make_list_ops());
  commands.push_back(make_generate());
  return commands;
}

}  // namespace tract::app
