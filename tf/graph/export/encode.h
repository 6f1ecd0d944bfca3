#pragma once

#include <map>
#include <set>

#include "tf/graph/export/node_list.h"
#include "tf/graph/graph_file.h"

namespace tract::tf {

/// Collects node lists into a GraphDef.
class Encoder {
 public:
  /// `file` holds the large tensors and the functions of the nodes that are passed through. It is null for a model of
  /// another format.
  explicit Encoder(const GraphFile* file);
  ~Encoder();

  /// Gives its name. The first entries are the arguments, and `effects` run even if no result needs them.
  std::string add_function(NodeList nodes, const Wires& results, const std::vector<uint32_t>& effects,
                           bool is_stateful);
  /// The needed nodes, whose names are settled.
  void add_graph(const NodeList& nodes);
  std::string finish(Encoding encoding);

  /// By the key and the arguments that `Writer::function` got.
  std::map<std::pair<std::string, DataTypes>, WrittenFunction> written_functions;

 private:
  void encode(const NodeList& nodes, const NodeList::Entry& entry, bool is_in_function, pb::NodeDef& node);
  bool file_has_function(const std::string& name) const;
  void adopt(pb::NodeDef& node);
  void adopt(pb::AttrValue& value);
  void adopt_function(const std::string& name);

  const GraphFile* file_;
  std::unique_ptr<pb::GraphDef> graph_;
  /// The old file's functions that nodes refer to, and those of them that are still to be copied.
  std::set<std::string> adopted_functions_;
  std::vector<std::string> pending_functions_;
  int producer_;
};

}  // namespace tract::tf
