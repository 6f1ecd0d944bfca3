#include "core/check/reference.h"

#include "core/base/text.h"
#include "core/check/probes.h"

namespace tract {
namespace {

class NpzReference : public Reference {
 public:
  NpzReference(const Model& model, std::string path) : model_(model), path_(std::move(path)) {}

  std::string name() const override { return "'" + path_ + "'"; }

  Answers answer(const Sample& sample, bool /*with_inner*/) override {
    const Bundle& bundle = *sample.expected;
    Answers answers{std::vector<RunAnswers>(sample.runs.size())};
    if (bundle.run_count() > sample.runs.size()) {
      answers.failures.push_back(fmt::format("'{}' has {} turns, and the inputs have {}", bundle.path(),
                                             bundle.run_count(), sample.runs.size()));
    }
    for (const Bundle::Entry& entry : bundle.entries()) {
      if (const std::string fault = fault_of(entry, bundle); !fault.empty()) {
        answers.failures.push_back(fmt::format("in '{}', {}", bundle.path(), fault));
        continue;
      }
      for (size_t run = 0; run < answers.runs.size(); ++run) {
        if (bundle.find(*entry.id, run) == &entry) answers.runs[run][*entry.id] = [&] { return bundle.read(entry); };
      }
    }
    return answers;
  }

 private:
  // 0 for a node that was not imported.
  size_t port_count(uint32_t node) {
    if (port_counts_.empty()) {
      for (const ImportedNode& imported : model_.nodes) port_counts_[imported.entry] = imported.outputs.size();
    }
    return port_counts_[&model_.file->nodes()[node]];
  }

  std::string fault_of(const Bundle::Entry& entry, const Bundle& bundle) {
    if (!entry.id) return model_.file->describe_unknown_name(entry.name);
    const size_t ports = entry.id->port > 0 ? port_count(entry.id->node) : 0;
    if (ports > 0 && entry.id->port >= ports && !model_.is_fed(*entry.id))
      return fmt::format("there is no '{}': that node has {}", entry.name, counted(int64_t(ports), "output"));
    const Bundle::Entry& chosen = *bundle.find(*entry.id, entry.run.value_or(SIZE_MAX));
    if (&chosen != &entry && bundle.read(chosen) != bundle.read(entry))
      return fmt::format("'{}' and '{}' name one tensor, and differ", chosen.key, entry.key);
    return {};
  }

  const Model& model_;
  std::string path_;
  std::map<const FileNode*, size_t> port_counts_;
};

class OwnReference : public Reference {
 public:
  OwnReference(const Model& model, const RunOptions& options, std::string name)
      : model_(model), name_(std::move(name)), options_(options), execution_(model.graph, options) {}

  std::string name() const override { return name_; }
  std::optional<Narrowness> narrowness() const override { return narrowness_of(model_, options_); }

  Answers answer(const Sample& sample, bool with_inner) override {
    Answers answers;
    const std::vector<TensorId> ids = model_.output_ids();
    if (with_inner) add_body_tensors(sample, answers);
    execution_.reset();
    for (size_t run = 0; run < sample.runs.size(); ++run) {
      Recorder recorder;
      recorder.on_result = [&](const std::string& label, const Tensor& value) {
        if (const std::optional<TensorId> id = model_.file->nodes().find(label)) answers.add(run, *id, value);
      };
      execution_.session().observer = with_inner ? &recorder : nullptr;
      const Tensors outputs = execution_.run(sample.runs[run]);
      execution_.session().observer = nullptr;
      for (size_t i = 0; i < ids.size(); ++i) answers.add(run, ids[i], outputs[i]);
    }
    return answers;
  }

 private:
  // Rewrites move work into and out of bodies, so only probes can tell which value is which.
  void add_body_tensors(const Sample& sample, Answers& answers) const {
    std::vector<InnerTensor> tensors = inner_tensors(model_);
    std::erase_if(tensors, [](const InnerTensor& tensor) { return !tensor.body || !tensor.varies; });
    if (tensors.empty()) return;
    record_tensors(model_.graph, tensors, options_, sample.runs,
                   [&](size_t run, TensorId id, const Tensor& value) { answers.add(run, id, value); });
  }

  const Model& model_;
  std::string name_;
  RunOptions options_;
  Execution execution_;
};

}  // namespace

void Answers::add(size_t run, TensorId id, const Tensor& value) {
  runs.resize(std::max(runs.size(), run + 1));
  runs[run][id] = store.keep(value);
}

std::unique_ptr<Reference> npz_reference(const Model& model, const std::string& path) {
  return std::make_unique<NpzReference>(model, path);
}

std::unique_ptr<Reference> own_reference(const Model& model, const RunOptions& options, std::string name) {
  return std::make_unique<OwnReference>(model, options, std::move(name));
}

}  // namespace tract
