#include "core/data/data_set_runner.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/base/signals.h"
#include "core/graph/leaves.h"

namespace tract {
namespace {

// How many chunks each thread may be ahead of the oldest, so that one slow sample holds up no other thread.
constexpr size_t kChunksPerThread = 4;

bool is_unsupported_op(const Graph& graph, const Error& error) {
  return std::ranges::any_of(graph.order(), [&](NodeId id) {
    Error own("");
    if (graph.node(id).as<Opaque>()) graph.node(id).blame(own);
    return !own.node.empty() && own.node == error.node;
  });
}

}  // namespace

// Hands chunks of records to the workers, and their samples to the caller in the same order.
class DataSetRunner::ChunkQueue {
 public:
  struct Chunk {
    std::vector<DataSample> samples;
    std::optional<double> share_read;
    bool is_done = false;
  };

  ChunkQueue(DataSet& data, int64_t chunk_size, size_t capacity)
      : data_(data), chunk_size_(chunk_size), capacity_(capacity) {}

  /// Null when there is no more to do. The chunk is the worker's until it calls `finish`.
  Chunk* start(std::vector<SampleRecord>& records) {
    const std::lock_guard reading(reading_);  // apart from the other lock, as a pipe may keep it waiting
    records.clear();
    if (!wait_for_room()) return nullptr;
    for (std::optional<SampleRecord> record; std::ssize(records) < chunk_size_ && (record = data_.next());)
      records.push_back(std::move(*record));
    const std::lock_guard lock(mutex_);
    has_read_all_ = std::ssize(records) < chunk_size_;
    return &chunks_.emplace_back(Chunk{.share_read = data_.share_read()});
  }

  void finish(Chunk& chunk) {
    const std::lock_guard lock(mutex_);
    chunk.is_done = true;
    if (&chunk == &chunks_.front()) has_result_.notify_one();
  }

  /// The oldest chunk, once it is done. Nothing at the end.
  std::optional<Chunk> take() {
    std::unique_lock lock(mutex_);
    has_result_.wait(lock, [&] { return failure_ || (chunks_.empty() ? has_read_all_ : chunks_.front().is_done); });
    if (failure_) std::rethrow_exception(failure_);
    if (chunks_.empty()) return std::nullopt;
    Chunk chunk = std::move(chunks_.front());
    chunks_.pop_front();
    has_room_.notify_one();
    return chunk;
  }

  /// `take` throws the failure, if there is one.
  void stop(const std::exception_ptr& failure = nullptr) {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
    if (!failure_) failure_ = failure;
    has_room_.notify_all();
    has_result_.notify_one();
  }

 private:
  bool wait_for_room() {
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, [&] { return is_stopped_ || has_read_all_ || chunks_.size() < capacity_; });
    return !is_stopped_ && !has_read_all_;
  }

  DataSet& data_;
  const int64_t chunk_size_;
  const size_t capacity_;
  std::mutex reading_, mutex_;
  std::condition_variable has_room_, has_result_;
  std::deque<Chunk> chunks_;
  bool has_read_all_ = false, is_stopped_ = false;
  std::exception_ptr failure_;
};

DataSetRunner::DataSetRunner(DataSet& data, const RunOptions& options)
    : data_(data), options_(options), batching_(data), runnable_(data.model().optimise(options)) {}

DataSetProgress DataSetRunner::run(FunctionRef<bool(std::span<const DataSample>, const DataSetProgress&)> take) {
  const int threads = options_.thread_count();
  ChunkQueue queue(data_, batching_.chunk_size(), kChunksPerThread * threads);
  std::vector<std::jthread> workers;
  DataSetProgress progress;
  try {
    {
      const SignalsDeferred deferred;  // for good in the workers, or one could end the process while a file is written
      for (int i = 0; i < threads; ++i) workers.emplace_back([&] { work(queue); });
    }
    while (const std::optional<ChunkQueue::Chunk> chunk = queue.take()) {
      progress.samples += std::ssize(chunk->samples);
      progress.bad += std::ranges::count_if(chunk->samples, [](const DataSample& s) { return s.error.has_value(); });
      progress.share = chunk->share_read;
      if (!take(chunk->samples, progress)) break;
    }
  } catch (...) {
    queue.stop();
    throw;
  }
  queue.stop();
  return progress;
}

void DataSetRunner::work(ChunkQueue& queue) const {
  try {
    const OptionScope of_model = data_.model().options.in_force(), of_run = options_.in_force();
    const kernels::IsaScope isa(options_.isa);
    Context context = runnable_.start(1);
    std::vector<SampleRecord> records;
    while (ChunkQueue::Chunk* chunk = queue.start(records)) {
      chunk->samples.reserve(records.size());
      for (const SampleRecord& record : records) chunk->samples.push_back(data_.decode(record));
      for (const std::vector<DataSample*>& batch : batching_.group(chunk->samples)) run_batch(context, batch);
      for (DataSample& sample : chunk->samples) sample.runs = std::vector<Tensors>();
      queue.finish(*chunk);
    }
  } catch (...) {
    queue.stop(std::current_exception());
  }
}

// A batch that fails is run again sample by sample, which finds those that are to blame.
void DataSetRunner::run_batch(Context& context, std::span<DataSample* const> batch) const {
  const auto succeeds = [&] {
    try {
      context.thaw({});
      return Batching::split(context.run(batching_.stack(batch)), batch);
    } catch (const Error&) {
      return false;
    }
  };
  if (batch.size() > 1 && succeeds()) return;
  for (DataSample* sample : batch) run_alone(context, *sample);
}

void DataSetRunner::run_alone(Context& context, DataSample& sample) const {
  context.thaw({});
  sample.outputs.clear();
  try {
    for (const Tensors& inputs : sample.runs) {
      Tensors& kept = sample.outputs.emplace_back();
      for (const Tensor& output : context.run(inputs)) kept.push_back(output.owned());
    }
  } catch (const Error& error) {
    if (is_unsupported_op(data_.model().graph, error)) throw;
    sample.error = error;
    sample.outputs.clear();
  }
}

}  // namespace tract
