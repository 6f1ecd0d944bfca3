#include "test/support/program.h"

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>

#include "core/base/error.h"
#include "core/base/files.h"

namespace tract::test {

namespace fs = std::filesystem;

Scratch::Scratch() : folder_(fs::temp_directory_path() / "tract-test-XXXXXX") {
  if (!mkdtemp(folder_.data())) fail("cannot make a folder like '{}'", folder_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string Scratch::write(const std::string& name, const std::string& bytes) const {
  fs::create_directories(fs::path(path(name)).parent_path());
  write_file(path(name), bytes);
  return path(name);
}

std::string Scratch::read(const std::string& name) const { return std::string(read_file(path(name)).bytes); }

bool Scratch::has(const std::string& name) const { return fs::exists(path(name)); }

Outcome Scratch::shell(const std::string& command) const {
  write(".command", command);
  const std::string line = fmt::format("cd '{}' && PATH='{}':\"$PATH\" bash .command </dev/null >.out 2>.err", folder_,
                                       fs::path(TRACT_PROGRAM).parent_path().string());
  const int status = std::system(line.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read(".out"), read(".err")};
}

std::string source_path(const std::string& name) { return TRACT_SOURCE_DIR "/" + name; }

}  // namespace tract::test
