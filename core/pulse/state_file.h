#pragma once

#include <string_view>

#include "core/graph/kernel.h"

namespace tract {

/// Tells the model that a state belongs to from others. It is the same on every machine and in every release.
class Fingerprint {
 public:
  void add(std::string_view bytes);
  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 0xcbf29ce484222325;
};

/// An .npz of the state's tensors, the format's version and the fingerprint.
void write_state(const std::string& path, const FrozenState& state, Fingerprint model);

/// A file that is damaged, of a later format or of another model is an Error.
FrozenState read_state(const std::string& path, Fingerprint model);

}  // namespace tract
