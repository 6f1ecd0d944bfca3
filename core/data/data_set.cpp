#include "core/data/data_set.h"

#include <algorithm>
#include <filesystem>

#include "core/data/sources/sample_source.h"
#include "core/model/execution.h"
#include "core/model/inputs/described_input.h"
#include "core/model/real_numbers.h"

namespace tract {
namespace {

// If so many at the start are all bad, the fault lies with the options or the file as a whole.
constexpr size_t kMaxBadAtStart = 1000;

bool is_folder(const std::optional<std::string>& path) {
  std::error_code missing;
  return path && std::filesystem::is_directory(*path, missing);
}

std::vector<size_t> folder_specs(const ModelOptions& options) {
  std::vector<size_t> positions;
  for (size_t i = 0; i < options.input_specs.size(); ++i) {
    if (is_folder(options.input_specs[i].file)) positions.push_back(i);
  }
  return positions;
}

std::unique_ptr<SampleSource> open_source(const ModelFile& file, const ModelOptions& options,
                                          const ValueOptions& values, const DataSetOptions& data) {
  if (!names_data_set(options, values, data)) fail<UsageError>("the options name no folder, table or lines");
  if (data.table)
    return open_table(file, options, data, values.bundle || values.allow_random || !values.ranges.empty());
  if (!data.lines.empty()) return open_lines(data.lines);
  return open_folders(file, options, is_folder(values.bundle) ? values.bundle : std::nullopt, folder_specs(options));
}

// Gives the model the values of the specs that name a single file.
void read_single_files(Model& model, const ModelOptions& options) {
  for (size_t i = 0; i < options.input_specs.size(); ++i) {
    const std::optional<std::string>& path = options.input_specs[i].file;
    if (!path || is_folder(path)) continue;
    const size_t position = model.spec_targets[i];
    const NamedOutlet& input = model.graph.inputs()[position];
    model.files.push_back(read_input_file(*path, input.name, model.graph.fact(input.outlet), options.media,
                                          model.file->metadata(model.feeds[position].id)));
    model.given[position] = model.files.back().value;
  }
}

}  // namespace

ModelOptions without_input_files(ModelOptions options) {
  for (InputSpec& spec : options.input_specs) spec.file.reset();
  options.media = {};
  return options;
}

bool names_data_set(const ModelOptions& options, const ValueOptions& values, const DataSetOptions& data) {
  const bool has_folder = is_folder(values.bundle) || !folder_specs(options).empty();
  const int kinds = has_folder + data.table.has_value() + !data.lines.empty();
  if (kinds > 1) fail<UsageError>("samples come from folders, from a table or from lines, and not from two of those");
  const char* of_table = !data.columns.empty()        ? "--columns"
                         : !data.kept_columns.empty() ? "--keep-column"
                         : data.has_decimal_comma     ? "--decimal-comma"
                                                      : nullptr;
  if (of_table && !data.table) fail<UsageError>("{} needs --input-from-table", of_table);
  if (kinds == 0 && (data.batch || data.shard)) {
    fail_with_hint<UsageError>(fmt::format("{} needs a data set", data.batch ? "--batch" : "--shard"),
                               "give a folder, --input-from-table or --input-from-lines");
  }
  return kinds == 1;
}

DataSet::DataSet(const std::shared_ptr<const ModelFile>& file, const ModelOptions& options, const ValueOptions& values,
                 const DataSetOptions& data, const std::optional<PulseOption>& pulse)
    : options_(data) {
  const OptionScope scope(options.limits, options.op_seed, false);
  source_ = open_source(*file, options, values, data);
  const std::unique_ptr<Bundle> shared = is_folder(values.bundle) ? nullptr : open_bundle(values.bundle, *file);
  if (shared && shared->run_count() > 1)
    fail<UsageError>("'{}' has turns, so it cannot serve a data set", shared->path());
  // Files are read apart from the model, which would otherwise take on their shapes.
  ModelOptions request = without_input_files(options);
  std::ranges::copy(source_->offered(), std::back_inserter(request.offered));
  model_ = Model(file, std::move(request), shared ? shared.get() : source_->first_bundle());
  model_.analyse(pulse);
  read_single_files(model_, options);
  std::vector<bool> is_open;
  for (const Tensor& given : model_.given) is_open.push_back(!given);
  source_->bind(model_, is_open);
  settle_shared_values(model_, options.media, values, shared.get());
}

DataSet::~DataSet() = default;

void DataSet::dequantise_outputs() { tract::dequantise_outputs(model_); }

// The first good sample stands in for all, so that the other inputs are gathered as those of a single run are.
void DataSet::settle_shared_values(Model primed, const MediaOptions& media, const ValueOptions& values,
                                   const Bundle* bundle) {
  std::optional<Error> first_error;
  while (ahead_.size() < kMaxBadAtStart) {
    const std::optional<SampleRecord> record = cut_record();
    if (!record) break;
    ahead_.push_back(*record);
    try {
      primed.files = model_.files;
      DataSample sample;
      decode_fed(*record, sample, &primed.files);
      const Tensors& fed = sample.runs[0];
      is_fed_.resize(fed.size());
      for (size_t i = 0; i < fed.size(); ++i) {
        is_fed_[i] = bool(fed[i]);
        primed.given[i] = fed[i] ? fed[i] : model_.given[i];
      }
      InputValues gathered = gather_inputs(primed, values, bundle, Draw::OnRequest);
      const auto has = [&](InputFile::Kind kind) {
        return std::ranges::count(primed.files, kind, &InputFile::kind) > 0;
      };
      media.require_used(has(InputFile::Kind::Picture), has(InputFile::Kind::Sound));
      first_inputs_ = std::move(gathered.runs[0]);
      notes_ = std::move(gathered.notes);
      has_draws_ = gathered.has_draws;
      return;
    } catch (const UsageError&) {
      throw;
    } catch (const OpenSizesError&) {
      throw;
    } catch (const Error& error) {
      if (!first_error) first_error = error;
    }
  }
  if (!first_error) fail("'{}' holds no sample", options_.table ? *options_.table : options_.lines[0].path);
  Error error(fmt::format("{}: {}", describe(ahead_[0].id), first_error->message()));
  error.details = first_error->details;
  error.hint = first_error->hint;
  if (ahead_.size() > 1)
    error.details.push_back(fmt::format("none of the first {} samples can be read", ahead_.size()));
  throw error;
}

std::optional<SampleRecord> DataSet::cut_record() {
  SampleRecord record;
  if (!source_->next(record)) return std::nullopt;
  record.id.number = ++records_cut_;
  if (record.id.stem.empty()) record.id.stem = record.id.name();
  return record;
}

std::optional<SampleRecord> DataSet::next() {
  for (;;) {
    std::optional<SampleRecord> record = ahead_.empty() ? cut_record() : std::move(ahead_.front());
    if (!ahead_.empty()) ahead_.pop_front();
    if (!record || options_.shard.value_or(Shard()).holds(record->id.number)) return record;
  }
}

DataSample DataSet::decode(const SampleRecord& record) const {
  // A mapped sample that changes would spoil the results of all.
  const OptionScope scope(model_.options.limits, {}, false);
  DataSample sample{record.id};
  try {
    decode_fed(record, sample, nullptr);
    for (Tensors& inputs : sample.runs) {
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (inputs[i]) continue;
        if (is_fed_[i]) fail("it has no value for the input '{}'", model_.graph.inputs()[i].name);
        inputs[i] = first_inputs_[i];
      }
    }
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    sample.error = error;
    sample.runs.clear();
  }
  return sample;
}

void DataSet::decode_fed(const SampleRecord& record, DataSample& sample, std::vector<InputFile>* files) const {
  if (!record.fault.empty()) throw Error(record.fault);
  sample.runs.emplace_back(model_.feeds.size());
  source_->decode(record, sample, files);
}

std::string DataSet::describe(const SampleId& id) const { return source_->describe(id); }

std::optional<double> DataSet::share_read() const { return source_->share_read(); }

bool DataSet::has_fixed_shape(size_t input) const { return source_->has_fixed_shape(input); }

bool DataSet::has_file(const std::string& path) const { return source_->has_file(path); }

std::vector<std::string> DataSet::notes() const {
  std::vector<std::string> notes = notes_;
  std::ranges::copy(source_->notes(), std::back_inserter(notes));
  return notes;
}

}  // namespace tract
