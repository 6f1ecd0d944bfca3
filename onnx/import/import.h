#pragma once

#include "onnx/import/attrs.h"
#include "onnx/import/inferring_builder.h"
#include "onnx/import/registry.h"

namespace tract::onnx {

class GraphImport;

/// A node's inputs, with gaps where they are left out.
using OptionalTerms = std::vector<std::optional<Term>>;

/// All of a node but its inputs.
struct Operation {
  std::shared_ptr<const Origin> origin;
  Attrs attrs;
  /// The version of the op's own domain.
  int64_t opset;
  /// For each output, whether the node names it.
  std::vector<bool> is_named;
};

/// What an importer is given: one node, and the builder for the ops that it becomes. An input or an attribute that the
/// importer never asks for is refused.
class Import : public Operation {
 public:
  /// `graph` is null for a node that was deferred.
  Import(Operation operation, Builder& builder, OptionalTerms inputs, GraphImport* graph);

  /// Runs the importer, and gives an outlet for each output of the node.
  Outlets run(const Registry::Importer& importer);

  size_t input_count() const { return inputs_.size(); }
  std::optional<Term> optional_input(size_t slot) const;
  Term input(size_t slot) const;
  Terms inputs_from(size_t first) const;
  /// Integers that were an attribute before they became that input. Nothing if the node has neither.
  std::optional<Term> ints_in(size_t slot, std::string_view attribute) const;
  bool wants(size_t port) const { return port < is_named.size() && is_named[port]; }

  /// Defers the node until the analysis has given the sizes of the model's inputs. Its importer then runs again.
  void await_shapes() const;

  Term constant(Tensor value) const;
  Term constant(Type type, const Operand& number) const { return number.as(builder, type); }
  Term vector(const std::vector<Operand>& elements) const { return vector_of(builder, elements); }
  Term ints(const Ints& values) const { return vector({values.begin(), values.end()}); }
  Terms add_all(OpPtr op, const Terms& operands) const;
  Term add(OpPtr op, const Terms& operands) const { return add_all(std::move(op), operands).at(0); }

  /// The outer tensors that the node's bodies read.
  Terms captured() const;
  size_t body_input_count(std::string_view attribute) const;
  /// Imports the graph of that attribute, and gives its results. This adds an input to `body` for each of `captured`.
  Terms import_body(std::string_view attribute, Body& body, const Terms& arguments) const;

  Builder& builder;

 private:
  GraphImport& graph() const;

  OptionalTerms inputs_;
  mutable std::vector<bool> is_read_;
  GraphImport* graph_;
};

}  // namespace tract::onnx
