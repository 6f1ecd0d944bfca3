#pragma once

#include "core/base/error.h"
#include "core/base/option_scope.h"
#include "test/support/program.h"

namespace tract::test {

inline const Scratch& fuzz_folder() {
  static const Scratch folder;
  return folder;
}

/// Refusing an input is fine. A crash, a hang or any other exception is a finding.
template <class Action>
void tolerate(Action action) {
  const OptionScope scope({MemoryBudget(1 << 20), 20});  // which keeps each input quick
  try {
    action();
  } catch (const Error&) {
    return;
  }
}

}  // namespace tract::test
