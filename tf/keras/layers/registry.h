#pragma once

#include <functional>

#include "core/model/format.h"
#include "tf/keras/layers/layer_call.h"

namespace tract::keras {

using Importer = std::function<Values(LayerCall&)>;

/// What a layer does with its input's mask.
enum class Masks { Dropped, Kept };

/// Importers by the name of a layer's class, or by `function_key`.
class Registry {
 public:
  /// "{}" in a name stands for each of 1, 2 and 3.
  void add(std::string_view name, const Importer& importer);
  /// For a layer of one input and one output. The input is autocast.
  void add(std::string_view name, Masks masks, Outlet (*importer)(LayerCall&, Outlet));
  /// For a function of one result. The names are keys, between spaces.
  void add_function(std::string_view names, const std::function<Outlet(LayerCall&)>& importer);
  void add_function_of_many(std::string_view names, const std::function<Outlets(LayerCall&)>& importer);

  /// Null for a layer that tract does not know.
  const Importer* find(const Layer& layer) const;
  /// The classes of layers.
  std::vector<SupportedOp> listed() const;

 private:
  std::map<std::string, Importer, std::less<>> layers_, functions_;
};

const Registry& registry();

/// For a layer that stands for a function: "reducemean" for "math.reduce_mean", and "mean" for Keras 3's "Mean".
std::optional<std::string> function_key(const Layer& layer);

/// Adds the ops of one call of any layer, a model included.
Values import_call(const ImportSite& site, const Layer& layer, Values inputs, const Config& arguments = {},
                   const Config& keywords = {});
/// The same for a layer inside another, whose first argument is these values.
Values import_part(LayerCall& outer, const Layer& layer, const Values& inputs, const Config& keywords = {});

// One for each file of importers.
void register_activations(Registry& r);
void register_attention(Registry& r);
void register_categories(Registry& r);
void register_convolutions(Registry& r);
void register_dense(Registry& r);
void register_images(Registry& r);
void register_merging(Registry& r);
void register_normalisation(Registry& r);
void register_pooling(Registry& r);
void register_recurrent(Registry& r);
void register_reshaping(Registry& r);
void register_wrappers(Registry& r);
void register_math_functions(Registry& r);
void register_array_functions(Registry& r);

}  // namespace tract::keras
