#pragma once

#include "core/base/function_ref.h"
#include "core/model/model_file.h"
#include "core/tensor/npy.h"

namespace tract {

/// An .npz file whose keys are matched with a model's tensors. Arrays are decoded only on request.
class Bundle {
 public:
  struct Entry {
    /// As in the file.
    std::string key;
    /// Without "turn_N/".
    std::string name;
    /// Missing for a key that holds for every run.
    std::optional<size_t> run;
    /// Missing if the key names no tensor.
    std::optional<TensorId> id;
    /// False for a short name, which yields to a whole one.
    bool is_exact = true;
  };

  Bundle(const std::string& path, const ModelFile& file);

  /// A signature may have one key for an input and an output, and such a key stands for the input. This makes it the
  /// output's, unless the file `feeds` that input or holds the output under another key.
  void prefer_outputs(const ModelFile& file, FunctionRef<bool(TensorId input)> feeds);

  const std::string& path() const { return npz_.path(); }
  const std::vector<Entry>& entries() const { return entries_; }
  /// The number of successive runs that its keys describe; at least 1.
  size_t run_count() const { return runs_; }

  /// Null if there is none.
  const Entry* find(TensorId id, size_t run = 0) const;
  Tensor read(const Entry& entry) const { return npz_.read(&entry - entries_.data()); }

 private:
  void index_entries();

  Npz npz_;
  std::vector<Entry> entries_;
  std::map<std::pair<TensorId, std::optional<size_t>>, size_t> by_tensor_;
  size_t runs_ = 1;
};

/// As `ModelFile::find`, but a key that names an input too is the output's.
std::optional<TensorId> find_output(const ModelFile& file, std::string_view name);

/// The key that stands for a tensor in a file of inputs and outputs: `name`, unless that finds another tensor.
std::string key_for(const ModelFile& file, const std::string& name, TensorId id);

/// "X has no reference for the output 'y'", and what to do. `shown` is the output's `name` in its run.
std::string describe_missing_reference(const std::string& reference, const std::string& shown, const std::string& name,
                                       const std::string& key);

/// The name under which a tensor of one of several runs is reported and saved: "turn_1/x", or "x" in the only run.
std::string name_in_run(const std::string& name, size_t run, size_t runs);

}  // namespace tract
