#include "core/model/bundle.h"

#include <algorithm>
#include <charconv>

#include "core/base/error.h"

namespace tract {

Bundle::Bundle(const std::string& path, const ModelFile& file) : npz_(path) {
  constexpr std::string_view kRunPrefix = "turn_";
  for (const std::string& key : npz_.keys()) {
    Entry entry{key, key, {}, key.starts_with(kRunPrefix) ? file.find_exactly(key) : file.find(key)};
    if (size_t run = 0; !entry.id && key.starts_with(kRunPrefix)) {
      const auto [end, error] = std::from_chars(key.data() + kRunPrefix.size(), key.data() + key.size(), run);
      if (error == std::errc{} && *end == '/') {
        if (run > npz_.keys().size()) fail("'{}' has the key '{}', but not the turns before it", path, key);
        entry = {key, end + 1, run, file.find(end + 1)};
        runs_ = std::max(runs_, run + 1);
      }
    }
    if (!entry.id && !entry.run && key.starts_with(kRunPrefix)) entry.id = file.find(key);
    entry.is_exact = file.find_exactly(entry.name).has_value();
    entries_.push_back(std::move(entry));
  }
  index_entries();
}

void Bundle::index_entries() {
  by_tensor_.clear();
  for (const bool is_exact : {true, false}) {
    for (size_t i = 0; i < entries_.size(); ++i) {
      const Entry& entry = entries_[i];
      if (entry.id && entry.is_exact == is_exact) by_tensor_.emplace(std::pair(*entry.id, entry.run), i);
    }
  }
}

void Bundle::prefer_outputs(const ModelFile& file, FunctionRef<bool(TensorId)> feeds) {
  for (Entry& entry : entries_) {
    const std::optional<TensorId> output = find_output(file, entry.name);
    if (output != entry.id && !feeds(*entry.id) && !find(*output, entry.run.value_or(0))) entry.id = output;
  }
  index_entries();
}

const Bundle::Entry* Bundle::find(TensorId id, size_t run) const {
  auto found = by_tensor_.find({id, run});
  if (found == by_tensor_.end()) found = by_tensor_.find({id, std::nullopt});
  return found == by_tensor_.end() ? nullptr : &entries_[found->second];
}

std::optional<TensorId> find_output(const ModelFile& file, std::string_view name) {
  const auto output = std::ranges::find(file.signature_outputs, name, &NamedId::name);
  return output == file.signature_outputs.end() ? file.find(name) : output->id;
}

std::string key_for(const ModelFile& file, const std::string& name, TensorId id) {
  if (file.find(name) == id) return name;
  const std::string tensor = file.nodes().name_of(id);
  return file.find(tensor) == id ? tensor : tensor + ":0";
}

std::string describe_missing_reference(const std::string& reference, const std::string& shown, const std::string& name,
                                       const std::string& key) {
  const std::string advice =
      key == name ? "add one, or choose the outputs with --output-node"
                  : fmt::format("'{}' names an input too, so give the inputs in another file, or the output as '{}'",
                                name, key);
  return fmt::format("{} has no reference for the output '{}'; {}", reference, shown, advice);
}

std::string name_in_run(const std::string& name, size_t run, size_t runs) {
  return runs > 1 ? fmt::format("turn_{}/{}", run, name) : name;
}

}  // namespace tract
