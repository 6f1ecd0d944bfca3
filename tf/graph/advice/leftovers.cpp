#include "tf/graph/advice/leftovers.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "core/base/text.h"
#include "core/graph/leaves.h"
#include "tf/graph/attrs.h"

namespace tract::tf {
namespace {

std::string_view scope_of(std::string_view name) { return name.substr(0, name.rfind('/') + 1); }

bool names_training(std::string name) {
  for (char& letter : name) letter = char(std::tolower(static_cast<unsigned char>(letter)));
  const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
  return has("train") || has("phase");
}

// Keras names a layer's nodes after it.
bool names_augmentation(std::string_view name) {
  constexpr std::string_view kLayers[] = {"random_brightness",
                                          "random_color",
                                          "random_contrast",
                                          "random_crop",
                                          "random_elastic",
                                          "random_erasing",
                                          "random_flip",
                                          "random_gaussian_blur",
                                          "random_grayscale",
                                          "random_height",
                                          "random_hue",
                                          "random_invert",
                                          "random_perspective",
                                          "random_posterization",
                                          "random_rotation",
                                          "random_saturation",
                                          "random_sharpness",
                                          "random_shear",
                                          "random_translation",
                                          "random_width",
                                          "random_zoom",
                                          "rand_augment",
                                          "aug_mix",
                                          "cut_mix",
                                          "mix_up"};
  return std::ranges::any_of(kLayers, [&](std::string_view layer) { return name.find(layer) != name.npos; });
}

bool draws_numbers(std::string_view op) {
  return (op.starts_with("Random") || op.starts_with("StatelessRandom")) && !op.starts_with("StatelessRandomGet");
}

bool changes_pictures(std::string_view op) {
  return op.starts_with("ImageProjectiveTransform") || op.starts_with("Adjust");
}

class Finder {
 public:
  Finder(const GraphFile& file, const ImportedGraph& model) : file_(file), model_(model), index_(*file.index) {
    for (const ImportedNode& node : model.nodes) imported_.emplace(node.entry, &node);
  }

  std::vector<Leftover> run() && {
    for (const ImportedNode& node : model_.nodes) find_flag(node);
    for (const ImportedNode& node : model_.nodes) find_dropout(node);
    if (!fixed_dropout_.node.empty()) {
      fixed_dropout_.description =
          fmt::format("dropout is always on at '{}'{}", fixed_dropout_.node, elsewhere(dropouts_));
      found_.push_back(std::move(fixed_dropout_));
    }
    find_batch_norms();
    find_augmentation();
    return std::move(found_);
  }

 private:
  static std::string elsewhere(int64_t count) { return count > 1 ? " and " + counted(count - 1, "other node") : ""; }

  // Null if the outputs do not need it.
  const ImportedNode* input(const ImportedNode* node, size_t slot) const {
    if (!node || slot >= node->entry->inputs.size()) return nullptr;
    const auto found = imported_.find(&index_[node->entry->inputs[slot].node]);
    return found == imported_.end() ? nullptr : found->second;
  }

  const Fact& fact(const ImportedNode& node) const { return model_.graph.fact(node.outputs[0]); }
  bool is_input(const ImportedNode& node) const { return model_.graph.node(node.outputs[0]).as<Source>(); }

  std::optional<double> scalar(const ImportedNode* node) const {
    if (!node || node->outputs.empty() || fact(*node).value.size() != 1 || !is_float(*fact(*node).type)) return {};
    return fact(*node).value.doubles()[0];
  }

  void find_flag(const ImportedNode& node) {
    if (!node.entry->op.starts_with("Placeholder") || node.outputs.empty()) return;
    const std::string name(node.entry->name);
    if (fact(node).type != Type::Bool || fact(node).rank() > 0 || !names_training(name)) return;
    if (fact(node).integer() == 0) return;  // off by default, or fixed already
    found_.push_back({name, fmt::format("'{}' is a training flag", name), {{name, "false"}}});
  }

  // Through the arithmetic that scales the draw to its range.
  bool is_uniform_draw(const ImportedNode* node) const {
    for (int step = 0; node && step < 3; ++step, node = input(node, 0)) {
      const std::string_view op = node->entry->op;
      if (op == "RandomUniform") return true;
      if (op != "Mul" && op != "Add" && op != "AddV2") break;
    }
    return false;
  }

