#include "core/model/inputs/input_ranges.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <deque>
#include <set>

#include "core/control/list_ops.h"
#include "core/control/region_op.h"
#include "core/ops/array/gather.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/unary.h"

namespace tract {
namespace {

// Inputs are prepared near the start of a graph, so little is lost by these limits.
constexpr size_t kMaxVisits = 20'000, kMaxBodies = 64, kMaxRanges = 3;
constexpr int64_t kMaxChannels = 4096;
// Larger constants stand for "no limit".
constexpr double kMaxLandmark = 1e12;
// What a mask adds to a score that it hides, at most.
constexpr double kHidden = -1000;

// A tensor that is `scale * input + offset`.
struct Affine {
  double scale = 1, offset = 0;
  double input_for(double value) const { return (value - offset) / scale; }
};

struct Trace {
  const Graph* graph;
  Outlet outlet;
  /// One for all elements, or one for each position along the input's last axis.
  std::vector<Affine> maps = {{}};
  /// Whether the last axis is still the input's.
  bool keeps_channels = true;
};

class Tracer {
 public:
  Tracer(const Graph& graph, Outlet input, const Bindings& sizes)
      : sizes_(sizes), channels_(size_along(graph.fact(input), -1).value_or(1)), open_{{&graph, input}} {}

  InputUse run() && {
    for (size_t visits = 0; !open_.empty() && visits < kMaxVisits; ++visits) {
      const Trace trace = std::move(open_.front());
      open_.pop_front();
      if (!visited_.emplace(trace.graph, trace.outlet).second) continue;
      const Output& output = trace.graph->output(trace.outlet);
      if (output.fetches > 0) end_at(trace);
      for (const NodeId reader : std::set(output.readers.begin(), output.readers.end())) {
        const Outlets& inputs = trace.graph->node(reader).inputs;
        for (size_t slot = 0; slot < inputs.size(); ++slot) {
          if (inputs[slot] == trace.outlet && !follow(trace, reader, slot)) end_at(trace);
        }
      }
    }
    if (has_unknown_limit_) use_.indices.reset();
    add_range_of_landmarks();
    return std::move(use_);
  }

 private:
  std::optional<int64_t> size_along(const Fact& fact, int64_t axis) const {
    const int rank = fact.rank().value_or(0);
    return axis >= -rank && axis < rank ? fact.dim(axis).bind(sizes_).integer() : std::nullopt;
  }

  void pass(Trace trace, NodeId reader, uint32_t port = 0) {
    trace.outlet = {reader, port};
    trace.keeps_channels &= size_along(trace.graph->fact(trace.outlet), -1) == channels_;
    open_.push_back(std::move(trace));
  }

  // Gives whether the reader's use is understood.
  bool follow(const Trace& trace, NodeId reader, size_t slot) {
    const Node& node = trace.graph->node(reader);
    if (const ops::RegionOp* region = ops::as_region_op(*node.op)) return enter(trace, *region, reader, slot);
    if (const auto* binary = node.as<ops::Binary>()) return follow_binary(trace, binary->fn, reader, slot);
    if (const auto* unary = node.as<ops::Unary>()) return follow_unary(trace, unary->fn, reader);
    if (follow_index(trace, node, slot)) return true;
    const std::string name = node.op->name();
    if (node.as<ops::Cast>() || name == "CheckNumerics" || name.starts_with("Unique")) {
      pass(trace, reader);
      return true;
    }
    const bool is_list_op = dynamic_cast<const ops::ListOp*>(node.op.get()) != nullptr;
    if (!node.op->moves(slot, node.inputs.size()) && !(is_list_op && slot == 0)) return false;
    for (uint32_t port = 0; port < node.outputs.size(); ++port) pass(trace, reader, port);
    return true;
  }

  bool enter(const Trace& trace, const ops::RegionOp& region, NodeId reader, size_t slot) {
    if (slot < region.layout.selectors) return false;
    for (size_t i = 0; i < region.bodies().size() && bodies_.size() < kMaxBodies; ++i) {
      const Graph& body = bodies_.emplace_back(region.solved_body(i, trace.graph->input_facts(reader)));
      open_.push_back(
          {&body, body.inputs().at(slot - region.layout.selectors).outlet, trace.maps, trace.keeps_channels});
    }
    return true;
  }

  bool follow_unary(const Trace& trace, ops::UnaryFn fn, NodeId reader) {
    using enum ops::UnaryFn;
    if (fn == Relu || fn == Relu6) add_landmark(trace, 0);
    if (fn == Relu6) add_landmark(trace, 6);
    if (fn != Relu && fn != Relu6 && fn != Floor && fn != Ceil && fn != Round && fn != Abs && fn != Neg) return false;
    Trace next = trace;
    for (Affine& map : next.maps) map = fn == Neg ? Affine{-map.scale, -map.offset} : map;
    pass(std::move(next), reader);
    return true;
  }

