#pragma once

#include <map>
#include <string>

#include "core/base/open_file.h"
#include "core/tensor/tensor.h"

namespace tract::pb {
class BundleEntryProto;
}

namespace tract::tf {

/// The files PREFIX.index and PREFIX.data-*. Values are read, and their checksums verified, on request.
class Checkpoint {
 public:
  explicit Checkpoint(std::string prefix);

  bool has(const std::string& key) const { return entries_.contains(key); }
  /// `slice` is as a restore op spells it, "4 6 0,2:-", or empty for the whole tensor.
  Tensor read(const std::string& key, const std::string& slice = {});

 private:
  Tensor read_entry(const std::string& key, const pb::BundleEntryProto& entry);
  Tensor join_slices(const std::string& key, const pb::BundleEntryProto& entry);
  std::string shard_path(int shard) const;

  std::string prefix_;
  /// Serialised entries by key.
  std::map<std::string, std::string> entries_;
  int shard_count_ = 0;
  std::map<int, OpenFile> shards_;
};

}  // namespace tract::tf
