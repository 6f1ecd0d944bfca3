// Runs every ```sh block of the manual, page by page, in a copy of docs/examples.
#include <filesystem>

#include "core/base/files.h"
#include "test/support/catch.h"
#include "test/support/program.h"

using namespace tract;
using namespace tract::test;
namespace fs = std::filesystem;

TEST_CASE("the manual's commands work") {
  constexpr std::string_view kOpening = "\n```sh\n";
  int blocks = 0;
  for (const fs::directory_entry& page : fs::directory_iterator(source_path("docs"))) {
    if (page.path().extension() != ".md") continue;
    const Scratch scratch;
    fs::copy(source_path("docs/examples"), scratch.path(""), fs::copy_options::recursive);
    const std::string text(read_file(page.path()).bytes);
    for (size_t at = 0; (at = text.find(kOpening, at)) != std::string::npos; ++blocks) {
      at += kOpening.size();
      const std::string commands = text.substr(at, text.find("```", at) - at);
      const Outcome outcome = scratch.shell("set -euo pipefail\n" + commands);
      CAPTURE(page.path().filename().string(), commands, outcome.err);
      CHECK(outcome.exit_code == 0);
    }
  }
  CHECK(blocks > 0);
}