  // The mask is floor(keep + draw), or draw >= rate.
  void find_dropout(const ImportedNode& mask) {
    const bool is_floor = mask.entry->op == "Floor";
    if (!is_floor && mask.entry->op != "GreaterEqual") return;
    const ImportedNode* operands = is_floor ? input(&mask, 0) : &mask;
    if (!is_uniform_draw(input(operands, is_floor ? 1 : 0))) return;
    const ImportedNode* knob = input(operands, is_floor ? 0 : 1);
    bool keeps = is_floor;
    while (knob && !knob->outputs.empty() && !is_input(*knob)) {
      const bool is_complement = knob->entry->op == "Sub" && scalar(input(knob, 0)) == 1.0;
      if (!is_complement && knob->entry->op != "Identity" && knob->entry->op != "Cast") break;
      keeps ^= is_complement;
      knob = input(knob, is_complement ? 1 : 0);
    }
    if (!knob || knob->outputs.empty() || scalar(knob) == double(keeps)) return;
    const std::string name(knob->entry->name), value = keeps ? "1" : "0";
    if (knob->entry->op.starts_with("Placeholder") || is_input(*knob)) {
      if (!std::ranges::count(found_, name, &Leftover::node))
        found_.push_back(
            {name, fmt::format("'{}' is dropout's {}", name, keeps ? "keep probability" : "rate"), {{name, value}}});
    } else if (scalar(knob)) {
      if (dropouts_++ == 0) fixed_dropout_.node = mask.entry->name;
      add_fix(name, value);
      fix_scale(mask, keeps ? *scalar(knob) : 1 - *scalar(knob));
    }
  }

  void add_fix(const std::string& name, const std::string& value) {
    if (!std::ranges::count(fixed_dropout_.fixes, std::pair(name, value)))
      fixed_dropout_.fixes.emplace_back(name, value);
  }

  // Newer graphs scale what is kept by a constant of its own.
  void fix_scale(const ImportedNode& mask, double keep) {
    constexpr ptrdiff_t kReach = 24;
    const ImportedNode* first = model_.nodes.data();
    const ImportedNode* last = first + std::min<ptrdiff_t>(&mask - first + kReach, std::ssize(model_.nodes));
    for (const ImportedNode* node = first + std::max<ptrdiff_t>(&mask - first - kReach, 0); node != last; ++node) {
      const bool divides = node->entry->op == "RealDiv";
      if ((!divides && node->entry->op != "Mul") || scope_of(node->entry->name) != scope_of(mask.entry->name)) continue;
      const ImportedNode* factor = input(node, 1);
      if (!scalar(factor) || factor->entry->op != "Const") continue;
      if (std::abs((divides ? *scalar(factor) / keep : *scalar(factor) * keep) - 1) < 1e-3)
        add_fix(std::string(factor->entry->name), "1");
    }
  }

  void find_batch_norms() {
    Leftover leftover;
    int64_t count = 0;
    for (const ImportedNode& node : model_.nodes) {
      if (!node.entry->op.starts_with("FusedBatchNorm") || node.outputs.empty() || is_input(node)) continue;
      if (model_.graph.node(node.outputs[0]).as<Opaque>()) continue;
      const Attrs attrs(definition_of(*node.entry), file_.bytes);
      // Keras 2 spells a layer norm as a batch norm of [1, rows, columns, 1], with a channel for each row.
      const Fact& y = model_.graph.fact(node.outputs[0]);
      if (attrs.text("data_format", "") == "NCHW" && y.dim(0) == 1 && y.dim(-1) == 1) continue;
      if (attrs.flag("is_training", true) && count++ == 0) leftover.node = node.entry->name;
    }
    if (count == 0) return;
    leftover.description =
        fmt::format("batch norm uses each batch's own statistics at '{}'{}; only a new export changes that",
                    leftover.node, elsewhere(count));
    found_.push_back(std::move(leftover));
  }

