#include "core/kernels/threads.h"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <limits>
#include <memory>
#include <thread>
#include <vector>

#include "core/kernels/thread_trial.h"
#include "test/core/kernels/each_isa.h"
#include "test/support/workers.h"

namespace tract::kernels {

TEST_CASE("each task runs once, and never two at once on a worker") {
  const test::WorkersMustRun workers;
  for (int count : {1, 2, 5}) {
    Threads threads(count);
    std::vector<int> runs(1000);
    std::vector<std::atomic<int>> busy(count);
    std::atomic<int> clashes = 0;
    threads.for_each(runs.size(), [&](size_t task, int worker) {
      clashes += busy.at(worker)++;
      ++runs[task];
      --busy[worker];
    });
    CHECK(clashes == 0);
    CHECK(runs == std::vector<int>(1000, 1));
  }
}

TEST_CASE("workers leave signals to the caller") {
  const test::WorkersMustRun workers;
  Threads threads(2);
  std::atomic<int> mistakes = 0;
  threads.for_each(20, [&](size_t, int worker) {
    sigset_t held;
    pthread_sigmask(SIG_BLOCK, nullptr, &held);
    mistakes += sigismember(&held, SIGINT) != (worker != 0);
  });
  CHECK(mistakes == 0);
}

TEST_CASE("denormals are flushed on every worker, and only while the guard lives") {
  const test::WorkersMustRun workers;
  Threads threads(2);
  const auto count_zeros = [&] {
    std::atomic<int> zeros = 0;
    threads.for_each(1000, [&](size_t, int) {
      volatile float tiny = std::numeric_limits<float>::min();
      zeros += tiny / 4 == 0;
    });
    return zeros.load();
  };
  {
    const FlushDenormals flush;
    CHECK(count_zeros() == 1000);
  }
  CHECK(count_zeros() == 0);
}

TEST_CASE("work is whole when workers start in the middle of it") {
  force_workers(false);
  std::vector<int> runs(100);
  Threads(2).for_each(runs.size(), [&](size_t task, int) {
    if (task == 10) std::this_thread::sleep_for(std::chrono::milliseconds(4));
    ++runs[task];
  });
  force_workers(true);
  CHECK(runs == std::vector<int>(100, 1));
}

TEST_CASE("the child of a fork can use and destroy threads that had started") {
  const auto shares_work = [](Threads& threads) {
    std::atomic<int> done = 0, by_workers = 0;
    threads.for_each(50, [&](size_t, int worker) {
      ++done;
      by_workers += worker == 1;
    });
    return done == 50 && by_workers > 0;
  };
  auto used = std::make_unique<Threads>(2), unused = std::make_unique<Threads>(2);
  REQUIRE(shares_work(*used));
  REQUIRE(shares_work(*unused));
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    unused.reset();
#ifdef TRACT_THREAD_SANITIZER
    _exit(0);  // ThreadSanitizer lets no such child start a thread
#endif
    const bool worked = shares_work(*used);
    used.reset();
    _exit(worked ? 0 : 1);
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
  CHECK(shares_work(*used));
}

TEST_CASE("a trial keeps to the faster way, and follows when that changes") {
  ThreadTrial trial;
  const auto runs_alone = [&](double shared, double alone) {
    int count = 0;
    for (int run = 0; run < 10'000; ++run) {
      count += trial.next_is_alone();
      trial.note(trial.next_is_alone() ? alone : shared);
    }
    return count;
  };
  CHECK(runs_alone(1e-2, 1e-3) == 0);
  CHECK(runs_alone(1e-3, 5e-4) > 9'000);
  CHECK(runs_alone(5e-4, 1e-3) < 1'000);
}

TEST_CASE("instruction sets are named and limited") {
  for_each_isa([] { CHECK(parse_isa(isa_name(current_isa())) == current_isa()); });
  CHECK(current_isa() == supported_isas().back());
  CHECK_FALSE(parse_isa("mmx"));
}

}  // namespace tract::kernels
