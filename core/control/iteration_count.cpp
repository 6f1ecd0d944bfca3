#include "core/control/iteration_count.h"

#include "core/base/error.h"
#include "core/base/text.h"

namespace tract::ops {
namespace {

thread_local int open_loops = 0;
thread_local int64_t taken = 0;

}  // namespace

IterationCount::IterationCount(int64_t limit) : limit_(limit) {
  if (open_loops++ == 0) taken = 0;
}

IterationCount::~IterationCount() { --open_loops; }

void IterationCount::add_one() const {
  if (++taken <= limit_) return;
  fail_with_hint(fmt::format("the loop has not ended after the limit of {}", counted(limit_, "iteration")),
                 "if it does end, raise the limit with --loop-limit");
}

void IterationCount::add_frames(int64_t frames) {
  if (open_loops > 0) taken += frames;
}

}  // namespace tract::ops
