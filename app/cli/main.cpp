#include <csignal>

#include "app/cli/program.h"

int main(int argc, char** argv) {
  // A closed pipe or a file size limit must not end the program before it has given its verdict.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  tract::app::run_program({argv + 1, argv + argc});
}
