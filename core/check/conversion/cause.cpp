#include "core/check/conversion/cause.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/check/conversion/layout.h"
#include "core/check/conversion/traced_model.h"
#include "core/model/stages.h"
#include "core/ops/array/layout.h"
#include "core/ops/array/pad.h"
#include "core/ops/math/unary.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/pool.h"
#include "core/ops/quant/quantize.h"

namespace tract {
namespace {

using Settings = std::vector<std::pair<std::string, std::string>>;

// An op of a simplified piece, in terms that no format or layout changes.
struct Step {
  std::string op;
  bool is_product = false, is_convolution = false;
  Settings settings = {};
  Tensors constants = {};
};

// Six digits, so that an f32 and the f64 that it came from read the same.
std::string setting_text(const AttributeValue& value) {
  if (value.is_list()) return value.text();
  if (const auto* real = std::get_if<float>(value.elements().data())) return fmt::format("{:.6g}", *real);
  if (const auto* real = std::get_if<double>(value.elements().data())) return fmt::format("{:.6g}", *real);
  return value.text();
}

// "same" is spelt out, since one format says it where another gives numbers. The axis of one frame that makes a 1-D
// window a 2-D one is left out.
Settings window_settings(const ops::Window& window, const Fact& input, const Dims& kernel) {
  Dims sizes;
  Ints strides, dilations;
  std::vector<std::string> padding;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const Dim frames = input.dim(int64_t(axis) + 1);
    const auto [before, after] = window.padding(axis, frames, kernel[axis]);
    if (frames == 1 && kernel[axis] == 1 && before + after == 0) continue;
    sizes.push_back(kernel[axis]);
    strides.push_back(window.strides[axis]);
    dilations.push_back(window.dilations[axis]);
    padding.push_back(before.to_string() + "+" + after.to_string());
  }
  return {{"kernel", to_string(sizes)},
          {"stride", to_string(strides)},
          {"dilation", to_string(dilations)},
          {"padding", "[" + join(padding, ",") + "]"}};
}

Settings settings_of(const Graph& graph, const Node& node, bool is_product) {
  const Fact& input = graph.fact(node.inputs[0]);
  if (const auto* pool = node.as<ops::Pool>()) return window_settings(pool->window, input, to_dims(pool->kernel));
  if (const auto* conv = node.as<ops::Conv>()) {
    Dims kernel;
    for (size_t axis = 0; axis < conv->window.rank(); ++axis)
      kernel.push_back(graph.fact(node.inputs[1]).dim(int64_t(axis)));
    return window_settings(conv->window, input, kernel);
  }
  Settings settings;
  if (const std::optional<Ints> sides = node.as<ops::Pad>() ? graph.fact(node.inputs[1]).ints() : std::nullopt) {
    std::vector<std::string> padding;
    for (size_t i = 0; i + 1 < sides->size(); i += 2) {
      if ((*sides)[i] != 0 || (*sides)[i + 1] != 0)
        padding.push_back(fmt::format("{}+{}", (*sides)[i], (*sides)[i + 1]));
    }
    settings.emplace_back("padding", "[" + join(padding, ",") + "]");
  }
  for (const auto& [name, value] : visible(node.op->attributes())) {
    // The layout decides an axis, and which operand of a product is transposed.
    if (!name.starts_with("ax") && (!is_product || node.as<ops::ConvTranspose>()))
      settings.emplace_back(name, setting_text(value));
  }
  return settings;
}

Graph simplified(const Piece& piece) {
  Graph graph = piece.graph;
  advance(graph, Stage::Declutter);
  return graph;
}

// A piece's only input as its first step gets it, after any reshapes and transposes. Empty if it has several.
Tensor first_operand(const Graph& graph, const Tensors& inputs) {
  if (inputs.size() != 1) return {};
  Tensor value = inputs[0];
  for (Outlet outlet = graph.inputs()[0].outlet; graph.output(outlet).readers.size() == 1;) {
    outlet = {graph.output(outlet).readers[0]};
    const Node& node = graph.node(outlet);
    const std::optional<Shape> shape = only_moves(node) ? graph.fact(outlet).fixed_shape() : std::nullopt;
    if (!shape) break;
    value = node.as<ops::Transpose>() ? transposed(value, graph.fact(node.inputs[1]).ints().value())
                                      : value.reshaped(*shape);
  }
  return value;
}

std::vector<Step> steps_of(const Graph& graph) {
  std::vector<Step> steps;
  for (const NodeId id : graph.order()) {
    const Node& node = graph.node(id);
    if (node.inputs.empty() || only_moves(node) || node.as<ops::Cast>() || node.as<ops::Quantize>()) continue;
    Step& step = steps.emplace_back(Step{node.op->name(), multiplies(graph, id), node.as<ops::Conv>() != nullptr});
    step.settings = settings_of(graph, node, step.is_product);
    for (const Outlet input : node.inputs) {
      const Tensor& value = graph.fact(input).value;
      if (value && is_float(value.type())) step.constants.push_back(value);
    }
  }
  return steps;
}

// Simplifying folds some settings away, as it does a batch norm's epsilon.
std::vector<Step> epsilons_of(const Piece& piece) {
  const ModelFile& file = *piece.model->file;
  std::vector<Step> steps;
  for (const Origin& node : piece.nodes) {
    const std::optional<TensorId> id = file.nodes().find(node.name);
    if (!id) continue;
    for (const ShownAttribute& attribute : file.attributes(file.nodes()[id->node])) {
      if (attribute.name == "epsilon")
        steps.push_back({.op = "normalisation", .settings = {{attribute.name, setting_text(attribute.value)}}});
    }
  }
  return steps;
}

// The axis along which the slices of two tensors have changed places, if it is one alone.
std::optional<int> reordered_axis(const Tensor& ours, const Tensor& theirs) {
  const std::vector<double> a = ours.doubles(), b = theirs.doubles();
  std::vector<int> axes;
  for (int axis = 0; axis < ours.rank(); ++axis) {
    const AxisSplit split = split_at(ours.shape(), axis);
    std::vector<double> ours_by_slice(split.length), theirs_by_slice(split.length);
    for (int64_t i = 0; i < ours.size(); ++i) {
      ours_by_slice[i / split.inner % split.length] += a[i] * a[i];
      theirs_by_slice[i / split.inner % split.length] += b[i] * b[i];
    }
    const auto is_near = [](double x, double y) { return std::abs(x - y) <= 1e-4 * y; };
    if (!std::ranges::equal(ours_by_slice, theirs_by_slice, is_near)) axes.push_back(axis);
  }
  return axes.size() == 1 ? std::optional(axes[0]) : std::nullopt;
}

bool hold_same_values(const Tensor& ours, const Tensor& theirs, const Similarity& similarity) {
  constexpr double kRounding = 1e-4;
  if (similarity.relative_error() < 100 * kRounding || !std::isfinite(similarity.relative_error())) return false;
  if (std::abs(similarity.got_squares - similarity.want_squares) > kRounding * similarity.want_squares) return false;
  const auto sorted = [](const Tensor& tensor) {
    std::vector<double> values = tensor.doubles();
    std::erase_if(values, [](double value) { return std::isnan(value); });
    std::ranges::sort(values);
    return Tensor::of<double>({std::ssize(values)}, values);
  };
  return Similarity::of(sorted(ours), sorted(theirs)).relative_error() < kRounding;
}

// The steps of two pieces, side by side.
class StepComparison {
 public:
  StepComparison(std::vector<Step> ours, std::vector<Step> theirs, std::string our_path, std::string their_path)
      : ours_(std::move(ours)),
        theirs_(std::move(theirs)),
        our_path_(std::move(our_path)),
        their_path_(std::move(their_path)) {
    std::vector<bool> is_taken(theirs_.size());
    for (const Step& step : ours_) {
      size_t i = 0;
      while (i < theirs_.size() &&
             (is_taken[i] || (step.is_product ? !theirs_[i].is_product : step.op != theirs_[i].op)))
        ++i;
      if (i == theirs_.size()) {
        only_ours_.push_back(step.op);
      } else {
        is_taken[i] = true;
        matched_.emplace_back(&step, &theirs_[i]);
      }
    }
    for (size_t i = 0; i < theirs_.size(); ++i) {
      if (!is_taken[i]) only_theirs_.push_back(theirs_[i].op);
    }
  }

