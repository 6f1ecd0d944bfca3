#pragma once

#include "core/base/limits.h"
#include "core/control/recurrent.h"
#include "core/ops/nn/window.h"
#include "tf/keras/layers/layer_call.h"

// What the importers of several files have in common.
namespace tract::keras {

/// Nothing for a name that is not known.
std::optional<ops::Activation> activation_named(std::string_view name, Type type, int generation);
/// The one that an option names.
ops::Activation activation_option(LayerCall& call, std::string_view key, std::string_view otherwise);
/// Adds the layer's next weight along the last axis, if it has a bias.
Outlet add_bias(LayerCall& call, Outlet x);
Outlet activate(LayerCall& call, Outlet x);

/// Over all those axes together.
Outlet softmax_over(LayerCall& call, Outlet x, const Ints& axes, bool log = false);
/// How a softmax leaves scores out. The styles differ in what becomes of a row that is masked all through.
enum class MaskStyle {
  /// A very low number is added to them.
  Added,
  /// It takes their place.
  Replaced,
  /// It takes their place, and their weights are set to zero.
  Zeroed,
};
Outlet masked_softmax(LayerCall& call, Outlet x, const Ints& axes, std::optional<Outlet> mask, MaskStyle style);
/// x / sqrt(max(the sum of its squares, least_sum)).
Outlet l2_normalise(LayerCall& call, Outlet x, const Ints& axes, double least_sum);

/// From the options `strides`, `dilation_rate` and `padding`.
ops::Window window_of(LayerCall& call, const Ints& kernel);
// These do nothing unless the layer's channels come first.
Outlet channels_last(LayerCall& call, Outlet x);
Outlet channels_back(LayerCall& call, Outlet x);

/// 0, 1, ...
Ints axes_in_order(int rank);
/// The sizes of the axes from `begin` up to `end`, as a vector. A negative one counts from the end.
Outlet sizes_of(Builder& b, Outlet x, int64_t begin, int64_t end = kMaxRank);
/// To the sizes in these vectors.
Outlet reshape_to(Builder& b, Outlet x, const Outlets& sizes);
Outlet move_axis(LayerCall& call, Outlet x, int64_t from, int64_t to);
Outlet swap_axes(LayerCall& call, Outlet x, int64_t first, int64_t second);
Outlet squeeze(Builder& b, Outlet x, Ints axes);
/// Each element `times` in a row along that axis.
Outlet repeat_along(LayerCall& call, Outlet x, int64_t axis, int64_t times);
/// 0, 1, ... as a vector of i32.
Outlet count_up_to(Builder& b, Outlet end);

/// [batch, rows, columns, channels] to `size`, as `tf.image.resize` does.
Outlet resize_images(LayerCall& call, Outlet images, Outlet size, const std::string& method, bool antialias = false);

}  // namespace tract::keras
