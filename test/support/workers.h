#pragma once

#include <exception>

#include "core/kernels/forced_workers.h"
#include "test/support/catch.h"

namespace tract::test {

/// Fails the test unless a worker thread runs a task while this lives.
class WorkersMustRun {
 public:
  WorkersMustRun() = default;
  WorkersMustRun(const WorkersMustRun&) = delete;
  ~WorkersMustRun() {
    if (std::uncaught_exceptions() == 0) CHECK(kernels::forced_worker_tasks() > tasks_before_);
  }

 private:
  size_t tasks_before_ = kernels::forced_worker_tasks();
};

}  // namespace tract::test
