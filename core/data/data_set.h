#pragma once

#include <deque>

#include "core/data/data_set_options.h"
#include "core/data/sample.h"
#include "core/model/inputs/input_values.h"

namespace tract {

class SampleSource;

/// Whether the options name a data set: a table, lines, or a folder. Options that need one, or two kinds of one, are a
/// UsageError.
bool names_data_set(const ModelOptions& options, const ValueOptions& values, const DataSetOptions& data);

/// The options as they describe the model alone, without the files and folders that give its inputs values.
ModelOptions without_input_files(ModelOptions options);

/// The samples of a folder, a table or lines of text, as inputs of one model. They are read as they are asked for.
/// Inputs that the samples do not feed have one value for all of them, which is given or drawn as for a single run.
class DataSet {
 public:
  /// Opens the source, and loads and analyses the model.
  DataSet(const std::shared_ptr<const ModelFile>& file, const ModelOptions& options, const ValueOptions& values,
          const DataSetOptions& data, const std::optional<PulseOption>& pulse = {});
  DataSet(const DataSet&) = delete;
  ~DataSet();

  const Model& model() const { return model_; }
  /// Makes the model's quantised outputs give real numbers. It comes before any run.
  void dequantise_outputs();
  const DataSetOptions& options() const { return options_; }
  /// The inputs of the first sample that can be read, whatever the shard.
  const Tensors& first_inputs() const { return first_inputs_; }
  /// For each input, whether the samples feed it.
  const std::vector<bool>& fed_inputs() const { return is_fed_; }
  /// Whether the source gives that input one shape in all samples, as numbered columns do.
  bool has_fixed_shape(size_t input) const;
  bool has_draws() const { return has_draws_; }

  /// The next record of the shard; nothing at the end. One thread calls it at a time.
  std::optional<SampleRecord> next();
  /// Safe on any thread. A bad record gives a sample with an `error`; only wrong usage is thrown.
  DataSample decode(const SampleRecord& record) const;

  /// For messages: "'a.csv', row 3 (line 5)".
  std::string describe(const SampleId& id) const;
  /// How much of it was read, from 0 to 1. Nothing for a pipe.
  std::optional<double> share_read() const;
  /// Whether the file is one of its samples.
  bool has_file(const std::string& path) const;
  /// What was drawn, defaulted, converted or left out so far.
  std::vector<std::string> notes() const;

 private:
  std::optional<SampleRecord> cut_record();
  void decode_fed(const SampleRecord& record, DataSample& sample, std::vector<InputFile>* files) const;
  void settle_shared_values(Model primed, const MediaOptions& media, const ValueOptions& values, const Bundle* bundle);

  DataSetOptions options_;
  Model model_;
  std::unique_ptr<SampleSource> source_;
  int64_t records_cut_ = 0;
  /// Those that were cut in the search for the first sample.
  std::deque<SampleRecord> ahead_;
  Tensors first_inputs_;
  std::vector<bool> is_fed_;
  bool has_draws_ = false;
  std::vector<std::string> notes_;
};

}  // namespace tract
