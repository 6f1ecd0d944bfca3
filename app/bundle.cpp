#include "app/bundle.h"

#include <charconv>

#include "core/base/error.h"

namespace tract::app {

Bundle::Bundle(const std::string& path, const tf::ModelFile& file) : npz_(path) {
  constexpr std::string_view kTurn = "turn_";
  for (const std::string& key : npz_.keys()) {
    Entry entry{key, key, {}, file.find(key)};
    if (size_t turn = 0; !entry.id && key.starts_with(kTurn)) {
      const auto [end, error] = std::from_chars(key.data() + kTurn.size(), key.data() + key.size(), turn);
      if (error == std::errc{} && *end == '/') {
        if (turn > npz_.keys().size()) fail("'{}' has the key '{}', but not the turns before it", path, key);
        entry = {key, end + 1, turn, file.find(end + 1)};
        turns_ = std::max(turns_, turn + 1);
      }
    }
    if (entry.id) by_tensor_.emplace(std::pair(*entry.id, entry.turn), entries_.size());
    entries_.push_back(std::move(entry));
  }
}

const Bundle::Entry* Bundle::find(tf::TensorId id, size_t turn) const {
  auto found = by_tensor_.find({id, turn});
  if (found == by_tensor_.end()) found = by_tensor_.find({id, std::nullopt});
  return found == by_tensor_.end() ? nullptr : &entries_[found->second];
}

std::string name_in_turn(const std::string& name, size_t turn, size_t turns) {
  return turns > 1 ? fmt::format("turn_{}/{}", turn, name) : name;
}

}  // namespace tract::app
