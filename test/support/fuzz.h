#pragma once

#include "core/base/error.h"
#include "core/base/limits.h"
#include "test/support/program.h"

namespace tract::test {

inline const Scratch& fuzz_folder() {
  static const Scratch folder;
  return folder;
}

/// Refusing an input is fine. A crash, a hang or any other exception is a finding.
template <class Action>
void tolerate(Action action) {
  set_memory_limit(1 << 20);  // which keeps each input quick
  try {
    action();
  } catch (const Error&) {
    return;
  }
}

}  // namespace tract::test