  // A draw in one of Keras's augmentation layers, or a warp or a change of colours whose amount is drawn.
  void find_augmentation() {
    std::unordered_set<const ImportedNode*> drawn;
    for (const ImportedNode& node : model_.nodes) {
      if (node.outputs.empty() || is_input(node)) continue;
      const auto is_drawn = [&](size_t slot) { return drawn.contains(input(&node, slot)); };
      const bool draws = draws_numbers(node.entry->op);
      if ((draws && names_augmentation(node.entry->name)) || (changes_pictures(node.entry->op) && is_drawn(1))) {
        const std::string name(node.entry->name);
        found_.push_back(
            {name, fmt::format("random augmentation is on at '{}'; only a new export without it changes that", name)});
        return;
      }
      if (draws) drawn.insert(&node);
      for (size_t slot = 0; slot < node.entry->inputs.size() && !node.entry->op.starts_with("Shape"); ++slot) {
        if (is_drawn(slot)) drawn.insert(&node);
      }
    }
  }

  const GraphFile& file_;
  const ImportedGraph& model_;
  const GraphIndex& index_;
  std::unordered_map<const FileNode*, const ImportedNode*> imported_;
  std::vector<Leftover> found_;
  /// All those whose rate is a constant.
  Leftover fixed_dropout_;
  int64_t dropouts_ = 0;
};

// A loss combines a prediction, which depends on variables, with labels, which are an input that does not.
std::vector<std::string> likely_predictions(const GraphIndex& index) {
  constexpr size_t kMaxShown = 4;
  struct Ancestry {
    uint64_t inputs = 0;
    bool has_variable = false, is_gradient = false;
  };
  std::vector<Ancestry> ancestry(index.size());
  std::vector<std::string> names;
  int placeholders = 0;
  for (const uint32_t id : index.order()) {
    const GraphIndex::Entry& node = index[id];
    Ancestry& own =
        ancestry[id] = {0, node.op.starts_with("Var"), node.name.find("gradients") != std::string_view::npos};
    if (node.op == "Placeholder") own.inputs = uint64_t{1} << (placeholders++ % 64);
    for (const TensorId input : node.inputs) {
      const Ancestry& from = ancestry[input.node];
      own = {own.inputs | from.inputs, own.has_variable || from.has_variable, own.is_gradient || from.is_gradient};
    }
    if (own.is_gradient || node.inputs.size() != 2 || node.name.find("dropout") != std::string_view::npos) continue;
    for (const size_t slot : {0, 1}) {
      const Ancestry &result = ancestry[node.inputs[slot].node], &labels = ancestry[node.inputs[1 - slot].node];
      if (!result.has_variable || result.inputs == 0 || labels.has_variable || (labels.inputs & ~result.inputs) == 0)
        continue;
      // A loss first flattens what it is given, or takes its logarithm.
      TensorId tensor = node.inputs[slot];
      while ((index[tensor.node].op == "Reshape" || index[tensor.node].op == "Log") &&
             !index[tensor.node].inputs.empty())
        tensor = index[tensor.node].inputs[0];
      const std::string name = "'" + index.name_of(tensor) + "'";
      if (names.size() < kMaxShown && !std::ranges::count(names, name)) names.push_back(name);
    }
  }
  return names;
}

std::optional<Leftover> find_optimiser(const GraphIndex& index) {
  for (const uint32_t id : index.order()) {
    if (!index[id].op.starts_with("Apply") && !index[id].op.starts_with("ResourceApply")) continue;
    const std::string predictions = join(likely_predictions(index), " or ");
    return Leftover{
        std::string(index[id].name),
        fmt::format(
            "the graph has an optimiser ({}), so these outputs may be losses; choose others with --output-node{}{}",
            index[id].op, predictions.empty() ? "" : ", such as ", predictions)};
  }
  return std::nullopt;
}

}  // namespace

std::vector<Leftover> find_leftovers(const GraphFile& file, const ImportedGraph& model, bool has_default_outputs) {
  std::vector<Leftover> found = Finder(file, model).run();
  if (!has_default_outputs || !file.signature_outputs.empty()) return found;
  if (std::optional<Leftover> optimiser = find_optimiser(*file.index)) found.push_back(std::move(*optimiser));
  return found;
}

}  // namespace tract::tf
