#pragma once

#include <map>

#include "core/base/files.h"
#include "core/model/cut.h"
#include "core/model/file_advice.h"
#include "core/model/node_names.h"
#include "core/model/shown_attribute.h"

namespace tract {

class Format;
struct TensorMetadata;

/// A tensor under the name that it was asked by.
struct NamedId {
  std::string name;
  TensorId id;
};

/// A named set of inputs and outputs.
struct Signature {
  /// One tensor. A sparse or ragged value has an entry for each of its components, under "key/component".
  struct Entry {
    std::string key;
    std::string tensor;
    Fact fact;
  };
  std::string name;
  std::vector<Entry> inputs, outputs;
};

/// A model as it is stored, before any op is looked at. Each format derives from this.
class ModelFile {
 public:
  ModelFile();
  virtual ~ModelFile();

  virtual const FileGraph& nodes() const = 0;
  /// What the file says of the value of a node whose role is to be an input.
  virtual Fact declared_fact(const FileNode& input) const = 0;
  /// Translates the cut into core ops. An op that tract cannot run is no error, but an `Opaque` node.
  virtual ImportedGraph import(const Cut& cut) const = 0;

  /// For display, by name. It takes whatever the file holds, and never fails.
  virtual std::vector<ShownAttribute> attributes(const FileNode& node) const;
  /// What the file says of a tensor's meaning. See tensor_metadata.h.
  virtual TensorMetadata metadata(TensorId tensor) const;
  /// The outputs of a model with no signature. By default, the operations that nothing reads.
  virtual std::vector<uint32_t> default_output_nodes() const;
  /// For a graph on which no pass has run. `has_default_outputs` says that the user chose none.
  virtual FileAdvice advise(const ImportedGraph& imported, bool has_default_outputs) const;
  /// As stored, with each function's nodes counted once.
  virtual size_t stored_node_count() const { return nodes().size(); }
  /// The other files that hold the model's weights. The first changes whenever any weight does.
  virtual std::vector<std::string> weight_files() const { return {}; }
  /// The other files that its ops may read, such as vocabularies.
  virtual std::vector<std::string> asset_files() const { return {}; }
  /// Tells the scopes that text leaves out of names.
  virtual WrapperTest wrapper_test() const { return nullptr; }

  /// By a signature's key or a tensor's whole name.
  std::optional<TensorId> find_exactly(std::string_view name) const;
  /// By whatever a user may write: those, a short name, or a suffix that one node has. The nodes that the signature
  /// needs come before all others.
  std::optional<TensorId> find(std::string_view name) const;
  /// A name as text shows it: without its wrapper scopes, as far as `find` still gives the same tensor.
  std::string short_name(std::string_view name) const { return short_names()->of(name); }
  std::shared_ptr<const ShortNames> short_names() const;
  /// "'x' is not a tensor of the model; did you mean...", or the candidates if it is ambiguous.
  std::string describe_unknown_name(std::string_view name) const;
  std::string describe_signatures() const;

  const Format* format = nullptr;
  std::string path;
  /// What kind of file it is: "binary GraphDef".
  std::string kind;
  FileBytes bytes;

  /// Those of the chosen graph, in a file that holds several.
  std::vector<std::string> tags;
  std::vector<Signature> signatures;
  /// The name of the chosen signature, and its inputs and outputs.
  std::string signature;
  std::vector<NamedId> signature_inputs, signature_outputs;
  /// The signature's inputs that keep their default unless they are given.
  std::vector<TensorId> optional_inputs;
  /// By the key of a sparse or ragged output, the keys of its components.
  std::map<std::string, std::vector<std::string>> output_components;
  /// Whether that signature is the one that is taken when none is asked for.
  bool is_default_signature = true;
  /// Whether it was made for a function, whose name it has.
  bool is_function = false;
  /// Those that can be run in place of a signature. Empty unless one was asked for, or there is no signature.
  std::vector<std::string> functions;

 private:
  const NodeFinder& finder() const;

  /// What is worked out when it is first needed.
  struct Names;
  std::shared_ptr<Names> names_;
};

/// "choose one with --function: 'a', 'b'".
std::string describe_functions(const std::vector<std::string>& names);

}  // namespace tract
