// The weights of a .keras file.
#include <algorithm>
#include <cctype>

#include "core/base/error.h"
#include "tf/keras/files/shared_layers.h"
#include "tf/keras/files/weights.h"

namespace tract::keras {
namespace {

// As Keras does it: "Conv2DTranspose" is "conv2d_transpose", and "PReLU" is "p_re_lu".
std::string snake_case(std::string_view name) {
  const auto is_lower = [&](size_t at) { return at < name.size() && std::islower(uint8_t(name[at])); };
  std::string snake;
  for (size_t at = 0; at < name.size(); ++at) {
    if (at > 0 && std::isupper(uint8_t(name[at])) && (is_lower(at - 1) || is_lower(at + 1))) snake += '_';
    snake += char(std::tolower(uint8_t(name[at])));
  }
  return snake;
}

class ArchivedWeights {
 public:
  ArchivedWeights(const Hdf5File& file, const Archive& archive, int generation)
      : archive_(archive), generation_(generation) {
    // Keras 2 on Windows joins the parts of a path with backslashes.
    for (const auto& [path, object] : file) {
      std::string portable = path;
      std::ranges::replace(portable, '\\', '/');
      values_[portable] = object.value;
    }
  }

  /// `path` is empty or ends with a slash.
  void assign(Layer& layer, const std::string& path) {
    if (const Layer* first = shared_.first_of(layer)) return copy_weights(layer, *first);
    append(layer.weights, path);
    const std::string& kind = layer.class_name;
    if (layer.is_model() && has_scope(path + "_layer_checkpoint_dependencies/")) {
      assign_in_order(layer.parts, path + "_layer_checkpoint_dependencies/");
    } else if (layer.is_model() || kind == "Pipeline") {
      assign_by_class(layer.parts, path + "layers/");
    } else if (kind == "StackedRNNCells") {
      assign_by_class(layer.parts, path + "cells/");
    } else if (kind == "Bidirectional") {
      assign(layer.parts[0], path + "forward_layer/");
      assign(layer.parts[1], path + "backward_layer/");
    } else if (layer.parts.size() == 1) {
      assign(layer.parts[0], path + (kind == "RNN" ? "cell/" : "layer/"));
    } else if (kind.ends_with("Attention")) {
      append_projections(layer, path);
    } else if (kind.ends_with("Lookup") || kind == "TextVectorization") {
      assign_vocabulary(layer, path);
    } else {
      append(layer.weights, path + "cell/");
    }
    shared_.note(layer);
  }

 private:
  bool has_scope(const std::string& scope) const {
    const auto next = values_.lower_bound(scope);
    return next != values_.end() && next->first.starts_with(scope);
  }

  void append(Tensors& weights, const std::string& path) const {
    for (int number = 0;; ++number) {
      const auto found = values_.find(fmt::format("{}vars/{}", path, number));
      if (found == values_.end() || !found->second) return;
      weights.push_back(found->second);
    }
  }

  void append_projections(Layer& layer, const std::string& path) const {
    for (const char* part : {"query", "key", "gate", "value", "output"}) {
      for (const char* prefix : {"", "_"}) append(layer.weights, fmt::format("{}{}{}_dense/", path, prefix, part));
    }
  }

  void assign_vocabulary(Layer& layer, const std::string& path) const {
    for (const std::string& own : {path, path + "_lookup_layer/"}) {
      if (const std::optional<FileBytes> file = archive_.read("assets/" + own + "vocabulary.txt"))
        layer.vocabulary = file->bytes;
    }
    for (const std::string& own : {path, path + "_lookup_layer/"}) {
      const auto found = values_.find(own + "vars/idf_weights");
      if (found != values_.end() && found->second) layer.weights = {found->second};
    }
  }

  // The first Dense is "dense" and the next "dense_1", whatever they are called.
  void assign_by_class(std::vector<Layer>& layers, const std::string& scope) {
    std::map<std::string, int> counts;
    for (Layer& layer : layers) {
      if (layer.is_operation) continue;
      const std::string name = snake_case(layer.stored_class);
      // Keras 2 does not count a layer that it has written already.
      const int number = generation_ < 3 && shared_.first_of(layer) ? 0 : counts[name]++;
      assign(layer, number == 0 ? scope + name + "/" : fmt::format("{}{}_{}/", scope, name, number));
    }
  }

  // Keras 2.12 and 2.13 number them with gaps.
  void assign_in_order(std::vector<Layer>& layers, const std::string& scope) {
    std::map<std::string, int64_t> next;
    for (Layer& layer : layers) {
      const std::string name = snake_case(layer.stored_class);
      std::string path = scope + name + "/";
      for (int64_t &number = next[name], end = number + kMaxGap; number < end;) {
        if (number++ > 0) path = fmt::format("{}{}_{}/", scope, name, number - 1);
        if (has_scope(path)) break;
      }
      assign(layer, path);
    }
  }

  /// Each layer is listed there twice at most.
  static constexpr int kMaxGap = 2;

  std::map<std::string, Tensor> values_;
  const Archive& archive_;
  int generation_;
  SharedLayers shared_;
};

}  // namespace

void assign_archived_weights(Layer& model, const Hdf5File& file, const Archive& archive, int generation) {
  ArchivedWeights(file, archive, generation).assign(model, "");
}

}  // namespace tract::keras
