#include "onnx/import/import.h"

#include "core/base/text.h"
#include "core/ops/deferred.h"
#include "onnx/import/graph_import.h"
#include "proto/onnx.pb.h"

namespace tract::onnx {

Import::Import(Operation operation, Builder& builder, OptionalTerms inputs, GraphImport* graph)
    : Operation(std::move(operation)),
      builder(builder),
      inputs_(std::move(inputs)),
      is_read_(inputs_.size()),
      graph_(graph) {}

Outlets Import::run(const Registry::Importer& importer) {
  const Terms results = importer(*this);
  attrs.refuse_unread();
  for (size_t slot = 0; slot < inputs_.size(); ++slot) {
    if (inputs_[slot] && !is_read_[slot]) fail("tract does not support its input number {}", slot + 1);
  }
  Outlets outputs(results.begin(), results.end());
  while (outputs.size() < is_named.size()) {
    if (wants(outputs.size())) fail("tract does not support its output number {}", outputs.size() + 1);
    outputs.push_back(builder.constant(Tensor(Type::F32, {0})));
  }
  outputs.resize(is_named.size());
  return outputs;
}

std::optional<Term> Import::optional_input(size_t slot) const {
  if (slot >= inputs_.size()) return std::nullopt;
  is_read_[slot] = true;
  return inputs_[slot];
}

Term Import::input(size_t slot) const {
  const std::optional<Term> term = optional_input(slot);
  if (!term) fail("it lacks its input number {}", slot + 1);
  return *term;
}

Terms Import::inputs_from(size_t first) const {
  Terms terms;
  for (size_t slot = first; slot < inputs_.size(); ++slot) terms.push_back(input(slot));
  return terms;
}

std::optional<Term> Import::ints_in(size_t slot, std::string_view attribute) const {
  if (const std::optional<Term> given = optional_input(slot)) return given;
  return attrs.has(attribute) ? std::optional(constant(attrs.tensor(attribute))) : std::nullopt;
}

void Import::await_shapes() const {
  if (graph_) throw ops::NotYetKnown("the shapes of its inputs are not known");
}

Term Import::constant(Tensor value) const { return {builder, builder.constant(std::move(value))}; }

Terms Import::add_all(OpPtr op, const Terms& operands) const {
  Terms results;
  for (const Outlet result : builder.add_all(std::move(op), {operands.begin(), operands.end()}))
    results.emplace_back(builder, result);
  return results;
}

GraphImport& Import::graph() const {
  if (!graph_) fail("the model does not tell the types and ranks of its inputs");
  return *graph_;
}

Terms Import::captured() const { return graph().captured(); }

size_t Import::body_input_count(std::string_view attribute) const { return attrs.graph(attribute).input_size(); }

Terms Import::import_body(std::string_view attribute, Body& body, const Terms& arguments) const {
  if (body_input_count(attribute) != arguments.size()) {
    fail("its '{}' takes {} and gets {}", attribute, counted(int64_t(body_input_count(attribute)), "input"),
         arguments.size());
  }
  return graph().import_body(attrs.graph(attribute), body, arguments);
}

}  // namespace tract::onnx
