#pragma once

#include "core/check/narrow_types.h"
#include "core/check/probes.h"
#include "core/model/execution.h"

namespace tract {

/// Whether the node's result is its first input's numbers, at most in another order or type.
bool only_moves(const Node& node);
/// Whether it is a convolution or a product of matrices, or holds one.
bool multiplies(const Graph& graph, NodeId id);

/// A model as a graph of the values that another model may compute too, with a run that shows each and can replace it.
/// A value is an input, or a named tensor of real numbers. Its reshapes, transposes and dequantised form are the same
/// value.
class TracedModel {
 public:
  struct Value {
    /// Its numbers, as floats.
    Tensor real(const Tensor& stored) const;
    /// The reverse.
    Tensor stored(const Tensor& reals) const;
    bool is_replaceable() const { return range || is_float(type); }
    /// Whether a name of one ends a name of the other. A converter joins the names of what it fuses.
    bool is_named_like(const Value& other) const;

    std::string name;
    std::vector<std::string> name_parts;
    TensorId id;
    Outlet outlet;
    Type type;
    std::optional<QuantisedRange> range;
    /// The nearest values that it is computed from, and those that are computed from it.
    std::vector<uint32_t> parents = {}, children = {};
    /// The nodes between its parents and it that multiply.
    std::vector<NodeId> products = {};
    /// Whether a product or a pool lies there. Converters keep those, so they tell how deep a value lies.
    bool is_layer = false;
  };
  /// What it gives, unless that is empty, takes the value's place. Both are real numbers.
  using Watcher = FunctionRef<Tensor(uint32_t value, const Tensor& reals)>;

  /// The model is analysed, and must outlive this.
  TracedModel(const Model& model, const RunOptions& options);
  TracedModel(const TracedModel&) = delete;

  const Value& operator[](uint32_t value) const { return values_[value]; }
  /// Values are numbered in running order.
  uint32_t size() const { return uint32_t(values_.size()); }
  std::optional<uint32_t> value_at(Outlet outlet) const;

  /// From a fresh state.
  void run(Tensors inputs, Watcher watcher);

  const Model& model;

 private:
  void add_value(TensorId id, Outlet outlet);
  void link(NodeId id, std::vector<Value>& pending);
  Tensor show(uint32_t value, const Tensor& tensor) const;

  RunOptions options_;
  std::vector<Value> values_;
  std::map<Outlet, uint32_t> by_outlet_;
  std::vector<InnerTensor> probes_;
  std::optional<Execution> execution_;
  const Watcher* watcher_ = nullptr;
};

}  // namespace tract
