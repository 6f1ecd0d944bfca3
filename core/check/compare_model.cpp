#include "core/check/compare_model.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/check/judge.h"
#include "core/data/data_set.h"

namespace tract {
namespace {

namespace fs = std::filesystem;

constexpr size_t kReportedSamples = 10;

// The files of a sample, opened.
struct SampleBundles {
  SampleBundles(const SampleFiles& files, const ModelFile& file, const ModelOptions& options)
      : given(open_bundle(files.inputs, file)),
        expected(open_expected(files.expected, file, options, files.inputs ? files.inputs : files.expected)) {}

  const Bundle* inputs() const { return given ? given.get() : expected.get(); }

  std::unique_ptr<Bundle> given, expected;
};

class Comparer {
 public:
  Comparer(ModelOptions options, const RunOptions& run, const CompareOptions& compare, ModelVerdict& result)
      : options_(std::move(options)), run_(run), compare_(compare), result_(result) {}

  void run(const std::shared_ptr<const ModelFile>& file) {
    // Folders of .npz files may hold the reference too, and are paired up apart.
    names_data_set(options_, {}, compare_.data) ? run_on_data_set(file) : run_on_bundles(file);
  }

 private:
  void run_on_bundles(const std::shared_ptr<const ModelFile>& file) {
    const auto* stored = reference_as<StoredTensors>();
    const std::vector<SampleFiles> samples =
        list_samples(compare_.values.bundle, stored ? std::optional(stored->path) : std::nullopt, compare_.shard);
    result_.is_data_set = samples.empty() || !samples[0].name.empty();
    if (samples.empty()) return result_.failures.push_back("nothing was compared: the shard holds no sample");
    SampleBundles bundles(samples[0], *file, options_);
    if (bundles.expected && bundles.expected->entries().empty()) {
      result_.reference_name = "'" + stored->path + "'";
      return result_.failures.push_back(fmt::format("nothing was compared: '{}' is empty", bundles.expected->path()));
    }
    Model model = analysed_model(file, bundles);
    InputValues values = gather(model, bundles);
    if (!result_.is_data_set) narrow_to_values(model, values, run_);
    judge_all(model, [&](Judge& judge) {
      for (const SampleFiles& files : samples) {
        if (compare_.on_progress) compare_.on_progress(result_.verdicts.size(), failed_, samples.size());
        try {
          if (!result_.verdicts.empty()) {
            bundles = SampleBundles(files, *file, options_);
            values = gather(model, bundles);
          }
          record(files.name, judge.judge({values.runs, bundles.expected.get()}, !result_.is_data_set, save_path(files)),
                 values.notes);
        } catch (Error& error) {
          if (result_.is_data_set) error.details.push_back(fmt::format("in the sample '{}'", files.name));
          throw;
        }
      }
      return values.has_draws;
    });
  }

  void run_on_data_set(const std::shared_ptr<const ModelFile>& file) {
    const auto* stored = reference_as<StoredTensors>();
    if (stored && !fs::is_directory(stored->path)) {
      fail_with_hint<UsageError>(
          fmt::format("'{}' is no folder, and each sample needs its own reference", stored->path),
          "give a folder such as --save-reference or 'run --save-outputs-npz' writes");
    }
    DataSetOptions sources = compare_.data;
    if (compare_.shard) sources.shard = compare_.shard;
    ModelOptions request = options_;
    if (const auto* other = reference_as<OtherModel>()) {
      std::vector<std::string> wider = outputs_to_compare(Model(file, without_input_files(options_)), *other->file);
      if (!wider.empty()) request.outputs = std::move(wider);
    }
    DataSet data(file, request, compare_.values, sources, run_.pulse);
    options_ = without_input_files(options_);
    result_.is_data_set = true;
    judge_all(data.model(), [&](Judge& judge) {
      while (const std::optional<SampleRecord> next = data.next()) {
        if (compare_.on_progress) compare_.on_progress(result_.verdicts.size(), failed_, 0);
        record(next->id.name(), judge_sample(judge, data.decode(*next), *file), {});
      }
      return data.has_draws();
    });
    std::ranges::copy(data.notes(), std::back_inserter(result_.notes));
    if (result_.verdicts.empty()) result_.failures.push_back("nothing was compared: the shard holds no sample");
  }

  Verdict judge_sample(Judge& judge, const DataSample& sample, const ModelFile& file) {
    const SampleFiles files{sample.id.stem + ".npz"};
    Verdict bad;
    try {
      if (sample.error) throw Error(*sample.error);
      const auto* stored = reference_as<StoredTensors>();
      const std::unique_ptr<Bundle> expected =
          stored ? open_expected(fs::path(stored->path) / files.name, file, options_, {}) : nullptr;
      const std::optional<std::string> path = save_path(files);
      if (path) fs::create_directories(fs::path(*path).parent_path());
      return judge.judge({sample.runs, expected.get()}, false, path);
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      ++result_.bad_samples;
      bad.failures.push_back(error.message());
    }
    return bad;
  }

