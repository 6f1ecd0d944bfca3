#include "tf/graph/export/size_limit.h"

#include "core/model/stages.h"

#include <set>

#include "core/base/error.h"
#include "core/graph/leaves.h"

namespace tract::tf {
namespace {

// Weights are compared by their first and last bytes only, so that the rest need not be read from disk.
constexpr size_t kSampledBytes = 64;

// Text takes up to four characters for a byte.
size_t file_bytes(size_t binary_bytes, Encoding encoding) {
  return binary_bytes * (encoding == Encoding::Text ? 4 : 1);
}

// At least. Equal constants are written once, and one whose elements are all the same as that element.
size_t constant_bytes(const Graph& graph) {
  std::set<std::tuple<size_t, std::string_view, std::string_view>> seen;
  size_t total = 0;
  for (const NodeId id : graph.order()) {
    const auto* constant = graph.node(id).as<Const>();
    if (!constant || !is_plain(constant->value.type()) || constant->value.byte_size() < kSampledBytes) continue;
    const Tensor& value = constant->value;
    const std::string_view bytes(reinterpret_cast<const char*>(value.unaligned_data()), value.byte_size());
    const std::string_view head = bytes.substr(0, kSampledBytes), tail = bytes.substr(bytes.size() - kSampledBytes);
    const bool may_be_uniform = head == tail && head.starts_with(head.substr(size_of(value.type())));
    if (!may_be_uniform && seen.emplace(bytes.size(), head, tail).second) total += bytes.size();
  }
  return total;
}

}  // namespace

size_t require_writable(size_t binary_bytes, Encoding encoding) {
  const size_t size = file_bytes(binary_bytes, encoding);
  if (size <= INT32_MAX) return size;
  fail_with_hint(
      fmt::format("the graph is too large to write: it takes {} MiB, and Protobuf's limit is 2 GiB", size >> 20),
      binary_bytes <= INT32_MAX ? "write it in the binary format"
                                : "write it in parts, with --input-node and --output-node");
}

void require_writable(const Graph& graph, Encoding encoding) {
  if (file_bytes(constant_bytes(graph), encoding) <= INT32_MAX) return;
  // Some may be sliced, or serve a branch that is never taken.
  Graph simplified = graph;
  run_passes(simplified, full_pipeline().declutter);
  require_writable(constant_bytes(simplified), encoding);
}

}  // namespace tract::tf
