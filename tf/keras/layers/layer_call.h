#pragma once

#include <map>
#include <set>
#include <variant>

#include "core/ops/build.h"
#include "tf/keras/files/layer.h"

namespace tract::keras {

/// A tensor, with the mask that travels beside it. A mask holds booleans, and lacks the tensor's last axis.
struct Value {
  Outlet tensor;
  std::optional<Outlet> mask;
};
using Values = std::vector<Value>;

/// Arithmetic in one type, in which a number may stand for a tensor.
struct Math {
  using Operand = std::variant<Outlet, double>;

  Outlet operator()(Operand x) const;
  Outlet operator()(ops::UnaryFn fn, Outlet x) const { return ops::unary(b, fn, x); }
  Outlet operator()(ops::BinaryFn fn, Operand x, Operand y) const;
  Outlet select(Outlet condition, Operand if_true, Operand if_false) const;
  Outlet clip(Outlet x, Operand least, Operand most) const;

  Builder& b;
  Type type;
};

/// What the layers of one import share.
struct ImportState {
  /// Inferred forwards as ops are added, since layers need the ranks and types of their inputs. The graph gets none of
  /// these, because the user may still describe the inputs otherwise.
  std::map<Outlet, Fact> facts;
  /// The variables of stateful layers.
  std::map<std::pair<const Layer*, size_t>, Tensor> states;
  /// How many of those each node has named.
  std::map<std::string, int> states_of_node;
  /// Tensors whose masks a layer has taken away from all later readers.
  std::set<Outlet> unmasked;
};

/// Where the ops of a file's node go.
struct ImportSite {
  Builder& builder;
  std::shared_ptr<const Origin> origin;
  ImportState& state;
  int generation;
};

/// One call of a layer, as its importer sees it. It notes what the importer reads, so that an option, an argument or a
/// weight that is left over can be refused.
class LayerCall : public Builder {
 public:
  LayerCall(const ImportSite& site, const Layer& layer, Values inputs, Config arguments = {}, Config keywords = {});

  Outlets add_all(OpPtr op, Outlets operands) override;
  const Fact& fact(Outlet outlet) const override;
  /// It is an Error if it is not known.
  int rank(Outlet x) const;

  /// From the layer's config. `key` is a literal, as are those below.
  Config option(std::string_view key);
  /// The same, as one number for each spatial axis.
  Ints per_axis(std::string_view key, std::optional<int64_t> otherwise = {});
  /// Under one of those names, among the keywords or the options.
  Config named(std::initializer_list<std::string_view> names);
  /// From its position, or else by name.
  Config argument(size_t position, std::initializer_list<std::string_view> names = {});
  Config keyword(std::string_view name);
  /// For those that change nothing at inference, or that the weights' shapes repeat.
  void ignore(std::initializer_list<std::string_view> keys);
  void ignore_all_options();
  /// Notes that the first `count` positional arguments were read.
  void use_arguments(size_t count);

  /// The tensors in an argument. For the first, the keyword `mask` replaces their masks.
  Values values(const Config& argument) const;
  Values first_argument();
  /// The first argument, which has to be one tensor.
  Value only_input();
  /// An argument that is null or a tensor, as booleans.
  std::optional<Outlet> as_mask(const Config& argument);

  /// The layer's next weight.
  Tensor stored_weight();
  /// As a constant of `type`.
  Outlet weight() { return constant(stored_weight().cast(type)); }
  std::optional<Outlet> weight_if(bool has_it) { return has_it ? std::optional(weight()) : std::nullopt; }

  /// In `type`, if it holds floats, as Keras casts the inputs of most layers.
  Outlet autocast(Outlet x);
  Math math() { return {*this, type}; }
  /// The digit in "Conv2D".
  size_t spatial_rank() const;
  bool is_channels_first();

  /// Refuses what the importer has left over.
  void require_all_used() const;

  const ImportSite& site;
  const Layer& layer;
  const int generation;
  const Values inputs;
  const Config arguments, keywords;
  /// The one that the layer computes in.
  const Type type;

 private:
  std::set<std::string_view> read_keys_;
  std::set<size_t> read_positions_;
  size_t next_weight_ = 0;
  bool ignores_options_ = false;
};

}  // namespace tract::keras
