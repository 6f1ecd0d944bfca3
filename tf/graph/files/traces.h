#pragma once

#include <string>
#include <vector>

#include "proto/object_graph.pb.h"

// The traced functions of a TensorFlow 2 SavedModel, and the choice of one.
namespace tract::tf {

/// A function as it was traced for one set of arguments.
struct Trace {
  struct Input {
    /// As a signature would have it.
    std::string key;
    pb::DataType type;
    pb::TensorShapeProto shape;
  };

  const pb::OpDef* signature = nullptr;
  const pb::SavedObjectGraph::Trace* stored = nullptr;
  /// The function takes these, and then the objects that it captured.
  std::vector<Input> inputs;
};

class SavedFunctions {
 public:
  explicit SavedFunctions(const pb::SavedObjects::Meta& meta);

  /// Such as "encoder.__call__", with those of the root first.
  const std::vector<std::string>& names() const { return names_; }
  /// By the name of a function or of an object with `__call__`, perhaps with ":N" for one of its traces. Without that
  /// it is the most general trace for inference with the default arguments. If several are, that is a UsageError
  /// unless `takes_any`. An unknown name is one too.
  Trace choose(const std::string& name, bool takes_any) const;

  /// An id out of range is an Error.
  const pb::SavedObject& object(int id) const;
  /// Null if it has none of that name.
  const pb::SavedObject* child(const pb::SavedObject& parent, std::string_view name) const;
  /// Under which a checkpoint has that variable.
  std::string checkpoint_key(int id) const;

 private:
  struct Link {
    int parent = -1;
    const std::string* name = nullptr;
  };

  std::vector<std::string> path_of(int id) const;
  const pb::SavedObject* find(const std::string& name) const;
  Trace trace(const std::string& function) const;

  const pb::SavedObjects::Meta& meta_;
  /// For each object, the last step of the first of the shortest paths to it.
  std::vector<Link> links_;
  std::vector<std::string> names_;
};

}  // namespace tract::tf
