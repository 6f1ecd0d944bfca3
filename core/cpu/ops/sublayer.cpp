#include "core/cpu/ops/sublayer.h"

#include <algorithm>
#include <utility>

#include "core/graph/infer.h"
#include "core/kernels/matmul.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/pool.h"

namespace tract::ops {
namespace {

// The kernels copy the input with its padding, and give each phase of a transposed convolution a plan of its own.
// Absurd windows are left to plain evaluation, which does neither.
bool is_reasonable(const Sublayer& sublayer) {
  constexpr double kMaxPixels = 1 << 16, kMaxPhases = 1 << 12;
  const Window& window = *sublayer.window();
  const Ints kernel = sublayer.kernel();
  double span = 1, phases = 1;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    span *= double(kernel[axis] - 1) * double(window.dilations[axis]) + 1;
    phases *= double(window.strides[axis]);
  }
  const bool pads = window.same || window.before != window.after || window.before != Ints(window.rank());
  if (sublayer.as<ConvTranspose>()) return span <= kMaxPixels && phases <= kMaxPhases;
  return !pads || (span <= kMaxPixels && phases <= kMaxPhases);
}

}  // namespace

std::optional<Sublayer> Sublayer::of(OpPtr op, const Facts& inputs) {
  Sublayer sublayer{.op = std::move(op), .inputs = inputs};
  const auto* product = sublayer.as<MatMul>();
  const auto* transposed = sublayer.as<ConvTranspose>();
  const Window* window = sublayer.window();
  if (!product && (!window || window->rank() < 1 || window->rank() > 2)) return std::nullopt;

  sublayer.x_slot = transposed ? 2 : 0;
  const Fact x = std::exchange(sublayer.inputs[sublayer.x_slot], {});
  if (x.type != Type::F32 || x.dim(-1).integer().value_or(0) == 0) return std::nullopt;
  if (sublayer.as<Pool>()) return sublayer;

  sublayer.weights = inputs[1].value;
  if (sublayer.weights.size() <= 0 || sublayer.weights.type() != Type::F32) return std::nullopt;
  if (product && (product->transpose_a || sublayer.weights.rank() != 2)) return std::nullopt;
  if (window && !is_reasonable(sublayer)) return std::nullopt;
  // The depthwise kernel leaves out the padding, where a weight that is not finite would make a NaN.
  const bool has_single_channel_groups =
      sublayer.is_depthwise() || (sublayer.as<Conv>() && sublayer.weights.dim(-2) == 1);
  if (has_single_channel_groups && !kernels::all_finite(sublayer.weights.unaligned_data(), sublayer.weights.size()))
    return std::nullopt;
  if (transposed && (transposed->depthwise || !inputs[0].value ||
                     sublayer.result_for(x).dim(-1).integer() != sublayer.weights.dim(-2))) {
    return std::nullopt;
  }
  return sublayer;
}

Attributes Sublayer::attributes() const {
  Attributes attributes = op->attributes();
  if (weights) attributes.emplace_back("weights", weights.shape());
  if (precision != kernels::Precision::F32)
    attributes.emplace_back("precision", std::string(precision_name(precision)));
  if (!absorbed.empty()) attributes.emplace_back("then", absorbed);
  return attributes;
}

Facts Sublayer::inputs_with(const Fact& x) const {
  Facts facts = inputs;
  facts[x_slot] = Fact(x.type, x.shape);
  return facts;
}

Fact Sublayer::result_for(const Fact& x) const {
  const Fact plain(x.type, x.shape);
  const auto input = [&](size_t slot) -> const Fact& { return slot == x_slot ? plain : inputs[slot]; };
  return std::move(infer(*op, inputs.size(), input)[0]);
}

Fact result_of(const std::vector<Sublayer>& sublayers, Fact x) {
  for (const Sublayer& sublayer : sublayers) x = sublayer.result_for(x);
  return x;
}

kernels::WindowGeometry Sublayer::window_for(const Fact& x, const Fact& y) const {
  const Shape in = *x.fixed_shape(), out = *y.fixed_shape();
  const Window* window = this->window();
  if (!window) {
    const auto rows = size_t(volume(in) / in.back());
    return {.x = {.input = rows, .output = rows}};
  }
  return geometry_of(*window, kernel(), in, out, as<ConvTranspose>() != nullptr);
}

kernels::WindowGeometry geometry_of(const Window& window, const Ints& kernel, const Shape& in, const Shape& out,
                                    bool is_transposed) {
  const auto axis_at = [&](size_t axis) {
    const int64_t padded_size = (is_transposed ? out : in)[axis + 1];
    return kernels::WindowAxis{
        size_t(in[axis + 1]),           size_t(out[axis + 1]),
        size_t(kernel[axis]),           size_t(window.strides[axis]),
        size_t(window.dilations[axis]), *window.padding(axis, padded_size, kernel[axis]).first.integer()};
  };
  // The kernels work along lines, so an image of one column is taken as one line.
  if (window.rank() == 1 || (in[2] == 1 && axis_at(1).is_identity())) return {size_t(in[0]), {}, axis_at(0)};
  return {size_t(in[0]), axis_at(0), axis_at(1)};
}

const Window* Sublayer::window() const {
  if (const auto* conv = as<Conv>()) return &conv->window;
  if (const auto* transposed = as<ConvTranspose>()) return &transposed->window;
  return as<Pool>() ? &as<Pool>()->window : nullptr;
}

Ints Sublayer::kernel() const {
  return as<Pool>() ? as<Pool>()->kernel : Ints(weights.shape().begin(), weights.shape().end() - 2);
}

bool Sublayer::is_depthwise() const { return as<Conv>() && as<Conv>()->depthwise; }

bool Sublayer::is_pointwise() const {
  if ((!as<Conv>() && !as<Pool>()) || std::ranges::count(kernel(), 1) != window()->rank()) return false;
  const Ints none(window()->rank());
  return window()->before == none && window()->after == none;
}

bool Sublayer::mixes_channels_only(const Fact& x) const {
  return as<Conv>() && !is_depthwise() && is_pointwise() && window()->strides == Ints(window()->rank(), 1) &&
         x.dim(-1) == weights.dim(-2);
}

}  // namespace tract::ops
