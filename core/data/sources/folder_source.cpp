// Folders with a sample in each file.
#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "core/base/text.h"
#include "core/data/sources/folder_listing.h"
#include "core/data/sources/sample_source.h"
#include "core/data/sources/value_parser.h"
#include "core/model/inputs/described_input.h"

namespace tract {
namespace {

std::string without_extension(const std::string& name) { return std::filesystem::path(name).replace_extension(); }

struct SampleFolder {
  std::string path_of(const std::string& name) const { return std::filesystem::path(path) / name; }

  std::string path;
  /// The position of its input spec. Missing for a folder of .npz files.
  std::optional<size_t> spec;
  size_t input = 0;
  FolderListing listing;
  /// Its files by their names without the extension, or with it where two would be alike.
  std::map<std::string, size_t> by_stem;
};

class FolderSource : public SampleSource {
 public:
  FolderSource(const ModelFile& file, const ModelOptions& options, const std::optional<std::string>& bundles,
               const std::vector<size_t>& folder_specs)
      : media_(options.media) {
    for (const size_t spec : folder_specs) folders_.push_back({*options.input_specs[spec].file, spec});
    if (!bundles) return;
    const SampleFolder& folder =
        folders_.emplace_back(SampleFolder{.path = *bundles, .listing = list_folder(*bundles, FolderUse::Bundles)});
    for (size_t i = 0; i < folder.listing.samples.size() && !first_bundle_; ++i) {
      try {
        first_bundle_.emplace(folder.path_of(folder.listing.samples[i]), file);
      } catch (const Error&) {
        continue;  // it is reported in its turn
      }
    }
  }

  const Bundle* first_bundle() const override { return first_bundle_ ? &*first_bundle_ : nullptr; }

  void bind(const Model& model, const std::vector<bool>& is_open) override {
    model_ = &model;
    is_open_ = is_open;
    for (const auto& feed : model.feeds) metadata_.push_back(model.file->metadata(feed.id));
    for (SampleFolder& folder : folders_) {
      if (folder.spec) {
        folder.input = model.spec_targets[*folder.spec];
        if (!is_open_[folder.input]) fail<UsageError>("'{}' is given two values", name(folder.input));
        is_open_[folder.input] = false;
        const bool takes_bytes = fact(folder.input).type == Type::String;
        folder.listing = list_folder(folder.path, takes_bytes ? FolderUse::Bytes : FolderUse::Numbers);
      }
      index_stems(folder);
    }
    pair_up();
  }

  bool next(SampleRecord& record) override {
    if (position_ == samples_.size()) return false;
    const auto& [file, stem] = samples_[position_++];
    record.id.file = *file;
    record.id.stem = *stem;
    for (const SampleFolder& folder : folders_) {
      const auto found = folder.by_stem.find(*stem);
      if (found == folder.by_stem.end()) {
        record.fault = fmt::format("'{}' has no file of that name", folder.path);
      } else {
        record.parts.push_back(folder.path_of(folder.listing.samples[found->second]));
      }
    }
    return true;
  }

  void decode(const SampleRecord& record, DataSample& sample, std::vector<InputFile>* files) const override {
    for (size_t i = 0; i < folders_.size(); ++i) {
      if (!folders_[i].spec) return read_bundle(record.parts[i], sample);  // it comes last
      const size_t input = folders_[i].input;
      InputFile file = read_input_file(record.parts[i], name(input), fact(input), media_, metadata_[input]);
      sample.runs[0][input] = with_batch_axis(file.value, fact(input));
      if (files) files->push_back(std::move(file));
    }
  }

  std::string describe(const SampleId& id) const override { return "'" + id.file + "'"; }
  std::optional<double> share_read() const override { return double(position_) / double(samples_.size()); }

  bool has_file(const std::string& path) const override {
    std::error_code missing;
    return std::filesystem::exists(path, missing) && std::ranges::any_of(folders_, [&](const SampleFolder& folder) {
             return std::ranges::any_of(folder.listing.samples, [&](const std::string& file) {
               return std::filesystem::equivalent(folder.path_of(file), path, missing);
             });
           });
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> notes;
    for (const SampleFolder& folder : folders_) {
      const std::vector<std::string>& files = folder.listing.left_out;
      if (files.empty()) continue;
      notes.push_back(fmt::format("left out {} of '{}'{} '{}'", counted(std::ssize(files), "other file"), folder.path,
                                  files.size() > 1 ? ", such as" : ":", files[0]));
    }
    return notes;
  }

 private:
  const std::string& name(size_t input) const { return model_->graph.inputs()[input].name; }
  const Fact& fact(size_t input) const { return model_->graph.fact(model_->graph.inputs()[input].outlet); }

  static void index_stems(SampleFolder& folder) {
    const std::vector<std::string>& files = folder.listing.samples;
    std::multiset<std::string> stems;
    for (const std::string& file : files) stems.insert(without_extension(file));
    for (size_t i = 0; i < files.size(); ++i) {
      const std::string stem = without_extension(files[i]);
      const bool is_shared = stems.count(stem) > 1 || (stem != files[i] && std::ranges::binary_search(files, stem));
      folder.by_stem.emplace(is_shared ? files[i] : stem, i);
    }
  }

  // A sample has the name of its file in the first folder that has one.
  void pair_up() {
    for (const SampleFolder& folder : folders_) {
      for (const auto& entry : folder.by_stem) {
        const auto has_it = [&](const SampleFolder& earlier) { return earlier.by_stem.contains(entry.first); };
        if (std::none_of(std::as_const(folders_).data(), &folder, has_it))
          samples_.emplace_back(&folder.listing.samples[entry.second], &entry.first);
      }
    }
    std::ranges::stable_sort(samples_, {}, [](const auto& sample) -> const std::string& { return *sample.first; });
  }

  void read_bundle(const std::string& path, DataSample& sample) const {
    const Bundle bundle(path, *model_->file);
    sample.runs.resize(bundle.run_count(), Tensors(sample.runs[0]));
    for (size_t run = 0; run < sample.runs.size(); ++run) {
      for (size_t input = 0; input < is_open_.size(); ++input) {
        const Bundle::Entry* entry = is_open_[input] ? bundle.find(model_->feeds[input].id, run) : nullptr;
        if (!entry) continue;
        sample.runs[run][input] = with_batch_axis(
            convert_input(bundle.read(*entry), name(input), fact(input).type, metadata_[input]), fact(input));
      }
    }
  }

  MediaOptions media_;
  std::vector<SampleFolder> folders_;
  std::optional<Bundle> first_bundle_;
  const Model* model_ = nullptr;
  /// Of each input.
  std::vector<TensorMetadata> metadata_;
  /// The inputs that the .npz files may feed.
  std::vector<bool> is_open_;
  /// Each one's file and stem, which the folders hold.
  std::vector<std::pair<const std::string*, const std::string*>> samples_;
  size_t position_ = 0;
};

}  // namespace

std::unique_ptr<SampleSource> open_folders(const ModelFile& file, const ModelOptions& options,
                                           const std::optional<std::string>& bundles,
                                           const std::vector<size_t>& folder_specs) {
  return std::make_unique<FolderSource>(file, options, bundles, folder_specs);
}

}  // namespace tract
