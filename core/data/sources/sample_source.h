#pragma once

#include "core/data/data_set_options.h"
#include "core/data/sample.h"
#include "core/model/model.h"

namespace tract {

/// One kind of data set. Records are cut from it in order, which is quick, and are then decoded on any thread.
class SampleSource {
 public:
  virtual ~SampleSource() = default;

  /// The names of the tensors that it has values for, so that optional inputs among them become inputs.
  virtual std::vector<std::string> offered() const { return {}; }
  /// The first sample, if samples are .npz files.
  virtual const Bundle* first_bundle() const { return nullptr; }
  /// Before the first record. `is_open` tells the inputs that have no value yet. The model must outlive the source.
  virtual void bind(const Model& model, const std::vector<bool>& is_open) = 0;

  /// Fills in all but the number. False at the end.
  virtual bool next(SampleRecord& record) = 0;
  /// Sets the inputs that it feeds, in `sample.runs`, which has one run of empty tensors. A bad record is an Error.
  /// `files`, unless it is null, gets what was read from arrays, pictures and sounds.
  virtual void decode(const SampleRecord& record, DataSample& sample, std::vector<InputFile>* files) const = 0;

  /// For messages: "'a.csv', row 3 (line 5)".
  virtual std::string describe(const SampleId& id) const = 0;
  /// How much of it `next` has passed, from 0 to 1. Nothing for a pipe.
  virtual std::optional<double> share_read() const = 0;
  /// Whether it gives that input one shape in all samples.
  virtual bool has_fixed_shape(size_t /*input*/) const { return false; }
  /// Whether the file is one of its samples.
  virtual bool has_file(const std::string& /*path*/) const { return false; }

  /// What was left out or assumed so far.
  virtual std::vector<std::string> notes() const = 0;
};

/// A folder of .npz files, and folders for the input specs at those positions. Their files pair up by name.
std::unique_ptr<SampleSource> open_folders(const ModelFile& file, const ModelOptions& options,
                                           const std::optional<std::string>& bundles,
                                           const std::vector<size_t>& folder_specs);
/// Of either kind, which its content tells. `may_lack_inputs` says that other options may give them values.
std::unique_ptr<SampleSource> open_table(const ModelFile& file, const ModelOptions& options, const DataSetOptions& data,
                                         bool may_lack_inputs);
std::unique_ptr<SampleSource> open_lines(const std::vector<DataSetOptions::Lines>& files);

}  // namespace tract
