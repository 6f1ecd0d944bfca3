#pragma once

#include <optional>

#include "core/base/function_ref.h"
#include "core/base/subprocess.h"
#include "core/check/probes.h"
#include "core/check/reference.h"

namespace tract {

/// A format's own runtime in a Python process, for a live reference.
class PythonPeer {
 public:
  struct Runtime {
    /// "TensorFlow".
    std::string name;
    /// What `pip install` takes.
    std::string package;
    /// It imports what it needs from `python_peer`. Its first message is the runtime's version.
    std::string script;
  };

  PythonPeer(const Runtime& runtime, const std::string& python);

  /// With the version.
  const std::string& name() const { return name_; }

  /// The calls below belong in `exchange`. If the process ends meanwhile, that is an Error with its last lines.
  void talk(FunctionRef<void()> exchange);
  void send(std::string_view message) { process_->send(message); }
  void send_list(const std::vector<std::string>& items);
  void send_tensor(const Tensor& value);
  std::string receive() { return process_->receive(); }
  Tensor receive_tensor();
  /// Takes a message that is empty, or else says why the runtime cannot run the model.
  void require_success();

 private:
  [[noreturn]] void refuse(std::vector<std::string> lines) const;

  std::optional<Subprocess> process_;
  std::string name_;
};

/// The tensors that `--fix` gives, which a runtime has to be fed too.
std::vector<std::pair<TensorId, Tensor>> fixed_values(const Model& model);

/// For a runtime that is given tensors by name and asked for others by name, with no branches or loops to look into.
/// Its script ends with `serve(version, Runner)`, and `settings` are for that runner. The model is analysed, and must
/// outlive the reference.
std::unique_ptr<Reference> python_reference(const Model& model, const PythonPeer::Runtime& runtime,
                                            const std::string& python, const std::vector<std::string>& settings);

}  // namespace tract
