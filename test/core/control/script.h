#pragma once

#include "core/model/stages.h"
#include "core/runtime/runner.h"
#include "tract/format.h"
#include "tract/tract.h"

namespace tract::test {

/// A text GraphDef from a script with a node per line: `name Op inputs... attributes...`.
///
///     x f32 2,?                    a Placeholder
///     y Mul x 0.5                  a literal becomes a Const: 3 is i32, 0.5 is f32, [1,2] is a vector of i32
///     z While y body=@step n=3     an attribute: a @function, an integer, true, a type or any other text
///     def step a b -> y:z:0 ^w     the lines that follow are a function's, with its arguments, results and effects
std::string graph_from_script(const std::string& script);

Model load_script(const std::string& script, const ModelOptions& options = {});

/// Analysed and decluttered.
Graph decluttered(const Model& model);

/// The ops of a graph other than its inputs and constants, in order, with bodies in brackets: "MatMul Scan(Add Tanh)".
std::string outline(const Graph& graph);

/// The outputs' values, as "1, 2 | 3". It is run plainly, optimised, and exported and loaded again; if those differ,
/// all three are given.
std::string results(const Model& model, const Tensors& inputs);

}  // namespace tract::test
