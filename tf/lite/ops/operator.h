#pragma once

#include "core/ops/quant/fixed_point.h"
#include "tf/lite/file/subgraph.h"

namespace tract::lite {

struct Scope;

/// One operator on its way into core ops. Slots count as in the file, absent inputs included.
/// An importer that throws leaves an opaque node, which gives the reason if it is ever run.
class Operator : public Builder {
 public:
  /// `present` has an outlet for each of the node's inputs.
  Operator(Scope& scope, const Subgraph& subgraph, const LiteNode& node, const Outlets& present, Builder& builder);

  Outlets add_all(OpPtr op, Outlets operands) override { return builder_.add_all(std::move(op), std::move(operands)); }
  const Fact& fact(Outlet outlet) const override { return builder_.fact(outlet); }

  /// With the defaults, if the file has none of that kind.
  template <class Options>
  const Options& options() const {
    const bool is_given = stored.builtin_options_type() == fb::BuiltinOptionsTraits<Options>::enum_value;
    return or_defaults(is_given ? static_cast<const Options*>(stored.builtin_options()) : nullptr);
  }

  size_t input_count() const { return inputs_.size(); }
  bool has_input(size_t slot) const { return slot < inputs_.size() && inputs_[slot]; }
  /// As it is stored. An absent one is an Error.
  Outlet input(size_t slot) const;
  Outlets inputs(size_t count) const;
  /// For an axis or a count, which a file may give as a vector of one.
  Outlet scalar(size_t slot);
  /// The real numbers that an input stands for.
  Outlet real(size_t slot);
  /// The same for the weights of a float operator, which may be stored as integers.
  Outlet real_weights(size_t slot);
  /// What `real` gives is then all that an importer sees.
  void read_as_reals();

  const fb::Tensor& input_tensor(size_t slot) const;
  const fb::Tensor& output_tensor(size_t port = 0) const;
  /// As the file gives it, with 1 for an open dim.
  Shape stored_shape(size_t slot) const { return numbers_of(input_tensor(slot).shape()); }
  size_t stored_rank(size_t slot) const { return length_of(input_tensor(slot).shape()); }
  Type input_type(size_t slot) const;
  Type output_type(size_t port = 0) const;

  bool is_quantised(size_t slot) const;
  /// A tensor that is not quantised is an Error in these three.
  ops::fixed_point::Operand operand(size_t slot) const;
  ops::Quantisation output_quantisation(size_t port = 0) const;
  ops::fixed_point::Result result(fb::Activation activation) const;

  /// For a result that is not quantised.
  Outlet activate(Outlet x, fb::Activation activation);
  /// Of the nodes in its bodies.
  std::shared_ptr<const Origin> origin() const;

  Scope& scope;
  const Subgraph& subgraph;
  const LiteNode& node;
  const fb::Operator& stored;

 private:
  Outlet blockwise_weights(size_t slot, const fb::BlockwiseQuantization& blocks);

  Builder& builder_;
  std::vector<std::optional<Outlet>> inputs_;
};

/// Any activation, of a tensor of that type.
Outlet apply_activation(Builder& b, Outlet x, fb::Activation activation, Type type = Type::F32);
Outlet clamp(Builder& b, Outlet x, double low, double high, Type type = Type::F32);

}  // namespace tract::lite