  std::optional<Cause> other_setting() const {
    for (const auto& [ours, theirs] : matched_) {
      for (const auto& [name, text] : ours->settings) {
        const auto other = std::ranges::find(theirs->settings, name, &Settings::value_type::first);
        if (other != theirs->settings.end() && other->second != text)
          return Cause{Cause::Kind::Attribute,
                       fmt::format("the {} of the {} is {}", name, ours->op, both(text, other->second))};
      }
    }
    return std::nullopt;
  }

  std::optional<Cause> other_ops() const {
    constexpr size_t kMaxTelling = 4;
    const size_t count = only_ours_.size() + only_theirs_.size();
    if (count == 0 || count > kMaxTelling) return std::nullopt;
    const auto listed = [](const std::vector<std::string>& ops) {
      return ops.empty() ? "nothing" : join(ops, " and ");
    };
    return Cause{
        only_ours_.empty() || only_theirs_.empty() ? Cause::Kind::MissingOp : Cause::Kind::Op,
        fmt::format("'{}' has {} where '{}' has {}", our_path_, listed(only_ours_), their_path_, listed(only_theirs_))};
  }

  std::optional<Cause> other_constants(bool of_products, double least_error) const {
    for (const auto& [ours, theirs] : matched_) {
      if (ours->is_product != of_products || ours->constants.size() != theirs->constants.size()) continue;
      for (size_t i = 0; i < ours->constants.size(); ++i) {
        if (auto cause = other_constant(*ours, ours->constants[i], theirs->constants[i], least_error)) return cause;
      }
    }
    return std::nullopt;
  }

 private:
  std::string both(const std::string& ours, const std::string& theirs) const {
    return fmt::format("{} in '{}' and {} in '{}'", ours, our_path_, theirs, their_path_);
  }

