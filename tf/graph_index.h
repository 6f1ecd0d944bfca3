#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tf/schema_fwd.h"

namespace tract::pb {
class FunctionDef;
}

namespace tract::tf {

/// An output of a node of a GraphDef.
struct TensorId {
  uint32_t node = 0;
  uint32_t port = 0;
  auto operator<=>(const TensorId&) const = default;
};

/// "node" for port 0, and otherwise "node:port".
std::string tensor_name(std::string_view node, uint32_t port);

class FunctionLibrary;

/// The edges of a GraphDef or a function, by position. The GraphDef must outlive it.
/// Calls are inlined: the node `n` of the function that `call` calls is an entry `call/n`, after the file's own.
class GraphIndex {
 public:
  struct Entry {
    const pb::NodeDef* def = nullptr;
    std::string_view name, op;
    /// For an inlined call, these are its function's results, which it only passes on.
    std::vector<TensorId> inputs;
    std::vector<uint32_t> control_inputs;
    /// One more than the highest port that is read.
    uint32_t ports_read = 0;
    bool is_awaited = false;
    /// Whether it is a node of a function. TensorFlow cannot feed or fetch those.
    bool is_in_function = false;
    bool is_inlined_call = false;
    /// Of an inlined call: the inputs that the file gives it.
    std::vector<TensorId> arguments;
  };

  /// A duplicate name, a dangling input or a cycle outside a loop is an Error.
  explicit GraphIndex(const pb::GraphDef& graph);
  /// The first entries stand for the arguments, and have the op "_Arg".
  GraphIndex(const pb::FunctionDef& function, const FunctionLibrary& library);
  ~GraphIndex();

  size_t size() const { return entries_.size(); }
  const Entry& operator[](uint32_t node) const { return entries_[node]; }
  /// Each node comes after those that it reads, a loop's back edges aside, and otherwise as in the file.
  const std::vector<uint32_t>& order() const { return order_; }

  /// By "node" or "node:port". The port is not checked.
  std::optional<TensorId> find(std::string_view name) const;
  std::string name_of(TensorId tensor) const { return tensor_name(entries_[tensor.node].name, tensor.port); }
  std::vector<std::string> names() const;

  const FunctionLibrary& library() const { return library_; }

  // Of a function.
  size_t argument_count() const { return argument_count_; }
  const std::vector<TensorId>& results() const { return results_; }
  /// The nodes that run even if no result needs them.
  const std::vector<uint32_t>& effects() const { return effects_; }

 private:
  void add_entry(Entry entry);
  /// By "argument" or "node:output:index".
  std::optional<TensorId> find_in_function(std::string_view name) const;
  void link(Entry& entry);
  void inline_calls();
  void inline_call(uint32_t call, const GraphIndex& function);
  void sort();

  std::vector<Entry> entries_;
  std::unordered_map<std::string_view, uint32_t> by_name_;
  std::vector<uint32_t> order_;
  std::unique_ptr<FunctionLibrary> own_library_;
  const FunctionLibrary& library_;
  std::deque<std::string> inlined_names_;
  size_t argument_count_ = 0;
  std::vector<TensorId> results_;
  std::vector<uint32_t> effects_;
};

}  // namespace tract::tf
