#include "core/data/batching.h"

#include <algorithm>
#include <bit>

#include "core/data/batch_flow.h"
#include "core/graph/analysis.h"

namespace tract {
namespace {

// A batch's largest tensor then stays in a core's L2 cache, with its neighbour. Larger ones gain nothing on a CPU.
constexpr double kBatchBytes = 256 << 10;
constexpr int64_t kMaxDefaultBatch = 256;
// Files take long to decode, and so may a run that is not batched. A few dozen of them should still use every core.
constexpr int64_t kMaxSlowSamples = 16;

// The symbol, if the first dim is just that.
std::optional<std::string> leading_symbol(const Fact& fact) {
  const std::vector<std::string> symbols = fact.dim(0).symbols();
  return symbols.size() == 1 && fact.dim(0) == Dim::symbol(symbols[0]) ? std::optional(symbols[0]) : std::nullopt;
}

// A power of two, for a graph whose symbols those sizes bind for one sample.
int64_t samples_in_cache(const Graph& graph, const Bindings& sizes) {
  double largest = 1;
  for (const NodeId id : graph.order()) {
    for (const Output& output : graph.node(id).outputs) {
      if (output.fact.value) continue;
      const std::optional<int64_t> elements = output.fact.size().bind(sizes).integer();
      largest = std::max(largest, double(elements.value_or(0)) * double(size_of(output.fact.type.value_or(Type::F32))));
    }
  }
  return int64_t(std::bit_floor(uint64_t(std::clamp<double>(kBatchBytes / largest, 1, kMaxDefaultBatch))));
}

// With one symbol for all the batch's dims, and sizes for the others.
BatchFlow trace_stacked(Graph graph, const std::vector<std::string>& batch_symbols, Bindings sizes) {
  std::map<std::string, std::string> merged;
  for (const std::string& symbol : batch_symbols) {
    sizes.erase(symbol);
    if (symbol != batch_symbols[0]) merged[symbol] = batch_symbols[0];
  }
  bind_symbols(graph, sizes);
  merge_symbols(graph, merged);
  return trace_batch(graph, batch_symbols[0]);
}

}  // namespace

Batching::Batching(const DataSet& data) {
  const Graph& graph = data.model().graph;
  const Facts inputs = graph.input_facts();
  Facts first;
  for (const Tensor& value : data.first_inputs()) first.push_back(Fact::like(value));
  const Bindings sizes = match_inputs(graph, first);

  BatchFlow flow;
  std::vector<std::string> symbols;
  Bindings common = sizes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!data.fed_inputs()[i]) continue;
    for (int axis = 1; axis < inputs[i].rank().value_or(0) && !data.has_fixed_shape(i); ++axis) {
      for (const std::string& symbol : inputs[i].dim(axis).symbols()) common.erase(symbol);
    }
    if (const std::optional<std::string> symbol = leading_symbol(inputs[i])) {
      symbols.push_back(*symbol);
    } else {
      flow = {BatchFlow::Verdict::Mixed,
              fmt::format("the first dim of '{}' {} is not open", graph.inputs()[i].name, inputs[i].to_string())};
    }
  }
  for (const Fact& input : inputs) is_stacked_.push_back(std::ranges::count(symbols, leading_symbol(input)) > 0);
  for (const NamedOutlet& output : graph.outputs()) output_facts.push_back(graph.fact(output.outlet).bind(common));

  const std::optional<int64_t> asked = data.options().batch;
  if (symbols.empty()) flow.verdict = BatchFlow::Verdict::Mixed;
  if (flow.verdict == BatchFlow::Verdict::Separate && asked != 1) flow = trace_stacked(graph, symbols, sizes);
  if (asked > 1 && flow.verdict == BatchFlow::Verdict::Mixed) {
    fail_with_hint<UsageError>(fmt::format("--batch {} cannot be used, as {}", *asked, flow.reason),
                               "leave it out; the samples then run one at a time, on all cores");
  }
  const bool is_batched = flow.verdict == BatchFlow::Verdict::Separate;
  const bool has_files = !data.options().table && data.options().lines.empty();
  int64_t worthwhile = samples_in_cache(graph, sizes);
  if (has_files || !is_batched) worthwhile = std::min(worthwhile, kMaxSlowSamples);
  size_ = asked.value_or(is_batched ? worthwhile : 1);
  chunk_size_ = std::max<int64_t>(worthwhile / size_, 1) * size_;
  if (flow.verdict == BatchFlow::Verdict::Unknown && (size_ > 1 || worthwhile > 1))
    note_ = flow.reason + (asked ? "; --batch takes it that it does" : ", so they run one at a time (see --batch)");
}

bool Batching::may_join(const DataSample& a, const DataSample& b) const {
  if (a.runs.size() != 1 || b.runs.size() != 1) return false;
  for (size_t i = 0; i < is_stacked_.size(); ++i) {
    const Tensor &x = a.runs[0][i], &y = b.runs[0][i];
    const bool fits = is_stacked_[i] ? x.rank() > 0 && x.dim(0) == 1 : x.unaligned_data() == y.unaligned_data();
    if (!fits || x.type() != y.type() || x.shape() != y.shape()) return false;
  }
  return true;
}

std::vector<std::vector<DataSample*>> Batching::group(std::span<DataSample> samples) const {
  std::vector<std::vector<DataSample*>> batches;
  for (DataSample& sample : samples) {
    if (sample.error) continue;
    const auto batch = std::find_if(batches.rbegin(), batches.rend(), [&](const std::vector<DataSample*>& other) {
      return std::ssize(other) < size_ && may_join(*other[0], sample);
    });
    (batch == batches.rend() ? batches.emplace_back() : *batch).push_back(&sample);
  }
  return batches;
}

Tensors Batching::stack(std::span<DataSample* const> batch) const {
  Tensors inputs = batch[0]->runs[0];
  for (size_t i = 0; i < inputs.size() && batch.size() > 1; ++i) {
    if (!is_stacked_[i]) continue;
    const int64_t elements = inputs[i].size();
    Shape shape = inputs[i].shape();
    shape[0] = std::ssize(batch);
    inputs[i] = Tensor(inputs[i].type(), std::move(shape));
    for (int64_t row = 0; row < std::ssize(batch); ++row)
      copy_elements(inputs[i], row * elements, batch[row]->runs[0][i], 0, elements);
  }
  return inputs;
}

bool Batching::split(const Tensors& outputs, std::span<DataSample* const> batch) {
  const int64_t rows = std::ssize(batch);
  if (!std::ranges::all_of(outputs, [&](const Tensor& output) { return output.rank() > 0 && output.dim(0) == rows; }))
    return false;
  for (DataSample* sample : batch) sample->outputs.assign(1, {});
  for (const Tensor& output : outputs) {
    Shape shape = output.shape();
    shape[0] = 1;
    for (int64_t row = 0; row < rows; ++row) {
      Tensor& own = batch[row]->outputs[0].emplace_back(output.type(), shape);
      copy_elements(own, 0, output, row * own.size(), own.size());
    }
  }
  return true;
}

}  // namespace tract
