#include "core/kernels/threads.h"

#include <atomic>
#include <chrono>
#include <csignal>
#include <limits>
#include <thread>
#include <vector>

#include "core/kernels/thread_trial.h"
#include "test/kernels/each_isa.h"

namespace tract::kernels {

TEST_CASE("each task runs once, and never two at once on a worker") {
  for (int count : {1, 2, 5}) {
    Threads threads(count);
    std::vector<int> runs(1000);
    std::vector<std::atomic<int>> busy(count);
    std::atomic<int> clashes = 0;
    threads.for_each(runs.size(), [&](size_t task, int worker) {
      clashes += busy.at(worker)++;
      if (task == 10) std::this_thread::sleep_for(std::chrono::milliseconds(4));  // so that the workers start
      ++runs[task];
      --busy[worker];
    });
    CHECK(clashes == 0);
    CHECK(runs == std::vector<int>(1000, 1));
  }
}

TEST_CASE("workers leave signals to the caller") {
  Threads threads(2);
  std::atomic<int> mistakes = 0;
  threads.for_each(20, [&](size_t, int worker) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    sigset_t held;
    pthread_sigmask(SIG_BLOCK, nullptr, &held);
    mistakes += sigismember(&held, SIGINT) != (worker != 0);
  });
  CHECK(mistakes == 0);
}

TEST_CASE("denormals are flushed on every worker, and only while the guard lives") {
  Threads threads(2);
  const auto count_zeros = [&] {
    std::atomic<int> zeros = 0;
    threads.for_each(1000, [&](size_t task, int) {
      if (task < 2) std::this_thread::sleep_for(std::chrono::milliseconds(4));  // so that a worker has its turn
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
