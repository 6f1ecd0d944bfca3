#pragma once

#include <map>
#include <optional>

#include "core/tensor/tensor.h"

namespace tract {

class Model;

/// Inputs by signature key or tensor name.
using NamedInputs = std::map<std::string, Tensor>;

/// Every name by which a model's inputs, or its outputs, can be asked for.
struct NameIndex {
  static NameIndex of_inputs(const Model& model);
  static NameIndex of_outputs(const Model& model);

  /// Also by a suffix that only one of them has.
  std::optional<size_t> find(std::string_view name) const;
  /// A name that is not there is a UsageError.
  size_t at(std::string_view name) const;

  /// "input" or "output".
  std::string kind;
  /// As `Model::inputs` and `Model::outputs` give them.
  std::vector<std::string> names;
  std::map<std::string, size_t, std::less<>> positions;
};

/// The outputs of a run by name. They are valid until the next run.
class NamedOutputs {
 public:
  NamedOutputs(const NameIndex& index, const Tensors& tensors) : index_(&index), tensors_(&tensors) {}

  /// By signature key or tensor name. An unknown one is a UsageError.
  const Tensor& operator[](std::string_view name) const { return (*tensors_)[index_->at(name)]; }
  const std::vector<std::string>& names() const { return index_->names; }
  /// Copies that may be kept, in the model's order.
  std::vector<NamedTensor> owned() const;

 private:
  const NameIndex* index_;
  const Tensors* tensors_;
};

/// Puts named inputs in a model's order, and fills in the defaults of optional ones.
class InputOrder {
 public:
  InputOrder() = default;
  explicit InputOrder(const Model& model);

  /// A name that is unknown, missing or given twice is a UsageError. It allocates only the first time for an `ordered`.
  void arrange(const NamedInputs& inputs, Tensors& ordered) const;

 private:
  NameIndex index_;
  /// One per input; empty for those that need a value.
  Tensors defaults_;
  /// The optional inputs that were compiled with their defaults.
  NameIndex not_offered_;
};

}  // namespace tract
