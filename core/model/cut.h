#pragma once

#include <any>

#include "core/base/function_ref.h"
#include "core/graph/graph.h"
#include "core/model/file_graph.h"

namespace tract {

class ModelFile;
struct ModelOptions;

/// A tensor of the file that becomes an input, under the name that it was asked by.
struct Feed {
  std::string name;
  TensorId id;
  Fact fact;
};

/// A tensor of the file that becomes an output.
struct Fetch {
  /// Empty for a node that only has to run.
  std::string name;
  TensorId id;
  /// Every result of the node, under its own name.
  bool whole_node = false;
  /// The tensor that was asked for, if that lies in a body. `id` is then its `FileGraph::enclosing_result`.
  std::optional<TensorId> inner;
};

/// The part of a file that is to be imported: all that the fetches need, given the feeds.
struct Cut {
  std::vector<Feed> feeds;
  std::vector<Fetch> fetches;
  /// Whether an optional input that is not fed stays one that could be, for a graph that is to be written out.
  bool keep_optional_inputs = false;
  /// Set if only types and shapes are wanted, so that weights in other files need not be read.
  bool is_for_facts = false;
  /// Whether the tensors in loops and under holders get a `body_label`.
  bool labels_bodies = false;
};

/// The label of a tensor in a body. Rewrites move labels out of bodies, so it is one that names no tensor outside.
inline std::string body_label(const std::string& tensor) { return tensor + "#"; }
inline bool is_body_label(std::string_view label) { return label.ends_with('#'); }

/// Chooses the feeds and fetches as the options ask. A name that the file does not have is a UsageError.
Cut choose_cut(const ModelFile& file, const ModelOptions& options);

/// Whether each node is needed to compute `roots`, when `fed` tensors are given.
std::vector<bool> needed_nodes(const FileGraph& nodes, const std::vector<Feed>& fed, const std::vector<Fetch>& roots);

/// A node of the file, and the outlets that it became.
struct ImportedNode {
  const FileNode* entry;
  Outlets outputs;
  /// How many of the outputs are results, and not by-products such as batch statistics.
  size_t results;
};

/// A cut in core ops, with facts that are still partial.
struct ImportedGraph {
  /// Its inputs are the feeds. It is not compact, so that the outlets in `nodes` hold until a pass runs.
  Graph graph;
  /// Those that the outputs need, in running order.
  std::vector<ImportedNode> nodes;
  /// What the format wants back when the model is written out.
  std::any format_data;
};

/// Adds the core ops that do the work of one node, and gives an outlet for each of its outputs.
using NodeImporter = FunctionRef<Outlets(const FileNode& node, const Outlets& inputs, Builder& builder)>;

/// All of `ModelFile::import` for a format whose nodes come after those that they read. A node whose importer throws
/// an Error becomes an `Opaque` one, which gives that reason if it is ever run.
ImportedGraph import_in_order(const FileGraph& nodes, const Cut& cut, NodeImporter import_node);

}  // namespace tract
