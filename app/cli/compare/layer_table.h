#pragma once

#include "app/cli/command.h"
#include "tract/check.h"

// What a lossy model costs, by output and by layer, and how much of two models was paired.
namespace tract::app {

/// Each output's cosine, SQNR and agreement.
std::string loss_text(const ModelVerdict& verdict, const Style& style);
/// The first `limit` layers that add any error.
std::string layers_text(const ModelVerdict& verdict, bool is_cumulative, size_t limit, const Style& style);
/// The `--keep-f32` options for the layers that add most error.
std::string keep_f32_options(const ModelVerdict& verdict);
/// A line for each model. `model` is a path, and `other` the reference's name.
std::vector<std::string> paired_lines(const PairedShare& paired, const std::string& model, const std::string& other);

/// Adds "output_totals", "layers" and "paired".
void add_layers(Json& document, const ModelVerdict& verdict);

}  // namespace tract::app
