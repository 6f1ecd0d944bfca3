#pragma once

#include <string>
#include <vector>

namespace tract::test {

struct Outcome {
  int exit_code = 0;
  std::string out, err;
};

/// A folder that goes with the test, in which commands run.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  ~Scratch();

  std::string path(const std::string& name) const { return folder_ + "/" + name; }
  /// Gives the path.
  std::string write(const std::string& name, const std::string& bytes) const;
  std::string read(const std::string& name) const;
  bool has(const std::string& name) const;

  /// Runs a bash command here, with the built `tract` on the path.
  Outcome shell(const std::string& command) const;

 private:
  std::string folder_;
};

/// Of a file of the project, such as "docs/run.md".
std::string source_path(const std::string& name);

}  // namespace tract::test
