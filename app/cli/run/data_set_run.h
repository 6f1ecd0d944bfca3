#pragma once

#include "app/cli/run/media_outputs.h"
#include "tract/data.h"

namespace tract::app {

/// Where the results of `run` over a data set go. With no file for them, they are printed.
struct DataSetOutputs {
  std::optional<std::string> table, folder;
  bool shows_all_values = false;
  bool dequantises = false;
};

std::unique_ptr<Report> run_data_set(const Options& options, const ValueOptions& values, const DataSetOptions& data,
                                     const DataSetOutputs& outputs, MediaOutputs& media);

}  // namespace tract::app
