#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/model/file_graph.h"
#include "tf/graph/schema_fwd.h"

namespace tract::pb {
class FunctionDef;
}

namespace tract::tf {

class BodyNodes;
class FunctionLibrary;

/// The edges of a GraphDef or a function, by position. The GraphDef must outlive it.
/// Calls are inlined: the node `n` of the function that `call` calls is an entry `call/n`, after the file's own.
class GraphIndex final : public FileGraph {
 public:
  struct Entry : FileNode {
    const pb::NodeDef* def = nullptr;
    /// Whether a control edge starts here.
    bool is_awaited = false;
  };

  /// A duplicate name, a dangling input or a cycle outside a loop is an Error.
  explicit GraphIndex(const pb::GraphDef& graph);
  /// The first entries stand for the arguments, and have the op "_Arg".
  GraphIndex(const pb::FunctionDef& function, const FunctionLibrary& library);
  ~GraphIndex() override;

  size_t size() const override { return entries_.size(); }
  const Entry& operator[](uint32_t node) const override { return node < size() ? entries_[node] : body_entry(node); }
  size_t size_with_bodies() const override;
  std::optional<TensorId> enclosing_result(TensorId tensor) const override;
  /// They are indexed when they are first asked for.
  const BodyNodes& body_nodes() const;
  /// Each node comes after those that it reads, a loop's back edges aside, and otherwise as in the file.
  const std::vector<uint32_t>& order() const { return order_; }

  const FunctionLibrary& library() const { return library_; }

  // Of a function.
  size_t argument_count() const { return argument_count_; }
  const std::vector<TensorId>& results() const { return results_; }
  /// The nodes that run even if no result needs them.
  const std::vector<uint32_t>& effects() const { return effects_; }

 private:
  const Entry& body_entry(uint32_t node) const;
  std::optional<uint32_t> find_in_bodies(std::string_view node) const override;
  void add_entry(Entry entry);
  /// By "argument" or "node:output:index".
  std::optional<TensorId> find_in_function(std::string_view name) const;
  void link(Entry& entry);
  void inline_calls();
  void inline_call(uint32_t call, const GraphIndex& function);
  void sort();

  std::vector<Entry> entries_;
  std::vector<uint32_t> order_;
  std::unique_ptr<FunctionLibrary> own_library_;
  const FunctionLibrary& library_;
  std::deque<std::string> inlined_names_;
  size_t argument_count_ = 0;
  std::vector<TensorId> results_;
  std::vector<uint32_t> effects_;
  mutable std::once_flag has_body_nodes_;
  mutable std::unique_ptr<BodyNodes> body_nodes_;
};

/// For a node of a GraphIndex.
inline const pb::NodeDef& definition_of(const FileNode& node) {
  return *static_cast<const GraphIndex::Entry&>(node).def;
}

}  // namespace tract::tf