  // `judge_samples` gives whether any input was drawn.
  void judge_all(const Model& model, FunctionRef<bool(Judge&)> judge_samples) {
    const std::shared_ptr<Reference> reference = make_reference(model);
    result_.reference_name = reference->name();
    const Feeding feeding = reference_as<WholeRun>() ? Feeding::Streamed
                            : compare_.is_cumulative ? Feeding::Cumulative
                                                     : Feeding::Expected;
    Findings findings(compare_.keeps_distributions, compare_.reduces_to != nullptr);
    Judge judge(model, run_, *reference, compare_.tolerance, feeding, findings);
    result_.notes = reference->notes();
    result_.is_lossy =
        judge.expects_loss() || (reference->is_other_model() && (reference->narrowness() != Narrowness::None ||
                                                                 narrowness_of(model, run_) != Narrowness::None));
    if (compare_.save_path && result_.is_data_set) fs::create_directories(*compare_.save_path);

    const bool has_draws = judge_samples(judge);
    if (failed_ > kReportedSamples)
      result_.failures.push_back(fmt::format("{} more samples", failed_ - kReportedSamples));
    result_.outputs = output_totals(result_.verdicts);
    result_.gaps = judge.evidence().gaps(has_draws);
    for (std::string& gap : result_.gaps) {
      if (has_draws) gap += "; give inputs, or another --random-range";
    }
    std::ranges::move(check_agreement(result_.outputs, compare_.tolerance.gates), std::back_inserter(result_.gaps));
    result_.failures.insert(result_.failures.end(), result_.gaps.begin(), result_.gaps.end());
    result_.layers = findings.layers.ranked();
    result_.paired = findings.paired;
    if (!findings.pieces.empty()) reduce(findings);
  }

  void reduce(const Findings& findings) {
    try {
      result_.reduction = Reduction::of(findings.pieces, *compare_.reduces_to, run_, compare_.tolerance);
    } catch (const Error& error) {
      result_.failures.push_back("the model cannot be reduced: " + error.message());
    }
    try {
      if (!findings.other_pieces.empty())
        result_.other_reduction = Reduction::of(findings.other_pieces, *compare_.reduces_to, {}, compare_.tolerance);
    } catch (const Error& error) {
      result_.notes.push_back("the other model cannot be reduced: " + error.message());
    }
  }

  template <class T>
  const T* reference_as() const {
    return std::get_if<T>(&compare_.reference);
  }

  Model analysed_model(const std::shared_ptr<const ModelFile>& file, const SampleBundles& bundles) const {
    Model model(file, options_, bundles.inputs());
    if (const auto* other = reference_as<OtherModel>()) {
      ModelOptions wider = options_;
      wider.outputs = outputs_to_compare(model, *other->file);
      if (!wider.outputs.empty()) model = Model(file, wider, bundles.inputs());
    }
    model.analyse(run_.pulse);
    return model;
  }

  std::shared_ptr<Reference> make_reference(const Model& model) const {
    if (const auto* stored = reference_as<StoredTensors>()) return npz_reference(model, stored->path);
    if (const auto* other = reference_as<OtherModel>())
      return model_reference(model, run_, *other, options_, compare_.is_cumulative);
    if (const auto* live = reference_as<LiveRuntime>()) {
      const Format& format = *model.file->format;
      if (std::shared_ptr<Reference> reference = format.live_reference(model, live->python)) return reference;
      fail<UsageError>("tract can start no other runtime for a {} model; take another reference", format.name());
    }
    const Stage* stage = reference_as<Stage>();
    RunOptions earlier = stage && *stage == Stage::Pulse ? run_ : run_.without_pulse();
    if (stage) earlier.stage = *stage;
    return own_reference(model, earlier, stage ? fmt::format("the stage {}", name_of(*stage)) : "the whole run");
  }

  InputValues gather(const Model& model, const SampleBundles& bundles) const {
    return gather_inputs(
        model, compare_.values, bundles.inputs(),
        reference_as<LiveRuntime>() || reference_as<OtherModel>() ? Draw::IfNoneGiven : Draw::OnRequest);
  }

  std::optional<std::string> save_path(const SampleFiles& files) const {
    if (!compare_.save_path || !result_.is_data_set) return compare_.save_path;
    return fs::path(*compare_.save_path) / files.name;
  }

  void record(const std::string& sample, Verdict judged, const std::vector<std::string>& notes) {
    for (const std::string& note : notes) {
      if (noted_.insert(note).second) result_.notes.push_back(note);
    }
    Verdict& verdict = result_.verdicts.emplace_back(std::move(judged));
    verdict.sample = sample;
    if (result_.is_data_set) std::erase_if(verdict.nodes, std::mem_fn(&Check::holds));
    verdict.nodes.shrink_to_fit();
    if (verdict.holds() || ++failed_ > kReportedSamples) return;
    for (const std::string& failure : verdict.failures)
      result_.failures.push_back(result_.is_data_set ? sample + ": " + failure : failure);
  }

  ModelOptions options_;
  const RunOptions& run_;
  const CompareOptions& compare_;
  ModelVerdict& result_;
  size_t failed_ = 0;
  std::set<std::string> noted_;
};

}  // namespace

void compare_model(const std::shared_ptr<const ModelFile>& file, const ModelOptions& options, const RunOptions& run,
                   const CompareOptions& compare, ModelVerdict& result) {
  const OptionScope of_model = options.in_force(), of_run = run.in_force();
  const kernels::IsaScope isa(run.isa);
  if (std::holds_alternative<WholeRun>(compare.reference) && !run.pulse)
    fail<UsageError>("a comparison with the whole run needs a pulse");
  result.op_seed = common_op_seed();
  ModelOptions seeded = options;
  seeded.op_seed = result.op_seed;
  seeded.labels_bodies = !std::holds_alternative<WholeRun>(compare.reference);
  const OptionScope of_both({}, result.op_seed);
  Comparer(seeded, run, compare, result).run(file);
}

}  // namespace tract
