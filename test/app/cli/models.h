#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "core/tensor/npy.h"
#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/program.h"
#include "test/support/tensors.h"

namespace tract::test {

/// x [N,4] through dense1, relu1, ... to y [N,4]. `nudge` is added to one weight of the second layer.
inline std::string dense_model(int layers = 3, float nudge = 0) {
  GraphText graph;
  graph.input("x", "N,4");
  std::string last = "x";
  for (int layer = 1; layer <= layers; ++layer) {
    const std::string n = std::to_string(layer);
    Tensor weights = random_tensor({4, 4}, layer, 0.1, 1);
    if (layer == 2) weights.mutable_values<float>()[6] += nudge;
    graph.constant("w" + n, weights).node("dense" + n, "MatMul", {last, "w" + n});
    graph.node(last = "relu" + n, "Relu", {"dense" + n});
  }
  return graph.node("y", "Neg", {last}).text();
}

using Arrays = std::map<std::string, Tensor>;

inline void write_arrays(const std::string& path, const Arrays& arrays) {
  std::vector<NamedTensor> tensors;
  for (const auto& [name, tensor] : arrays) tensors.push_back({name, tensor});
  write_npz(path, tensors);
}

inline nlohmann::json json_of(const Outcome& outcome) { return nlohmann::json::parse(outcome.out); }

inline bool mentions(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

}  // namespace tract::test
