#pragma once

#include <deque>
#include <unordered_set>

#include "core/model/file_graph.h"
#include "tf/lite/file/container.h"

namespace tract::lite {

/// An operator, named after its first output; or a tensor that none computes: an input, a constant or a variable.
struct LiteNode : FileNode {
  /// Null for a tensor.
  const fb::Operator* stored = nullptr;
  /// The subgraph's tensor for each output.
  Ints tensors;
};

/// The nodes of one subgraph, each after those that it reads. The container must outlive it.
class Subgraph final : public FileGraph {
 public:
  Subgraph(const Container& container, int64_t index);

  size_t size() const override { return nodes_.size(); }
  const LiteNode& operator[](uint32_t node) const override { return nodes_[node]; }

  const fb::Tensor& tensor(TensorId id) const { return tensor_at(stored, nodes_[id.node].tensors[id.port]); }
  /// A tensor that the subgraph neither reads nor computes is an Error.
  TensorId id_of(int64_t tensor) const;

  /// By the tensors' indices. They are unique, so not always the file's.
  const std::vector<std::string_view>& tensor_names() const { return names_; }

  /// Makes a cut that uses a variable or a table take in the operators that set it up and update it.
  void link_state();

  const Container& container;
  const int64_t index;
  const fb::SubGraph& stored;
  std::vector<TensorId> inputs, outputs;

 private:
  void name_tensors();
  std::string_view numbered_name(std::string_view stem, int64_t number);
  void add(LiteNode node);
  TensorId read(int64_t tensor);
  void add_operator(const fb::Operator& op, int64_t position);

  std::vector<LiteNode> nodes_;
  /// By the tensor's index.
  std::vector<std::string_view> names_;
  std::vector<std::optional<TensorId>> ids_;
  std::unordered_set<std::string_view> taken_names_;
  /// The text of names that the file does not hold.
  std::deque<std::string> made_names_;
};

bool writes_resource(fb::BuiltinOperator code);
/// What a VAR_HANDLE or a HASHTABLE stands for, under a name that is the same in every subgraph. Otherwise empty.
std::string resource_name(const Container& container, const fb::Operator& op);

}  // namespace tract::lite
