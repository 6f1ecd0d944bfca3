#include "core/model/context_session.h"

namespace tract {

ContextSession::ContextSession(RunOptions chosen, int thread_count)
    : Session(thread_count), options(std::move(chosen)) {
  max_iterations = options.limits.loop_iterations.value_or(max_iterations);
}

std::shared_ptr<ContextSession> ContextSession::start(const RunOptions& chosen, const RunOptions& defaults) {
  if (chosen.stage || chosen.pulse) fail<UsageError>("the stage and the pulse are options of optimise() and pulse()");
  if (chosen.isa) fail<UsageError>("the instruction set is an option of optimise() and pulse()");
  if (chosen.precision != Precision::F32 || !chosen.keep_f32.empty())
    fail<UsageError>("the precision is an option of optimise() and pulse()");
  RunOptions options = defaults;
  const RunOptions merged = chosen.with_defaults(defaults.limits, defaults.op_seed);
  options.limits = merged.limits;
  options.op_seed = merged.op_seed;
  if (chosen.threads) options.threads = chosen.threads;
  return std::make_shared<ContextSession>(options, int(options.threads.value_or(1)));
}

}  // namespace tract