  bool follow_binary(const Trace& trace, ops::BinaryFn fn, NodeId reader, size_t slot) {
    using enum ops::BinaryFn;
    const Tensor& other = trace.graph->fact(trace.graph->node(reader).inputs[1 - slot]).value;
    if (!other || !is_real(other.type()) || other.size() == 0 || other.size() > kMaxChannels) return false;
    std::vector<double> constants = other.doubles();
    if (fn == Maximum || fn == Minimum || is_comparison(fn)) {
      for (const double constant : constants) add_landmark(trace, constant);
      if (!is_comparison(fn)) pass(trace, reader);
      return true;
    }
    if (fn == FloorMod && slot == 0) add_landmark(trace, constants[0]);
    if (fn != Add && fn != Sub && fn != Mul && ((fn != Div && fn != FloorDiv) || slot != 0)) return false;
    if (!trace.keeps_channels || other.size() != channels_ || other.rank() == 0 || other.dim(-1) != channels_)
      constants = {std::ranges::max(constants, {}, [](double value) { return std::abs(value); })};
    Trace next = trace;
    if (constants.size() > next.maps.size()) next.maps.resize(constants.size(), trace.maps[0]);
    for (size_t i = 0; i < next.maps.size(); ++i) {
      const double c = constants[i % constants.size()];
      auto& [scale, offset] = next.maps[i];
      const double factor = fn == Mul ? c : fn == Add ? 1 : fn != Sub ? 1 / c : slot == 0 ? 1 : -1;
      offset = offset * factor + (fn == Add ? c : fn != Sub ? 0 : slot == 0 ? -c : c);
      scale *= factor;
      if (!std::isnormal(scale) || !std::isfinite(offset)) return false;
    }
    pass(std::move(next), reader);
    return true;
  }

  bool follow_index(const Trace& trace, const Node& node, size_t slot) {
    const auto fact = [&](size_t input) -> const Fact& { return trace.graph->fact(node.inputs.at(input)); };
    const std::string name = node.op->name();
    if (node.as<ops::Gather>() && slot == 1) {
      const std::optional<int64_t> axis = fact(2).integer();
      limit(trace, axis ? size_along(fact(0), *axis) : std::nullopt);
    } else if (name == "GatherNd" && slot == 1) {
      const std::optional<int64_t> axes = size_along(fact(1), -1);
      if (!axes) limit(trace, {});
      for (int64_t axis = 0; axis < std::min<int64_t>(axes.value_or(0), fact(0).rank().value_or(1)); ++axis)
        limit(trace, size_along(fact(0), axis));
    } else if (name == "OneHot" && slot == 0) {
      limit(trace, fact(1).integer());
    } else if (name.starts_with("SparseSegment") && slot == 1) {
      limit(trace, size_along(fact(0), 0));
    } else if (name.starts_with("UnsortedSegment") && slot == 1) {
      limit(trace, fact(2).integer());
    } else if (name == "SparseCrossEntropy" && slot == 1) {
      limit(trace, size_along(fact(0), -1));
    } else {
      return false;
    }
    return true;
  }

  void limit(const Trace& trace, std::optional<int64_t> count) {
    has_unknown_limit_ |= !count;
    if (!count) return;
    DrawRange range = use_.indices.value_or(DrawRange{{-kMaxLandmark}, {kMaxLandmark}, true});
    for (const Affine& map : trace.maps) {
      const double first = map.input_for(0), last = map.input_for(double(*count - 1));
      // An offset leaves room below zero, which is hardly meant to be used.
      range.low[0] = std::max({range.low[0], std::min(first, last), map.scale == 1 ? 0 : -kMaxLandmark});
      range.high[0] = std::min(range.high[0], std::max(first, last));
      range.is_whole &= map.scale == 1 && map.offset == std::trunc(map.offset);
    }
    // Otherwise it is the arm of a choice that serves other values, as where a negative index is wrapped around.
    if (range.low[0] <= range.high[0]) use_.indices = range;
  }

  void add_landmark(const Trace& trace, double value) {
    for (const Affine& map : trace.maps) {
      const double landmark = map.input_for(value);
      if (std::abs(landmark) < kMaxLandmark) landmarks_.insert(landmark);
    }
  }

  void add_range_of_landmarks() {
    if (landmarks_.empty()) return;
    const double first = *landmarks_.begin(), last = *landmarks_.rbegin();
    if (first > -1 && last < 1) return;
    const double margin = first < last ? (last - first) / 4 : std::abs(first) / 2;
    use_.ranges.push_back({{first - margin}, {last + margin}});
  }

  // Here the graph starts to compute with the tensor, which is then meant to be of a size near 1.
  void end_at(const Trace& trace) {
    constexpr double kReach = 2, kOrdinary = 4;
    if (trace.maps[0].offset <= kHidden && trace.maps[0].input_for(0) == 1) {
      use_.is_mask = true;
      return;
    }
    DrawRange range;
    bool is_new = false;
    for (const Affine& map : trace.maps) {
      const double centre = map.input_for(0), reach = kReach / std::abs(map.scale);
      if (std::abs(centre) + reach > kMaxLandmark) return;
      range.low.push_back(centre - reach);
      range.high.push_back(centre + reach);
      is_new |= std::abs(centre) + reach > kOrdinary || reach < 1 / kOrdinary;
    }
    if (is_new && use_.ranges.size() < kMaxRanges && !std::ranges::count(use_.ranges, range))
      use_.ranges.push_back(range);
  }

  const Bindings& sizes_;
  const int64_t channels_;
  std::deque<Trace> open_;
  std::deque<Graph> bodies_;
  std::set<std::pair<const Graph*, Outlet>> visited_;
  std::set<double> landmarks_;
  bool has_unknown_limit_ = false;
  InputUse use_;
};

// Masks are applied in too many ways to know them all, but they are named alike. Floats with more axes are pictures,
// or are added.
bool is_named_as_mask(std::string name, const Fact& fact) {
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return char(std::tolower(letter)); });
  const int rank = fact.rank().value_or(0);
  return name.find("mask") != std::string::npos && rank > 0 && (rank <= 2 || !is_float(fact.type.value_or(Type::F32)));
}

}  // namespace

InputUse use_of_input(const Graph& graph, size_t input, const Bindings& sizes) {
  const NamedOutlet& end = graph.inputs().at(input);
  InputUse use = Tracer(graph, end.outlet, sizes).run();
  use.is_mask = !use.indices && (use.is_mask || is_named_as_mask(end.name, graph.fact(end.outlet)));
  return use;
}

}  // namespace tract
