#pragma once

#include "core/graph/graph.h"

// What to type for a model's inputs, found by trying it.
namespace tract {

/// Of their shapes, sorted.
std::vector<std::string> symbols_of(const Facts& facts);
std::vector<std::string> input_symbols(const Graph& graph);

/// Whether the type and the rank are known, and every dim is an integer or an expression.
bool is_resolved(const Fact& fact);

/// The facts of an analysed graph's inputs, with each missing rank as that which settles most and conflicts least.
Facts likely_input_facts(const Graph& graph);

/// Sizes for the symbols of these inputs with which the graph has no conflict. Nothing if none are found soon.
/// Dims that were most likely meant to be equal are, and the `given` symbols keep their sizes.
std::optional<Bindings> workable_sizes(const Graph& graph, const Facts& inputs, const Bindings& given = {});

/// A size of 1 for each symbol that stands on a first axis.
Bindings unit_batches(const Facts& inputs);

/// "--set S=128" for each of the sizes that a draw would not take by itself, as it does a batch of 1.
std::vector<std::string> size_options(const Facts& inputs, const Bindings& sizes);

/// "--fix x=1", quoted for a shell.
std::string option_text(std::string_view flag, std::string_view value);

/// "x:N,_,f32".
std::string spec_text(const std::string& name, const Fact& fact);

/// "-i x:N,_,f32", quoted for a shell. `ending` is such as "=1,2".
std::string input_option(const std::string& name, const Fact& fact, std::string_view ending = {});

}  // namespace tract
