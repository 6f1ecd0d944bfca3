#pragma once

#include <map>

#include "tf/keras/files/layer.h"

namespace tract::keras {

/// Finds where a layer that several models hold was first seen. Only that place has its weights in the file.
class SharedLayers {
 public:
  /// Null unless the layer is a repeat. It goes by class and name, since Keras marks only the repeats.
  const Layer* first_of(const Layer& layer) const {
    const auto found = layer.is_shared ? seen_.find({layer.stored_class, layer.name}) : seen_.end();
    return found == seen_.end() ? nullptr : found->second;
  }

  void note(const Layer& layer) {
    const auto [entry, is_new] = seen_.try_emplace({layer.stored_class, layer.name}, &layer);
    if (!is_new) entry->second = nullptr;  // either might be meant
  }

 private:
  std::map<std::pair<std::string_view, std::string_view>, const Layer*> seen_;
};

inline void copy_weights(Layer& repeat, const Layer& first) {
  repeat.weights = first.weights;
  repeat.weights_problem = first.weights_problem;
  repeat.vocabulary = first.vocabulary;
  for (size_t i = 0; i < repeat.parts.size() && i < first.parts.size(); ++i)
    copy_weights(repeat.parts[i], first.parts[i]);
}

}  // namespace tract::keras
