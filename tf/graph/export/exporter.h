#pragma once

#include <functional>
#include <typeindex>
#include <unordered_map>

#include "core/base/function_ref.h"
#include "core/graph/graph.h"
#include "tf/graph/schema_fwd.h"

// How core ops are raised to TensorFlow, whichever format they came from. See also op_mapping.h.
namespace tract::tf {

/// A number of TensorFlow's DataType, which tells a resource from a list; 0 if unknown. See `encode_type`.
using DataType = int;
using DataTypes = std::vector<DataType>;

/// A tensor of the graph or function that is being written.
struct Wire {
  uint32_t node = 0;
  uint32_t port = 0;
  auto operator<=>(const Wire&) const = default;
};
using Wires = std::vector<Wire>;

/// An attribute of a node to write: `{"axis", 1}`, `{"padding", "SAME"}`, `{"DstT", Type::F32}`.
struct Attr {
  Attr(std::string key, bool flag);
  Attr(std::string key, int integer);
  Attr(std::string key, int64_t integer);
  Attr(std::string key, float real);
  Attr(std::string key, const char* text);
  Attr(std::string key, const std::string& text);
  Attr(std::string key, Type type);
  Attr(std::string key, const Ints& integers);
  Attr(std::string key, const std::vector<float>& reals);
  Attr(std::string key, const std::vector<std::string>& texts);
  Attr(std::string key, const pb::AttrValue& value);
  static Attr data_type(std::string key, DataType type);
  static Attr data_types(std::string key, const DataTypes& types);
  /// Symbolic dims are written as unknown.
  static Attr shape(std::string key, const std::optional<Dims>& shape);
  static Attr shapes(std::string key, const std::vector<std::optional<Dims>>& shapes);
  static Attr function(std::string key, const std::string& name);
  static Attr functions(std::string key, const std::vector<std::string>& names);

  std::string key;
  std::shared_ptr<const pb::AttrValue> value;
};
using AttrList = std::vector<Attr>;

/// A function that was added to the library.
struct WrittenFunction {
  std::string name;
  DataTypes results;
  /// Whether it holds an impure op, so that its caller must be an If, not a StatelessIf.
  bool is_stateful = false;
};

/// Adds TensorFlow nodes to the graph, or to one function. It names them, orders the impure ones by control edges,
/// and drops those that nothing needs.
class Writer {
 public:
  virtual ~Writer() = default;

  /// Attributes that follow from the inputs (`T`, `N`, `Tidx`, `Tin`...) are filled in from TensorFlow's signature
  /// of the op. Give those that only describe the outputs (`Tout`, `element_dtype`, `num`).
  virtual Wires add_all(std::string_view op, Wires inputs, AttrList attrs = {}) = 0;
  virtual Wire constant(Tensor value) = 0;
  /// From now on, `constant` gives that wire for this value.
  virtual void use_as_constant(Tensor value, Wire wire) = 0;
  virtual DataType data_type(Wire wire) const = 0;

  /// Writes a graph's nodes here, and gives its outputs.
  virtual Wires write(const Graph& body, const Wires& inputs) = 0;
  /// Adds a function to the library. `fill` gets the function's own writer and arguments, and gives its results.
  /// `key` stands for all that `fill` writes: a function with the same key and arguments is written once.
  virtual WrittenFunction function(const std::string& key, const DataTypes& arguments,
                                   FunctionRef<Wires(Writer&, const Wires&)> fill) = 0;

  /// Gives the first output.
  Wire add(std::string_view op, Wires inputs, AttrList attrs = {});
  /// A scalar.
  Wire scalar(Type type, double value);
  /// A vector of i32, or of i64 if a value needs it.
  Wire ints(const Ints& values);
  DataTypes data_types(const Wires& wires) const;
};

/// One core node on its way out.
struct Export {
  /// What is known of an input. Dims and values may be symbolic or unknown.
  const Fact& fact(size_t slot) const { return graph.fact(node.inputs[slot]); }
  const Fact& output_fact(size_t port = 0) const { return node.outputs[port].fact; }
  /// Adds a TensorFlow node that takes the node's inputs just as they are.
  Wires emit(std::string_view op, AttrList attrs = {}) const { return writer.add_all(op, inputs, std::move(attrs)); }

  Writer& writer;
  const Graph& graph;
  const Node& node;
  const Wires inputs;
};

class Exporters {
 public:
  /// Gives a wire for each of the node's outputs.
  using Exporter = std::function<Wires(const Op&, const Export&)>;

  /// `r.add<ops::Pack>([](const ops::Pack& op, const Export& e) { return e.emit("Pack", {{"axis", op.axis}}); });`
  template <class T>
  void add(Wires (*write)(const T&, const Export&)) {
    add(typeid(T), [write](const Op& op, const Export& e) { return write(static_cast<const T&>(op), e); });
  }
  /// For an op that is one TensorFlow op with the same inputs and no attribute to give. `op` must be a literal.
  template <class T>
  void add(std::string_view op) {
    add(typeid(T), [op](const Op&, const Export& e) { return e.emit(op); });
  }
  void add(std::type_index op_class, Exporter exporter) { entries_[op_class] = std::move(exporter); }
  /// For the op of that name, whose class has no exporter, if no `OpMapping` can describe it.
  void add_named(std::string name, Exporter exporter) { by_name_[std::move(name)] = std::move(exporter); }

  /// Null if the op's class has none.
  const Exporter* find(const Op& op) const;
  const Exporter* find_named(const std::string& name) const;

 private:
  std::unordered_map<std::type_index, Exporter> entries_;
  std::unordered_map<std::string, Exporter> by_name_;
};

Exporters& exporters();

}  // namespace tract::tf