  std::optional<Cause> other_constant(const Step& step, const Tensor& ours, const Tensor& stored,
                                      double least_error) const {
    if (ours.size() != stored.size()) return std::nullopt;
    const Layout layout = step.is_convolution ? Layout::flat(ours.size()) : fit_layout(stored, ours).layout;
    const Tensor theirs = layout.apply(stored, ours.shape());
    const Similarity similarity = Similarity::of(theirs, ours);
    if (similarity.relative_error() < least_error) return std::nullopt;
    if (ours.size() == 1) {
      return Cause{Cause::Kind::Weights, fmt::format("the constant of the {} is {}", step.op,
                                                     both(element_text(ours, 0), element_text(theirs, 0)))};
    }
    const std::string subject = fmt::format("the {} of the {}", step.is_product ? "weights" : "constants", step.op);
    if (hold_same_values(ours, theirs, similarity)) {
      const bool swaps_inputs = step.is_convolution && reordered_axis(ours, theirs) == ours.rank() - 2;
      return Cause{Cause::Kind::Channels, subject + " are the same in another order" +
                                              (swaps_inputs ? ": its input channels are swapped" : "")};
    }
    const double sine = std::sqrt(1 - similarity.cosine() * similarity.cosine());
    if (sine < similarity.relative_error() / 50) {
      return Cause{Cause::Kind::Weights, fmt::format("{} in '{}' are {:.4g} times those in '{}'", subject, their_path_,
                                                     similarity.gain(), our_path_)};
    }
    const Closeness closeness = compare_tensors(theirs, ours);
    return Cause{Cause::Kind::Weights,
                 fmt::format("{} differ: {} of {}, by up to {:.3g}", subject, closeness.elements_off,
                             closeness.elements, closeness.max_absolute_error)};
  }

  std::vector<Step> ours_, theirs_;
  std::string our_path_, their_path_;
  std::vector<std::pair<const Step*, const Step*>> matched_;
  std::vector<std::string> only_ours_, only_theirs_;
};

}  // namespace

std::optional<Cause> cause_in_pieces(const Piece& ours, const Piece& theirs, double error) {
  // Where tracing found no better, a piece may be most of a model, whose steps cannot be lined up.
  constexpr size_t kMaxNodes = 64;
  if (ours.nodes.size() > kMaxNodes || theirs.nodes.size() > kMaxNodes) return std::nullopt;
  const std::string &our_path = ours.model->file->path, &their_path = theirs.model->file->path;
  const Graph our_graph = simplified(ours), their_graph = simplified(theirs);
  const StepComparison steps(steps_of(our_graph), steps_of(their_graph), our_path, their_path);
  const double least_error = std::clamp(error / 100, 1e-5, 1e-3);
  if (auto cause = steps.other_setting()) return cause;
  if (auto cause = StepComparison(epsilons_of(ours), epsilons_of(theirs), our_path, their_path).other_setting())
    return cause;
  if (auto cause = steps.other_constants(true, least_error)) return cause;
  if (auto cause = steps.other_ops()) return cause;
  if (auto cause = steps.other_constants(false, least_error)) return cause;
  const Tensor our_operand = first_operand(our_graph, ours.inputs),
               their_operand = first_operand(their_graph, theirs.inputs);
  if (!our_operand || !their_operand || !cause_in_order(our_operand, their_operand)) return std::nullopt;
  return Cause{Cause::Kind::Channels,
               "the layers are the same, but get their input in different orders, as when one model flattens it with "
               "the channels first"};
}

std::optional<Cause> cause_in_order(const Tensor& ours, const Tensor& theirs) {
  if (ours.size() != theirs.size() || !is_real(ours.type()) || !is_real(theirs.type())) return std::nullopt;
  const Similarity similarity = Similarity::of(ours, theirs);
  if (!hold_same_values(ours, theirs, similarity)) return std::nullopt;
  const std::optional<int> axis = ours.shape() == theirs.shape() ? reordered_axis(ours, theirs) : std::nullopt;
  return Cause{Cause::Kind::Channels,
               axis ? fmt::format("the values are the same, with the channels of axis {} in another order", *axis)
                    : "the values are the same, in another order"};
}

std::optional<Cause> cause_in_range(const LayerError& layer) {
  if (!layer.range || 2 * layer.range->storage.relative_error() < layer.similarity.relative_error())
    return std::nullopt;
  constexpr double kMinClippedPercent = 0.05, kMaxUsedPercent = 30;
  const RangeUse& use = *layer.range;
  const std::string ranges = fmt::format("it holds {:.4g} to {:.4g}, and the values reach from {:.4g} to {:.4g}",
                                         use.range.low(), use.range.high(), use.min, use.max);
  if (use.clipped_percent() >= kMinClippedPercent) {
    return Cause{Cause::Kind::Range,
                 fmt::format("the quantised range is saturated, and clips {:.3g}% of the values: {}",
                             use.clipped_percent(), ranges)};
  }
  if (use.used_percent() > kMaxUsedPercent) return std::nullopt;
  return Cause{Cause::Kind::Range,
               fmt::format("only {:.3g}% of the quantised range is used: {}", use.used_percent(), ranges)};
}

}  // namespace tract
