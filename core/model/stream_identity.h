#pragma once

#include <exception>

#include "core/model/model.h"
#include "core/pulse/pulse.h"
#include "core/pulse/state_file.h"

namespace tract {

/// What a stored state must share with the stream that resumes it: the model's file, weights, cut and streaming axes.
class StreamIdentity {
 public:
  StreamIdentity() = default;
  StreamIdentity(const Model& model, const PulsedGraph& pulsed);

  /// It reads the whole model, so it is not worked out until a state is stored or loaded.
  Fingerprint fingerprint() const;

 private:
  std::vector<FileBytes> files_;
  std::vector<std::string> settings_;
  /// Why the weights could not be read again. That matters only if a state is stored or loaded.
  std::exception_ptr failure_;
};

}  // namespace tract
