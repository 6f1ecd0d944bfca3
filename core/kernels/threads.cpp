#include "core/kernels/threads.h"

#include <pthread.h>
#include <pthreadpool.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#ifdef TRACT_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

#include "core/base/cgroup.h"
#include "core/base/signals.h"
#include "core/kernels/forced_workers.h"
#include "core/kernels/isa.h"
#include "core/kernels/tuning.h"

namespace tract::kernels {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

// ThreadSanitizer cannot see inside pthreadpool, so it is told of the order that the pool keeps.
#ifdef TRACT_THREAD_SANITIZER
void happens_before(void* event) { __tsan_release(event); }
void happens_after(void* event) { __tsan_acquire(event); }
#else
void happens_before(void* /*event*/) {}
void happens_after(void* /*event*/) {}
#endif

/// A pool waits for every worker, even one that has no core to run on. After such a stall the caller works alone
/// for a while, and for longer each time that it happens again.
class StallGuard {
 public:
  bool resting(Clock::time_point now) const { return now < rest_until_; }

  void note(Clock::duration waited, Clock::duration one_task, Clock::time_point now) {
    if (waited < milliseconds(tuning::kStallMs) + 2 * one_task) return;
    rest_factor_ = now - rest_until_ < 4 * waited ? std::min(2 * rest_factor_ + 1, tuning::kMaxRestFactor) : 0;
    rest_until_ = now + std::min<Clock::duration>(rest_factor_ * waited, milliseconds(tuning::kMaxRestMs));
  }

 private:
  Clock::time_point rest_until_;
  int rest_factor_ = 0;
};

std::atomic<bool> forcing = false;
std::atomic<size_t> forced_tasks = 0;

/// A number that changes in the child of a fork.
unsigned fork_generation() {
  static unsigned generation = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation;
}

int allowed_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

void force_workers(bool forced) { forcing = forced; }
bool workers_are_forced() { return forcing; }
size_t forced_worker_tasks() { return forced_tasks; }

int usable_cores() {
  const int cores = allowed_cores();
  if (cores == 1) return 1;
  static const size_t quota = cgroup_cpu_limit().value_or(CPU_SETSIZE);
  return static_cast<int>(std::min<size_t>(cores, quota));
}

struct Threads::Workers {
  ~Workers() {
    if (!is_inherited()) pthreadpool_destroy(handle);
  }

  /// A fork copies no workers, so its child can neither use the parent's pool nor wait for it to end.
  bool is_inherited() const { return generation != fork_generation(); }

  struct Job {
    Workers& pool;
    FunctionRef<void(size_t, int)> body;
    bool flush_denormals = FlushDenormals::active();
    Isa isa = current_isa();
    bool is_forced = forcing;
    std::atomic<bool> worker_came = false;
    std::thread::id caller = std::this_thread::get_id();
    alignas(64) size_t caller_tasks = 0;
    Clock::time_point caller_finished;
  };

  static void run_task(void* context, size_t task) {
    happens_after(context);
    Job& job = *static_cast<Job*>(context);
    if (std::this_thread::get_id() == job.caller) {
      if (job.is_forced) job.worker_came.wait(false, std::memory_order_relaxed);
      job.body(task, 0);
      ++job.caller_tasks;
      job.caller_finished = Clock::now();
      return;
    }
    thread_local const int worker = ++job.pool.named_workers;
    if (job.is_forced) {
      // Relaxed, or ThreadSanitizer would take the tasks to be in order.
      forced_tasks.fetch_add(1, std::memory_order_relaxed);
      job.worker_came.store(true, std::memory_order_relaxed);
      job.worker_came.notify_one();
    }
    const FlushDenormals mode(job.flush_denormals);
    const IsaScope scope(job.isa);
    job.body(task, worker);
    happens_before(&job.caller_finished);
  }

  /// Starting workers can take longer than a small model does, so the caller first works alone for a while. Gives the
  /// number of tasks that it has done.
  size_t start_when_worthwhile(int threads, size_t tasks, FunctionRef<void(size_t, int)> body) {
    size_t done = 0;
    for (; done < tasks && worked_alone < milliseconds(tuning::kWorkBeforeWorkersMs) && !forcing; ++done) {
      const Clock::time_point start = Clock::now();
      body(done, 0);
      worked_alone += Clock::now() - start;
    }
    if (done == tasks) return done;
    started = true;
    threads = std::min(threads, std::max(allowed_cores(), forcing ? 2 : 1));
    const SignalsDeferred deferred;  // for good in the workers, or one could end the process while a file is written
    if (threads > 1) handle = pthreadpool_create(threads);
    return done;
  }

  /// False if the caller had better do the work alone.
  bool share(size_t tasks, FunctionRef<void(size_t, int)> body) {
    if (handle == nullptr) return false;
    const Clock::time_point start = Clock::now();
    if (stalls.resting(start) && !forcing) return false;
    Job job{.pool = *this, .body = body};
    happens_before(&job);
    pthreadpool_parallelize_1d(handle, run_task, &job, tasks, job.is_forced ? PTHREADPOOL_FLAG_YIELD_WORKERS : 0);
    happens_after(&job.caller_finished);
    if (job.caller_tasks > 0) {
      const Clock::time_point end = Clock::now();
      stalls.note(end - job.caller_finished, (job.caller_finished - start) / job.caller_tasks, end);
    }
    return true;
  }

  pthreadpool_t handle = nullptr;
  unsigned generation = fork_generation();
  bool started = false;
  Clock::duration worked_alone = {};
  std::atomic<int> named_workers = 0;
  StallGuard stalls;
};

Threads::Threads(int count) : count_(std::max(count, 1)) {}
Threads::~Threads() = default;

void Threads::for_each(size_t tasks, FunctionRef<void(size_t, int)> body) {
  size_t done = 0;
  if (tasks > 1 && available() > 1) {
    if (!pool_ || pool_->is_inherited()) pool_ = std::make_unique<Workers>();
    if (!pool_->started) done = pool_->start_when_worthwhile(count_, tasks, body);
    const auto rest = [&](size_t task, int worker) { body(done + task, worker); };
    if (done == tasks || (done == 0 ? pool_->share(tasks, body) : pool_->share(tasks - done, rest))) return;
  }
  for (; done < tasks; ++done) body(done, 0);
}

}  // namespace tract::kernels
